/* Priorities, as they are shared.
 *
 * Each row has one atomic word, its leaf: the lap of the row, and its priority as a float. An
 * update is a compare-and-swap, so a late one cannot land on the next occupant. A ring has a
 * chunk's worth more leaves than rows, so the writer can set those of rows that it has not yet
 * published.
 *
 * Samplers keep sums of their own, and learn of updates from a log per slot. An updater lists the
 * leaves, advances `log_begun`, swaps the words, and advances `log_done`. A sampler reads entries
 * again until they are done, so it agrees with the words wherever an updater dies. */
#ifndef RR_FLOW_PRIORITY_H
#define RR_FLOW_PRIORITY_H

#include "table/table.h"

/* In place of the priority of a row that a reset wrote. */
#define RRI_NO_PRIORITY UINT32_MAX

RRI_INLINE uint64_t rri_leaf_count(const struct rri_ring *ring)
{
    return ring->capacity + rri_chunk_rows(ring);
}

/* How often a ring had gone round its leaves when it took this row. */
RRI_INLINE uint64_t rri_lap(const struct rri_ring *ring, uint64_t seq)
{
    uint64_t leaves = rri_leaf_count(ring);
    /* Older processors take three times as long to divide 64 bits. */
    return RRI_LIKELY((seq | leaves) <= UINT32_MAX) ? (uint32_t)seq / (uint32_t)leaves
                                                    : seq / leaves;
}

RRI_INLINE uint64_t rri_leaf(const struct rri_ring *ring, uint64_t seq)
{
    return ring->first_leaf + seq - rri_lap(ring, seq) * rri_leaf_count(ring);
}

RRI_INLINE uint64_t rri_priority_word(const struct rri_ring *ring, uint64_t seq, uint32_t bits)
{
    return (rri_lap(ring, seq) + 1) << 32 | bits;
}

/* Of a priority that was checked. Such bits order as the numbers do. */
RRI_INLINE uint32_t rri_priority_bits(double priority)
{
    float narrow = (float)priority;
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    bits &= INT32_MAX;
    /* A priority too small for a float must not become 0, which is never drawn. */
    return bits == 0 && priority > 0 ? 1 : bits;
}

/* Finite and not negative, whatever the word holds. */
RRI_INLINE float rri_priority_in(uint64_t word)
{
    uint32_t bits = (uint32_t)word < 0x7f800000 ? (uint32_t)word : 0;
    float priority;
    memcpy(&priority, &bits, sizeof priority);
    return priority;
}

/* The bits of the largest of 1 and all priorities that rows have had. */
RRI_INLINE uint32_t rri_default_priority(const rr_table *table)
{
    return (uint32_t)rri_max(RRI_PEEK(&table->shared.control->max_priority), rri_priority_bits(1));
}

/* Refuses what is negative, NaN or too large for a float. */
int rri_check_priorities(const rr_table *table, const double *priorities, size_t count);

/* Call it just before a row gets this priority, and for no priority that is passed over. A large
 * one that no row has would make new rows crowd out all the others. */
RRI_INLINE void rri_raise_default_priority(const rr_table *table, uint32_t bits)
{
    _Atomic uint32_t *largest = &table->shared.control->max_priority;
    uint32_t known = RRI_PEEK(largest);
    while (known < bits && !atomic_compare_exchange_weak(largest, &known, bits)) {
    }
}

RRI_INLINE _Atomic uint32_t *rri_log_entry(const rr_table *table, uint32_t slot, uint64_t position)
{
    uint32_t entries = table->config.layout.log_entries;
    return &table->logs[(size_t)slot * entries + (position & (entries - 1))];
}

#define RRI_MAX_UPDATE_GROUP 256

/* Updates go in groups of at most this many. So that is how many entries of its log an updater may
 * have written beyond `log_begun`. */
RRI_INLINE uint32_t rri_update_group(const rr_table *table)
{
    return (uint32_t)rri_min(table->config.layout.log_entries / 4, RRI_MAX_UPDATE_GROUP);
}

#endif
