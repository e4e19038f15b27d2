/* Reading views by their ids. */
#include "ring/epoch.h"
#include "sample/sampler.h"
#include "view/gather.h"

#include <inttypes.h>
#include <stdlib.h>

static int compare_rings(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static bool is_selected(const rr_sampler *sampler, uint32_t ring)
{
    const struct rri_selection *selection = &sampler->selection;
    return selection->count == rri_ring_count(sampler->table) ||
           bsearch(&ring, selection->rings, selection->count, sizeof ring, compare_rings);
}

RRI_COLD static int fail_to_get(const rr_sampler *sampler, int64_t id, size_t position)
{
    const rr_table *table = sampler->table;
    const char *cause = "lacks rows that this sampler's view needs";
    uint32_t ring;
    uint64_t seq;
    if (!rri_split_id(table, id, &ring, &seq) || seq >= rri_ring_head(&table->rings[ring]))
        cause = "never existed";
    else if (!is_selected(sampler, ring))
        cause = "belongs to none of this sampler's writers";
    else if (seq < rri_ring_bounds(&table->rings[ring]).oldest + sampler->view->least_behind)
        cause = "was evicted";
    return rri_fail(RR_EVICTED, "the id at position %zu, %" PRId64 ", %s", position, id, cause);
}

/* Returns how many of the ids, from the first on, it has picked. */
static size_t pick_ids(const rr_sampler *sampler, const int64_t *ids, size_t count,
                       struct rri_picks *picks)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t index;
        uint64_t seq;
        if (!rri_split_id(sampler->table, ids[i], &index, &seq) || !is_selected(sampler, index))
            return i;
        const struct rri_ring *ring = &sampler->table->rings[index];
        struct rri_bounds bounds = rri_ring_bounds(ring);
        if (!rri_pick_if_drawable(sampler->view, ring, &bounds, seq, picks, i))
            return i;
    }
    return count;
}

int rr_get(rr_sampler *sampler, const int64_t *ids, size_t count, const rr_buf *out,
           size_t output_count)
{
    RRI_TRY(rri_check_sampler(sampler));
    if (count)
        RRI_REQUIRE(ids);
    const struct rri_view *view = sampler->view;
    RRI_TRY(rri_check_outputs(view, out, output_count, count));
    struct rri_picks picks;
    rri_picks_begin(&picks, out, count);
    for (size_t at = 0; at < count; at += view->group) {
        size_t group = rri_min(view->group, count - at);
        rri_pin(&sampler->table->shared, sampler->claim.slot);
        size_t whole = pick_ids(sampler, ids + at, group, &picks);
        picks.at = at;
        rri_gather(view, NULL, &picks, 0, whole);
        bool held = rri_unpin(sampler->claim.slot);
        for (size_t i = 0; !held && i < whole; i++) {
            if (!rri_pick_survived(view, &picks, i))
                whole = i;
        }
        /* Another try would not help: the rows of these ids are gone for good. */
        enum rri_outcome outcome = rri_outcome_of(&picks, whole == group);
        if (outcome == RRI_OVERTAKEN)
            return fail_to_get(sampler, ids[at + whole], at + whole);
        if (outcome != RRI_SUCCEEDED)
            return rri_fail_outcome(&sampler->table->shared, outcome);
    }
    return RR_OK;
}
