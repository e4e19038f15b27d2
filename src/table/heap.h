/* Heaps: where compressed and variable-length values lie.
 *
 * Each ring of such a table has a second ring, whose rows are single bytes and whose chunks are
 * called blocks. A row holds a span for each such field. Positions only grow, and bytes never
 * change. All that a row refers to, keys included, lies in one block.
 *
 * A heap keeps the block being filled and `capacity` bytes before it. Before its head reaches the
 * end of a block, the writer moves the ring's tail past the rows of the block that then leaves. So
 * a row that is live has its bytes, and readers never look at a heap's bounds: blocks are reclaimed
 * by the same stamps and pins as chunks, and a revoked pin is judged by the rows alone. */
#ifndef RR_TABLE_HEAP_H
#define RR_TABLE_HEAP_H

#include "codec/codec.h"
#include "format/row.h"
#include "table/table.h"

RRI_INLINE const struct rri_ring *rri_heap_of(const rr_table *table, const struct rri_ring *ring)
{
    return &table->heaps[ring->index];
}

/* Where a row's values start in its heap. */
RRI_INLINE uint64_t rri_heap_position(const rr_table *table, const char *row)
{
    return rri_row_span(row, rri_schema_of(table)->first_in_heap->offset).position;
}

/* Finds a row's value. False if its span is impossible; otherwise all of it is inside the heap. */
RRI_INLINE bool rri_locate(const struct rri_ring *heap, const char *row,
                           const struct rri_column *column, struct rri_encoded *value)
{
    struct rri_span span = rri_row_span(row, column->offset);
    uint64_t after = rri_rows_left_in_chunk(heap, span.position);
    bool damaged = span.length > after || span.key_distance > rri_chunk_rows(heap) - after ||
                   (span.key_distance && span.key_distance < column->frame);
    if (damaged)
        return false;
    value->bytes = (const uint8_t *)rri_ring_row(heap, span.position, &damaged);
    value->length = span.length;
    value->key = span.key_distance ? value->bytes - span.key_distance : NULL;
    return !damaged;
}

/* The first live row whose values lie at or after this position of the heap; else the head. Only
 * for whoever writes the ring, since the rows must not change meanwhile. */
uint64_t rri_first_row_from(const rr_table *table, const struct rri_ring *ring, uint64_t position);

/* Evicts the rows before `seq`, because their heap has no room for their values. */
void rri_evict_for_memory(const rr_table *table, const struct rri_ring *ring, uint64_t seq);

/* Sums over a table's heaps, in bytes. */
struct rri_heap_counts {
    uint64_t used;   /* by the live rows */
    uint64_t raw;    /* of all values ever written, before compression */
    uint64_t stored; /* and after it */
    uint64_t needed; /* the `memory` that would let every ring fill; 0 unless it is what evicts */
    bool rows_evict; /* the capacity is what evicts, in some ring */
};

struct rri_heap_counts rri_count_heaps(const rr_table *table);

#endif
