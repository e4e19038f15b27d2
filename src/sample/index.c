#include "sample/index.h"

#include "flow/priority.h"
#include "sample/random.h"
#include "table/ahead.h"
#include "table/counts.h"

#include <stdlib.h>

#define FEWEST_QUICK_LOOKS 64

/* A tree of fewer leaves is as small as any other allocation, and not worth a look at the room. */
#define FEWEST_LEAVES_TO_COMMIT 65536

static void find_bands(struct rri_index *index)
{
    const struct rri_selection *selection = index->selection;
    for (uint32_t i = 0; i < selection->count; i++)
        index->band_starts[rri_band_of(index->view->table, selection->rings[i]) + 1]++;
    for (uint32_t band = 0; band < RRI_BANDS; band++)
        index->band_starts[band + 1] += index->band_starts[band];
}

static uint64_t common_leaf_count(const rr_table *table)
{
    for (uint32_t seat = 1; seat < rri_settings_of(table)->writers; seat++) {
        if (rri_leaf_count(rri_seat_rings(table, seat)) != rri_leaf_count(table->rings))
            return 0;
    }
    return rri_leaf_count(table->rings);
}

int rri_index_open(struct rri_index *index, const struct rri_view *view,
                   const struct rri_selection *selection, double alpha, double epsilon)
{
    const rr_table *table = view->table;
    index->view = view;
    index->selection = selection;
    index->alpha = alpha;
    index->epsilon = epsilon;
    index->ring_leaves = common_leaf_count(table);
    index->by_digest = rri_has_digest(table) && rri_settings_of(table)->prioritized &&
                       selection->count > RRI_FEW_RINGS;
    if (index->by_digest) {
        rri_digest_renew(table, table->shared.fd);
        find_bands(index);
    }
    index->bounds = calloc(rri_ring_count(table), sizeof *index->bounds);
    if (alpha > 0)
        index->log_positions = calloc(table->shared.slot_count, sizeof *index->log_positions);
    else
        index->windows = calloc(selection->count, sizeof *index->windows);
    if (!index->bounds || !(index->log_positions || index->windows))
        return rri_fail_memory();
    return rri_tree_open(&index->tree, table->config.layout.leaves, alpha > 0);
}

void rri_index_close(struct rri_index *index)
{
    rri_tree_close(&index->tree);
    free(index->bounds);
    free(index->log_positions);
    free(index->windows);
}

int rri_index_commit(struct rri_index *index)
{
    if (index->committed)
        return RR_OK;
    const struct rri_ring *rings = index->view->table->rings;
    const struct rri_selection *selection = index->selection;
    uint64_t left = 0;
    for (uint32_t i = 0; i < selection->count; i++)
        left += rri_leaf_count(&rings[selection->rings[i]]);
    struct rri_allowance allowance = {0};
    bool is_small = left < FEWEST_LEAVES_TO_COMMIT;
    for (uint32_t i = 0; !is_small && i < selection->count; i++) {
        const struct rri_ring *ring = &rings[selection->rings[i]];
        left -= rri_leaf_count(ring);
        RRI_TRY(rri_tree_commit(&index->tree, ring->first_leaf, rri_leaf_count(ring), left,
                                &allowance));
    }
    index->committed = true;
    return RR_OK;
}

RRI_INLINE bool holds_view(const struct rri_index *index, uint64_t leaf)
{
    uint64_t bits;
    memcpy(&bits, &index->tree.sums[0][leaf], sizeof bits);
    return bits != 0;
}

static void weigh_queued(struct rri_index *index)
{
    const _Atomic uint64_t *words = index->view->table->priorities;
    size_t count = index->unweighed;
    for (size_t i = 0; i < count; i++)
        index->values[i] = rri_priority_in(RRI_PEEK(&words[index->leaves[i]])) + index->epsilon;
    if (index->alpha != 1)
        index->tree.kernels->power(index->values, count, index->alpha);
    for (size_t i = 0; i < count; i++)
        rri_tree_set(&index->tree, index->leaves[i],
                     index->values[i] > 0 ? index->values[i] : -0.0);
    index->unweighed = 0;
}

RRI_INLINE void queue(struct rri_index *index, uint64_t leaf)
{
    index->leaves[index->unweighed++] = leaf;
    if (index->unweighed == RRI_MOST_WEIGHED)
        weigh_queued(index);
}

/* A leaf takes at most one call that draws it between two calls of weigh_queued(). */
RRI_INLINE void set_drawable(struct rri_index *index, uint64_t leaf, bool drawable)
{
    if (holds_view(index, leaf) == drawable)
        return;
    index->drawable += drawable ? 1 : UINT64_MAX;
    if (drawable && index->log_positions)
        queue(index, leaf);
    else
        rri_tree_set(&index->tree, leaf, drawable);
}

