#include "flow/priority.h"

#include "base/testing.h"
#include "ring/read.h"

#include <float.h>
#include <math.h>

int rri_check_priorities(const rr_table *table, const double *priorities, size_t count)
{
    if (!rri_settings_of(table)->prioritized)
        return rri_fail(RR_INVALID, "table \"%s\" has no priorities; create it with `prioritized`",
                        table->name);
    if (count)
        RRI_REQUIRE(priorities);
    for (size_t i = 0; i < count; i++) {
        if (RRI_UNLIKELY(!(priorities[i] >= 0 && priorities[i] <= FLT_MAX)))
            return rri_fail(RR_INVALID,
                            "the priority at position %zu is %g; it must be a finite float32, and "
                            "not negative",
                            i, priorities[i]);
    }
    return RR_OK;
}

/* Counts in `resets` the -1s, which a write gives for a resetting tick. */
static int check_ids(const rr_table *table, const int64_t *ids, size_t count, size_t *resets)
{
    bool episodes = rri_settings_of(table)->episodes;
    for (size_t i = 0; i < count; i++) {
        uint32_t index;
        uint64_t seq;
        if (RRI_UNLIKELY(ids[i] == -1)) {
            ++*resets;
            continue;
        }
        if (!rri_split_id(table, ids[i], &index, &seq) ||
            seq >= rri_ring_head(&table->rings[index]))
            return rri_fail_unknown_id(table, ids[i], i);
        const struct rri_ring *ring = &table->rings[index];
        _Atomic uint64_t *word = &table->priorities[rri_leaf(ring, seq)];
        __builtin_prefetch(word, 1);
        if (episodes && RRI_PEEK(word) == rri_priority_word(ring, seq, RRI_NO_PRIORITY))
            return rri_fail_unknown_id(table, ids[i], i);
    }
    return RR_OK;
}

int rr_priorities(const rr_table *table, const int64_t *ids, size_t count, double *priorities)
{
    RRI_REQUIRE(table);
    if (count) {
        RRI_REQUIRE(ids);
        RRI_REQUIRE(priorities);
    }
    RRI_TRY(rri_check_priorities(table, NULL, 0));
    RRI_TRY(check_ids(table, ids, count, &(size_t){0}));
    for (size_t i = 0; i < count; i++) {
        uint32_t index;
        uint64_t seq;
        priorities[i] = NAN;
        if (!rri_split_id(table, ids[i], &index, &seq))
            continue;
        const struct rri_ring *ring = &table->rings[index];
        uint64_t word = RRI_PEEK(&table->priorities[rri_leaf(ring, seq)]);
        if (seq >= rri_oldest_after_reading(ring) + rri_settings_of(table)->episodes)
            priorities[i] = rri_priority_in(word);
    }
    return RR_OK;
}

/* The swap is ordered after the store of `log_begun`, so that no kill leaves it unlisted. */
static bool swap_priority(_Atomic uint64_t *word, uint64_t wanted)
{
    uint64_t found = RRI_PEEK(word);
    while (found >> 32 == wanted >> 32) {
        if (atomic_compare_exchange_weak(word, &found, wanted))
            return true;
    }
    return false;
}

static size_t update_group(const rr_table *table, const struct rri_claim *claim, const int64_t *ids,
                           const double *priorities, size_t count)
{
    uint32_t leaves[RRI_MAX_UPDATE_GROUP];
    uint64_t words[RRI_MAX_UPDATE_GROUP];
    struct rri_slot *slot = claim->slot;
    uint64_t begun = RRI_PEEK(&slot->log_begun);
    size_t live = 0;
    uint32_t largest = 0;
    /* E10 release, pairs with the fence in read_log(): whoever reads one of these entries also sees
     * the `log_begun` that shows it to be lapped. */
    atomic_thread_fence(memory_order_release);
    for (size_t i = 0; i < count; i++) {
        uint32_t index;
        uint64_t seq;
        if (!rri_split_id(table, ids[i], &index, &seq))
            continue;
        const struct rri_ring *ring = &table->rings[index];
        if (seq < rri_ring_bounds(ring).oldest + rri_settings_of(table)->episodes)
            continue;
        leaves[live] = (uint32_t)rri_leaf(ring, seq);
        words[live] = rri_priority_word(ring, seq, rri_priority_bits(priorities[i]));
        RRI_POKE(rri_log_entry(table, claim->index, begun + live), leaves[live]);
        largest = (uint32_t)rri_max(largest, (uint32_t)words[live]);
        live++;
    }
    rri_raise_default_priority(table, largest);
    RRI_POKE(&slot->log_begun, begun + live);
    RRI_CRASH_POINT("priority.logged");
    size_t updated = 0;
    for (size_t i = 0; i < live; i++) {
        updated += swap_priority(&table->priorities[leaves[i]], words[i]);
        RRI_CRASH_POINT("priority.swapped");
    }
    /* E9 release, pairs with the acquire in read_log(): whoever sees it sees the new priorities. */
    atomic_store_explicit(&slot->log_done, begun + live, memory_order_release);
    return updated;
}

int rr_update_priorities(rr_table *table, const int64_t *ids, const double *priorities,
                         size_t count, size_t *updated)
{
    if (updated)
        *updated = 0;
    RRI_TRY(rri_check_usable(table));
    if (count)
        RRI_REQUIRE(ids);
    size_t resets = 0;
    RRI_TRY(rri_check_priorities(table, priorities, count));
    RRI_TRY(check_ids(table, ids, count, &resets));
    struct rri_claim *claim;
    RRI_TRY(rri_borrow_slot(table, &claim));
    size_t total = 0;
    for (size_t done = 0; done < count; done += rri_update_group(table))
        total += update_group(table, claim, ids + done, priorities + done,
                              rri_min(rri_update_group(table), count - done));
    rri_tally(&claim->slot->updated, total);
    rri_tally(&claim->slot->late, count - resets - total);
    rri_return_slot(table, claim);
    if (updated)
        *updated = total;
    return RR_OK;
}
