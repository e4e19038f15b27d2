#include "table/counts.h"

#include "ring/read.h"

/* A writer that outruns this many tries leaves the count a little off, never out of range. */
#define TRIES 16

static struct rri_counts count_steps(const struct rri_ring *ring)
{
    struct rri_counts counts = {0};
    for (int i = 0; i < TRIES; i++) {
        struct rri_bounds bounds = rri_ring_bounds(ring);
        if (bounds.oldest == bounds.head)
            return (struct rri_counts){0, RRI_PEEK(&ring->words->steps)};
        bool damaged = false;
        uint64_t gone = rri_steps_through(ring, rri_ring_row(ring, bounds.oldest, &damaged));
        counts.inserted = rri_steps_through(ring, rri_ring_row(ring, bounds.head - 1, &damaged));
        counts.held = rri_min(counts.inserted - gone, bounds.head - bounds.oldest - 1);
        if (rri_chunk_survived(ring, bounds.oldest))
            return counts;
    }
    counts.inserted = RRI_PEEK(&ring->words->steps);
    return counts;
}

static struct rri_counts count_rows(const struct rri_ring *ring)
{
    struct rri_bounds bounds = rri_ring_bounds(ring);
    return (struct rri_counts){bounds.head - bounds.oldest, bounds.head};
}

struct rri_counts rri_count_rings(const rr_table *table, const struct rri_ring *rings,
                                  uint32_t count)
{
    struct rri_counts total = {0};
    for (uint32_t i = 0; i < count; i++) {
        struct rri_counts ring =
            rri_settings_of(table)->episodes ? count_steps(&rings[i]) : count_rows(&rings[i]);
        total.held += ring.held;
        total.inserted += ring.inserted;
    }
    return total;
}

uint64_t rri_inserted(const rr_table *table)
{
    bool episodes = rri_settings_of(table)->episodes;
    uint64_t total = 0;
    for (uint32_t i = 0; i < rri_ring_count(table); i++) {
        const struct rri_head *words = table->rings[i].words;
        total += RRI_PEEK(episodes ? &words->steps : &words->head);
    }
    return total;
}

uint64_t rri_start_of_newest(const rr_table *table, const struct rri_ring *ring,
                             const struct rri_bounds *bounds, uint64_t count)
{
    uint64_t high = rri_max(rri_sub_sat(bounds->head, count), bounds->oldest);
    if (!rri_settings_of(table)->episodes || high == bounds->oldest)
        return high;
    /* Resets' rows put it further back: at the first row that is past the steps before those. */
    bool damaged = false;
    uint64_t before =
        rri_sub_sat(rri_steps_through(ring, rri_ring_row(ring, bounds->head - 1, &damaged)), count);
    uint64_t low = bounds->oldest;
    for (uint64_t stride = 1; low < high; stride *= 2) {
        uint64_t guess = high - rri_min(stride, rri_divide_up(high - low, 2));
        if (rri_steps_through(ring, rri_ring_row(ring, guess, &damaged)) > before)
            high = guess;
        else
            low = guess + 1;
        stride = rri_min(stride, ring->capacity);
    }
    return high;
}

uint64_t rri_sampled(const rr_table *table)
{
    uint64_t total = 0;
    for (uint32_t i = 0; i < rri_slots_used(&table->shared); i++)
        total += RRI_PEEK(&table->shared.slots[i].sampled);
    return total;
}

uint64_t rr_size(const rr_table *table)
{
    return table ? rri_count_rings(table, table->rings, rri_ring_count(table)).held : 0;
}