RRI_INLINE uint64_t next_leaf(const struct rri_ring *ring, uint64_t leaf)
{
    return leaf + 1 == ring->first_leaf + rri_leaf_count(ring) ? ring->first_leaf : leaf + 1;
}

static void clear_rows(struct rri_index *index, const struct rri_ring *ring, uint64_t seq,
                       uint64_t end)
{
    for (uint64_t leaf = rri_leaf(ring, seq); seq < end; seq++, leaf = next_leaf(ring, leaf))
        set_drawable(index, leaf, false);
}

static void judge_rows(struct rri_index *index, const struct rri_ring *ring, uint64_t seq,
                       uint64_t end)
{
    const struct rri_view *view = index->view;
    struct rri_ring_snapshot snapshot = {.ring = ring, .bounds = &index->bounds[ring->index]};
    const uint64_t from = seq;
    for (uint64_t leaf = rri_leaf(ring, seq); seq < end; seq++, leaf = next_leaf(ring, leaf)) {
        struct rri_view_extent extent;
        if (!view->single)
            rri_scan_up(view->table, ring, seq, from, end);
        set_drawable(index, leaf,
                     view->single ||
                         rri_can_draw(view, &snapshot, rri_ring_row(ring, seq, &snapshot.damaged),
                                      seq, &extent));
    }
    index->damaged |= snapshot.damaged;
}

/* The first row of the episode that was open at `head`, if that is over now; else `head`. */
static uint64_t start_of_finished(struct rri_index *index, const struct rri_ring *ring,
                                  uint64_t head)
{
    struct rri_ring_snapshot now = {.ring = ring, .bounds = &index->bounds[ring->index]};
    if (head <= now.bounds->oldest || rri_end_of_complete(&now) < head)
        return head;
    return rri_sub_sat(head, rri_row_step(rri_ring_row(ring, head - 1, &index->damaged)));
}

static void follow_ring(struct rri_index *index, const struct rri_ring *ring)
{
    const struct rri_view *view = index->view;
    struct rri_bounds then = index->bounds[ring->index];
    struct rri_bounds now = rri_ring_bounds(ring);
    if (now.head == then.head && now.oldest == then.oldest && now.cut == then.cut)
        return;
    index->bounds[ring->index] = now;
    /* Only damage moves a ring backwards. */
    if (now.head < then.head || now.oldest < then.oldest) {
        clear_rows(index, ring, then.oldest, then.head);
        then = (struct rri_bounds){0};
    }
    clear_rows(index, ring, then.oldest, rri_min(now.oldest, then.head));
    /* The views that waited for more rows, and those whose history has gone. */
    uint64_t recent = rri_sub_sat(then.head, view->reach - 1);
    if (view->complete)
        recent = rri_min(recent, start_of_finished(index, ring, then.head));
    recent = rri_max(recent, now.oldest);
    if (now.oldest != then.oldest)
        judge_rows(index, ring, now.oldest,
                   rri_min(now.oldest + rri_behind(view, UINT32_MAX), recent));
    judge_rows(index, ring, recent, now.head);
}

static void follow_selected(struct rri_index *index, uint32_t from, uint32_t to)
{
    for (uint32_t i = from; i < to; i++)
        follow_ring(index, &index->view->table->rings[index->selection->rings[i]]);
}

/* Follows the bands that have changed. True if it has followed them all. */
static bool follow_bands(struct rri_index *index, bool thorough)
{
    const rr_table *table = index->view->table;
    /* A look at them all now and then finds the rows that a killed writer did not count. */
    thorough |= !rri_digest_holds(table, &index->era) ||
                ++index->quick_looks > rri_max(index->selection->count / 4, FEWEST_QUICK_LOOKS);
    if (thorough)
        index->quick_looks = 0;
    for (uint32_t band = 0; band < RRI_BANDS; band++) {
        uint32_t changes = atomic_load(&table->shared.control->band_changes[band]);
        if (changes == index->band_changes[band] && !thorough)
            continue;
        index->band_changes[band] = changes;
        follow_selected(index, index->band_starts[band], index->band_starts[band + 1]);
    }
    return thorough;
}

/* Catches up on new and evicted rows. True if it has looked at every ring. */
static bool follow_rings(struct rri_index *index, bool thorough)
{
    if (index->by_digest)
        thorough = follow_bands(index, thorough);
    else
        follow_selected(index, 0, index->selection->count);
    if (index->unweighed)
        weigh_queued(index);
    if (index->tree.stale_count)
        rri_tree_settle(&index->tree);
    return thorough || !index->by_digest;
}

