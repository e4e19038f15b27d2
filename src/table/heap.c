#include "table/heap.h"

#include "ring/fill.h"

uint64_t rri_first_row_from(const rr_table *table, const struct rri_ring *ring, uint64_t position)
{
    struct rri_bounds bounds = rri_ring_bounds(ring);
    uint64_t low = bounds.oldest;
    bool damaged = false;
    for (uint64_t high = bounds.head; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (rri_heap_position(table, rri_ring_row(ring, middle, &damaged)) < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void rri_evict_for_memory(const rr_table *table, const struct rri_ring *ring, uint64_t seq)
{
    if (seq <= rri_ring_bounds(ring).oldest)
        return;
    rri_ring_evict_before(ring, seq);
    RRI_POKE(&rri_heap_of(table, ring)->words->evicted_to, seq);
}

/* The `memory` that a full table would take at this heap's bytes per row so far, with the spare
 * blocks and a margin. */
static uint64_t memory_needed(const rr_table *table, const struct rri_ring *heap, uint64_t rows)
{
    double per_row = (double)rri_ring_head(heap) / (double)rri_max(rows, 1);
    double blocks = (double)heap->chunks + 1;
    double bytes = per_row * (double)rr_table_capacity(table) * blocks / (blocks - 3) * 1.05;
    return bytes < 0x1p62 ? (uint64_t)bytes : UINT64_C(1) << 62;
}

struct rri_heap_counts rri_count_heaps(const rr_table *table)
{
    struct rri_heap_counts counts = {0};
    for (uint32_t i = 0; table->heaps && i < rri_ring_count(table); i++) {
        const struct rri_ring *heap = &table->heaps[i];
        uint64_t rows = rri_ring_head(&table->rings[i]);
        uint64_t overflow = rri_sub_sat(rows, table->rings[i].capacity);
        uint64_t head = rri_ring_head(heap);
        struct rri_bounds bounds = rri_ring_bounds(&table->rings[i]);
        bool damaged = false;
        const char *oldest = rri_ring_row(&table->rings[i], bounds.oldest, &damaged);
        /* With no pin this may be any number, so it is only held to its range. */
        uint64_t start = rri_heap_position(table, oldest);
        if (bounds.oldest < bounds.head)
            counts.used += rri_min(rri_sub_sat(head, start), heap->capacity + rri_chunk_rows(heap));
        counts.stored += head;
        counts.raw += RRI_PEEK(&heap->words->raw_bytes);
        if (RRI_PEEK(&heap->words->evicted_to) > overflow)
            counts.needed = rri_max(counts.needed, rri_max(memory_needed(table, heap, rows),
                                                           rri_settings_of(table)->memory + 1));
        else
            counts.rows_evict |= overflow > 0;
    }
    return counts;
}
