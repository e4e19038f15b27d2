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

/* Why the view of a row that exists cannot be drawn. */
static const char *find_cause(const struct rri_view *view, const struct rri_ring *ring,
                              uint64_t seq)
{
    struct rri_bounds bounds = rri_ring_bounds(ring);
    struct rri_ring_snapshot snapshot = {.ring = ring, .bounds = &bounds};
    struct rri_view_extent extent;
    const char *row = rri_ring_row(ring, seq, &snapshot.damaged);
    (void)rri_can_draw(view, &snapshot, row, seq, &extent);
    uint64_t oldest = rri_oldest_after_reading(ring);
    if (seq < oldest + view->least_behind && (oldest > 0 || extent.step > 0))
        return "was evicted";
    if (view->episodes && extent.step == 0)
        return "is of a row that a reset wrote, not of a step";
    if (seq < oldest + rri_behind(view, extent.step))
        return "lacks rows that this sampler's stack needs, which were evicted";
    if ((view->episodes ? extent.step - 1 : seq) % view->period != 0)
        return "does not start a sequence at this sampler's `period`";
    /* If it can be drawn by now, it was too new a moment ago. */
    bool is_over = extent.ahead < view->reach &&
                   (extent.ending || seq + extent.ahead < bounds.head || bounds.cut == bounds.head);
    return is_over ? "lacks rows that this sampler's `length` needs, since its episode or its "
                     "writer's rows end first; `partial` allows that"
                   : "is too new: it lacks rows that this sampler's `n_step` or `length` needs, "
                     "until more are written; `partial` allows that";
}

RRI_COLD static int fail_to_get(const rr_sampler *sampler, int64_t id, size_t position)
{
    const rr_table *table = sampler->table;
    const char *cause;
    uint32_t ring;
    uint64_t seq;
    if (!rri_split_id(table, id, &ring, &seq) || seq >= rri_ring_head(&table->rings[ring]))
        cause = id == -1 ? "never existed: it stands for a resetting tick" : "never existed";
    else if (!is_selected(sampler, ring))
        cause = "belongs to none of this sampler's writers";
    else
        cause = find_cause(sampler->view, &table->rings[ring], seq);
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