/* Queues the leaves that one slot has updated. False if its log has lapped us. */
static bool read_log(struct rri_index *index, uint32_t slot_index, bool wanted)
{
    const rr_table *table = index->view->table;
    const struct rri_slot *slot = &table->shared.slots[slot_index];
    uint64_t from = index->log_positions[slot_index];
    /* E9 acquire, pairs with the release in update_group(). Without it we could pass an entry while
     * we still see its old priority, and keep that weight for good. */
    uint64_t done = atomic_load_explicit(&slot->log_done, memory_order_acquire);
    uint64_t begun = RRI_PEEK(&slot->log_begun);
    index->log_positions[slot_index] = done;
    uint64_t safe = table->config.layout.log_entries - rri_update_group(table);
    if (!wanted || begun - from > safe)
        return false;
    if (begun == from)
        return true;
    for (uint64_t at = from; at != begun; at++) {
        uint64_t leaf = RRI_PEEK(rri_log_entry(table, slot_index, at));
        if (leaf < table->config.layout.leaves && holds_view(index, leaf))
            queue(index, leaf);
    }
    /* E10, pairs with the fence in update_group(). Without it an entry could be of the log's next
     * lap, while `log_begun` still says that there is none. */
    atomic_thread_fence(memory_order_acquire);
    return RRI_PEEK(&slot->log_begun) - from <= safe;
}

static void weigh_run(struct rri_index *index, uint64_t leaf, uint64_t end)
{
    const _Atomic uint64_t *shared = index->view->table->priorities;
    struct rri_tree *tree = &index->tree;
    while (leaf < end) {
        uint64_t words[RRI_MOST_WEIGHED];
        size_t count = rri_min(end - leaf, RRI_MOST_WEIGHED);
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++)
            words[i] = RRI_PEEK(&shared[leaf + i]);
        tree->kernels->weigh(tree->sums[0] + leaf, words, count, index->epsilon, index->alpha);
        for (size_t i = 0; i < count; i += RRI_FANOUT) {
            rri_tree_touch(tree, leaf + i);
            __builtin_prefetch(&shared[leaf + i + 2 * (size_t)RRI_MOST_WEIGHED]);
            __builtin_prefetch(&tree->sums[0][leaf + i + 2 * (size_t)RRI_MOST_WEIGHED]);
        }
        leaf += count;
        rri_tree_touch(tree, leaf - 1);
    }
}

static void weigh_all(struct rri_index *index)
{
    for (uint32_t i = 0; i < index->selection->count; i++) {
        const struct rri_ring *ring = &index->view->table->rings[index->selection->rings[i]];
        const struct rri_bounds *bounds = &index->bounds[ring->index];
        uint64_t start = rri_leaf(ring, bounds->oldest);
        uint64_t end = start + (bounds->head - bounds->oldest);
        uint64_t wrap = ring->first_leaf + rri_leaf_count(ring);
        weigh_run(index, start, rri_min(end, wrap));
        weigh_run(index, ring->first_leaf, ring->first_leaf + rri_sub_sat(end, wrap));
    }
}

int rri_index_catch_up(struct rri_index *index, bool thorough)
{
    RRI_TRY(rri_index_commit(index));
    if (index->log_positions) {
        bool complete = true;
        for (uint32_t i = 0; i < rri_slots_used(&index->view->table->shared); i++)
            complete = read_log(index, i, complete);
        if (!complete)
            weigh_all(index);
        weigh_queued(index);
    }
    follow_rings(index, thorough);
    return RR_OK;
}

RRI_INLINE uint32_t ring_of_leaf(const struct rri_index *index, uint64_t leaf)
{
    const rr_table *table = index->view->table;
    if (index->ring_leaves)
        return leaf < index->ring_leaves ? 0 : (uint32_t)(leaf / index->ring_leaves);
    uint32_t ring = 0;
    for (uint32_t left = rri_ring_count(table); left > 1; left -= left / 2)
        ring += table->rings[ring + left / 2].first_leaf <= leaf ? left / 2 : 0;
    return ring;
}

/* These two give points in the tree's total weight. False if there is nothing to draw. */

static bool aim(const struct rri_index *index, const struct rri_ring *only, uint64_t *state,
                double *targets, size_t count)
{
    double before = only ? rri_tree_sum_before(&index->tree, only->first_leaf) : 0;
    double total =
        only ? rri_tree_sum_before(&index->tree, only->first_leaf + rri_leaf_count(only)) - before
             : rri_tree_total(&index->tree);
    uint64_t local = *state;
    for (size_t i = 0; total > 0 && i < count; i++)
        targets[i] = before + rri_random_fraction(&local) * total;
    *state = local;
    return total > 0;
}

