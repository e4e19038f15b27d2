/* Reading views by their ids. */
#include "base/sized.h"
#include "ring/epoch.h"
#include "sample/sampler.h"
#include "view/ahead.h"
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
    if (seq < bounds.oldest)
        return "was evicted";
    const char *row = rri_ring_row(ring, seq, &snapshot.damaged);
    (void)rri_can_draw(view, &snapshot, row, seq, &extent);
    uint64_t oldest = rri_oldest_after_reading(ring);
    if (seq < oldest + view->least_behind && (oldest > 0 || extent.step > 0))
        return "was evicted";
    if (view->episodes && extent.step == 0)
        return "is of a row that a reset wrote, not of a step";
    if (seq < oldest + rri_behind(view, extent.step))
        return view->masks ? "lacks rows that this sampler's `offsets` need, which were evicted"
                           : "lacks rows that this sampler's stack needs, which were evicted";
    if ((view->episodes ? extent.step - 1 : seq) % view->period != 0)
        return view->period == RRI_ONLY_AT_START
                   ? "is not its episode's first step, which this sampler's `from_start` asks for"
                   : "does not start a sequence at this sampler's `period`";
    if (view->complete && seq >= rri_end_of_complete(&snapshot))
        return "is of an episode that is not over, which this sampler's `complete` asks for";
    if (view->masks)
        return "is too new: it lacks rows that this sampler's `offsets` need, until more are "
               "written; `partial` allows that";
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

RRI_INLINE bool pick_id(const rr_sampler *sampler, int64_t id, struct rri_picks *picks, size_t at)
{
    uint32_t index;
    uint64_t seq;
    if (!rri_split_id(sampler->table, id, &index, &seq) || !is_selected(sampler, index))
        return false;
    const struct rri_ring *ring = &sampler->table->rings[index];
    struct rri_bounds bounds = rri_ring_bounds(ring);
    if (!sampler->view->single)
        return rri_pick_if_drawable(sampler->view, ring, &bounds, seq, picks, at);
    if (seq < bounds.oldest || seq >= bounds.head)
        return false;
    rri_pick(picks, at, ring, seq);
    return true;
}

/* The rule reads each row's header. Asking for them all first lets those misses overlap. */
static void prefetch_ids(const rr_table *table, const int64_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t index;
        uint64_t seq;
        bool damaged;
        if (rri_split_id(table, ids[i], &index, &seq))
            __builtin_prefetch(rri_ring_row(&table->rings[index], seq, &damaged));
    }
}

/* The same for a disk, which is asked for the whole views. */
static void ask_for_ids(const struct rri_view *view, const int64_t *ids, size_t count,
                        struct rri_picks *picks)
{
    size_t picked = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t index;
        uint64_t seq;
        if (rri_split_id(view->table, ids[i], &index, &seq))
            rri_pick(picks, picked++, &view->table->rings[index], seq);
    }
    rri_read_ahead(view, picks, 0, picked);
}

/* Reads up to one group of views under one pin. Returns how many, from the first on, are done. With
 * `found`, those that cannot be drawn are done too. */
static size_t get_group(rr_sampler *sampler, const int64_t *ids, size_t count, bool *found,
                        struct rri_picks *picks)
{
    const struct rri_view *view = sampler->view;
    if (view->needs)
        ask_for_ids(view, ids, count, picks);
    else if (!view->single)
        prefetch_ids(sampler->table, ids, count);
    rri_pin_claim(&sampler->table->shared, &sampler->claim);
    size_t done = 0;
    for (; done < count; done++) {
        bool picked = pick_id(sampler, ids[done], picks, done);
        if (found)
            found[done] = picked;
        if (!picked && !found)
            break;
        if (!picked)
            rri_pick_nothing(view, picks, done);
    }
    rri_gather(view, NULL, picks, 0, done);
    bool held = rri_pin_held(&sampler->claim);
    for (size_t i = 0; !held && i < done; i++) {
        if ((!found || found[i]) && !rri_pick_survived(view, picks, i))
            done = i;
    }
    return done;
}

static int prepare_zeros(rr_sampler *sampler)
{
    if (!sampler->view->zeros)
        sampler->view->zeros = sampler->zeros = calloc(1, rri_schema_of(sampler->table)->row.bytes);
    return sampler->view->zeros ? RR_OK : rri_fail_memory();
}

static int check_get(rr_sampler *sampler, const int64_t *ids, size_t count, const rr_get_opts *opts)
{
    RRI_CHECK_RESERVED(opts);
    if (count)
        RRI_REQUIRE(ids);
    RRI_TRY(rri_check_masks(sampler->view, opts->masks, count));
    RRI_TRY(rri_set_horizon(sampler, opts->n_step, opts->has_gamma ? &opts->gamma : NULL));
    if (!opts->found)
        return RR_OK;
    RRI_TRY(rri_check_id_shapes(sampler->table, ids, count));
    return prepare_zeros(sampler);
}

int rr_get_with(rr_sampler *sampler, const int64_t *ids, size_t count, const rr_buf *out,
                size_t output_count, const rr_get_opts *opts)
{
    RRI_TRY(rri_check_sampler(sampler));
    RRI_TAKE_OPTS(opts, rr_get_opts);
    RRI_TRY(check_get(sampler, ids, count, opts));
    RRI_TRY(rri_check_outputs(sampler->view, out, output_count, count));
    struct rri_picks picks;
    rri_picks_begin(&picks, out, count);
    picks.masks = opts->masks;
    for (size_t at = 0; at < count;) {
        size_t group = rri_min(sampler->view->group, count - at);
        picks.at = at;
        size_t whole =
            get_group(sampler, ids + at, group, opts->found ? opts->found + at : NULL, &picks);
        enum rri_outcome outcome = rri_outcome_of(&picks, whole == group);
        /* The view that was overtaken is missing the next time, so this ends. */
        if (outcome == RRI_OVERTAKEN && opts->found)
            continue;
        /* Another try would not help: the rows of these ids are gone for good. */
        if (outcome == RRI_OVERTAKEN)
            return fail_to_get(sampler, ids[at + whole], at + whole);
        if (outcome != RRI_SUCCEEDED)
            return rri_fail_outcome(&sampler->table->shared, outcome);
        at += group;
    }
    return RR_OK;
}

int rr_get(rr_sampler *sampler, const int64_t *ids, size_t count, const rr_buf *out,
           size_t output_count)
{
    return rr_get_with(sampler, ids, count, out, output_count, NULL);
}
