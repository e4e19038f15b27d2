#include "table/heap.h"

/* At the rate so far, with the spare blocks and a little to spare. */
static uint64_t memory_needed(const rr_table *table, const struct rri_ring *heap, uint64_t rows)
{
    double per_row = (double)rri_ring_head(heap) / (double)rri_max(rows, 1);
    double blocks = (double)heap->chunks + 1;
    double bytes = per_row * (double)rr_table_capacity(table) * blocks / (blocks - 3) * 1.05;
    return bytes < 0x1p62 ? (uint64_t)bytes : UINT64_C(1) << 62;
}

struct rri_heap_census rri_count_heaps(const rr_table *table)
{
    struct rri_heap_census census = {0};
    for (uint32_t i = 0; table->heaps && i < rri_ring_count(table); i++) {
        const struct rri_ring *heap = &table->heaps[i];
        uint64_t rows = rri_ring_head(&table->rings[i]);
        uint64_t overflow = rri_less(rows, table->rings[i].capacity);
        uint64_t head = rri_ring_head(heap);
        struct rri_bounds bounds = rri_ring_bounds(&table->rings[i]);
        bool damaged = false;
        const char *oldest = rri_ring_row(&table->rings[i], bounds.oldest, &damaged);
        /* With no pin this may be any number, so it is only held to its range. */
        uint64_t start = rri_span_in(oldest, rri_schema_of(table)->first_in_heap).position;
        if (bounds.oldest < bounds.head)
            census.used += rri_min(rri_less(head, start), heap->capacity + rri_chunk_rows(heap));
        census.stored += head;
        census.raw += RRI_PEEK(RRI_RAW_BYTES(heap));
        if (RRI_PEEK(RRI_EVICTED_TO(heap)) > overflow)
            census.needed = rri_max(census.needed, rri_max(memory_needed(table, heap, rows),
                                                           rri_opts_of(table)->memory + 1));
        else
            census.rows_evict |= overflow > 0;
    }
    return census;
}
