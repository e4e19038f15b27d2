/* Listing the views that a sampler can draw. It takes no pin, which would be held too long. */
#include "sample/sampler.h"

#include <stdlib.h>

/* Appends a ring's ids, and then takes back those that were evicted while it looked. */
static size_t list_views(const struct rri_view *view, struct rri_ring_snapshot *snapshot,
                         int64_t *ids)
{
    const struct rri_ring *ring = snapshot->ring;
    const struct rri_bounds bounds = *snapshot->bounds;
    size_t count = 0;
    for (uint64_t seq = bounds.oldest; seq < bounds.head; seq++) {
        struct rri_view_extent extent;
        ids[count] = rri_id(view->table, ring->index, seq);
        count +=
            view->single ||
            rri_can_draw(view, snapshot, rri_ring_row(ring, seq, &snapshot->damaged), seq, &extent);
    }
    uint64_t oldest = rri_oldest_after_reading(ring);
    uint64_t first = oldest == bounds.oldest ? 0 : oldest + rri_behind(view, UINT32_MAX);
    size_t gone = 0;
    while (gone < count && (uint64_t)ids[gone] >> view->table->ring_bits < first)
        gone++;
    if (gone)
        memmove(ids, ids + gone, (count - gone) * sizeof *ids);
    return count - gone;
}

int rr_sampler_ids(rr_sampler *sampler, int64_t **ids, size_t *count)
{
    RRI_REQUIRE(ids);
    RRI_REQUIRE(count);
    *ids = NULL;
    *count = 0;
    RRI_TRY(rri_check_sampler(sampler));
    const struct rri_ring *rings = sampler->table->rings;
    const struct rri_selection *selection = &sampler->selection;
    /* Only the pages that are used take memory. */
    size_t most = 1;
    for (uint32_t i = 0; i < selection->count; i++)
        most += rings[selection->rings[i]].capacity;
    int64_t *list = malloc(most * sizeof *list);
    if (!list)
        return rri_fail_memory();
    size_t used = 0;
    for (uint32_t i = 0; i < selection->count; i++) {
        struct rri_bounds bounds = rri_ring_bounds(&rings[selection->rings[i]]);
        struct rri_ring_snapshot snapshot = {.ring = &rings[selection->rings[i]],
                                             .bounds = &bounds};
        used += list_views(sampler->view, &snapshot, list + used);
        if (snapshot.damaged) {
            free(list);
            return rri_fail_damaged(sampler->table);
        }
    }
    *ids = list;
    *count = used;
    return RR_OK;
}