/* Returns how many views the window holds. All weigh 1, so the sums are whole numbers. */
static uint64_t find_window(const struct rri_index *index, const struct rri_ring *ring,
                            uint64_t newest, struct rri_window *window)
{
    const struct rri_tree *tree = &index->tree;
    const struct rri_bounds *bounds = &index->bounds[ring->index];
    if (bounds->oldest == bounds->head)
        return 0;
    uint64_t start = rri_leaf(ring, rri_start_of_newest(index->view->table, ring, bounds, newest));
    uint64_t end = rri_leaf(ring, bounds->head);
    window->start = (uint64_t)rri_tree_sum_before(tree, start);
    window->ring_start = (uint64_t)rri_tree_sum_before(tree, ring->first_leaf);
    window->ring_end = (uint64_t)rri_tree_sum_before(tree, ring->first_leaf + rri_leaf_count(ring));
    return (uint64_t)rri_tree_sum_before(tree, end) - window->start +
           (end < start ? window->ring_end - window->ring_start : 0);
}

static bool aim_at_newest(struct rri_index *index, struct rri_among among, uint64_t *state,
                          double *targets, size_t count)
{
    uint32_t rings = among.only ? 1 : index->selection->count;
    uint64_t total = 0;
    for (uint32_t i = 0; i < rings; i++) {
        const struct rri_ring *ring =
            among.only ? among.only : &index->view->table->rings[index->selection->rings[i]];
        index->windows[i].rank = total;
        total += find_window(index, ring, among.newest, &index->windows[i]);
    }
    for (size_t i = 0; total > 0 && i < count; i++) {
        uint64_t bits = rri_random(state);
        uint64_t rank = rri_take_below(&bits, total);
        const struct rri_window *window = index->windows;
        for (uint32_t left = rings; left > 1; left -= left / 2)
            window += window[left / 2].rank <= rank ? left / 2 : 0;
        uint64_t target = window->start + rank - window->rank;
        if (target >= window->ring_end)
            target -= window->ring_end - window->ring_start;
        targets[i] = (double)target + 0.5;
    }
    return total > 0;
}

static enum rri_outcome choose(struct rri_index *index, struct rri_among among, uint64_t *state,
                               struct rri_picks *picks, size_t count, double *weights)
{
    double targets[RRI_GROUP];
    uint64_t leaves[RRI_GROUP];
    if (!(among.newest ? aim_at_newest(index, among, state, targets, count)
                       : aim(index, among.only, state, targets, count)))
        return RRI_NOTHING_TO_READ;
    rri_tree_find(&index->tree, targets, leaves, count);
    /* With thousands of rings each of these steps misses the cache, so each has a loop of its own,
     * in which the misses overlap. */
    const struct rri_ring *rings = index->view->table->rings;
    for (size_t i = 0; i < count; i++) {
        picks->rings[i] = ring_of_leaf(index, leaves[i]);
        weights[i] = rri_tree_leaf(&index->tree, leaves[i]);
        __builtin_prefetch(&rings[picks->rings[i]]);
        __builtin_prefetch(&index->bounds[picks->rings[i]]);
    }
    for (size_t i = 0; i < count; i++) {
        const struct rri_ring *ring = &rings[picks->rings[i]];
        uint64_t oldest = index->bounds[ring->index].oldest;
        uint64_t start = rri_leaf(ring, oldest);
        picks->seqs[i] = oldest + leaves[i] - start + (leaves[i] < start) * rri_leaf_count(ring);
        __builtin_prefetch(ring->words);
    }
    for (size_t i = 0; i < count; i++)
        picks->rows[i] = rri_ring_row(&rings[picks->rings[i]], picks->seqs[i], &picks->damaged);
    picks->damaged |= index->damaged;
    return RRI_SUCCEEDED;
}

/* Whether the picks keep all that they need by their rings' present bounds, so that the pin covers
 * them. */
static bool are_live(const struct rri_index *index, const struct rri_picks *picks, size_t count)
{
    uint32_t behind = rri_behind(index->view, UINT32_MAX);
    for (size_t i = 0; i < count; i++) {
        uint32_t ring = picks->rings[i];
        uint64_t oldest = rri_ring_bounds(&index->view->table->rings[ring]).oldest;
        if (oldest != index->bounds[ring].oldest && picks->seqs[i] < oldest + behind)
            return false;
    }
    return true;
}

enum rri_outcome rri_index_choose(struct rri_index *index, struct rri_among among, uint64_t *state,
                                  struct rri_picks *picks, size_t count, double *weights)
{
    /* The search for the newest reads rows of every ring, so it needs their present bounds. */
    for (bool thorough = among.newest > 0;; thorough = true) {
        thorough = follow_rings(index, thorough);
        enum rri_outcome outcome = choose(index, among, state, picks, count, weights);
        if (thorough || (outcome == RRI_SUCCEEDED && are_live(index, picks, count)))
            return outcome;
    }
}
