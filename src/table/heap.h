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
#include "table/table.h"

struct rri_span {
    uint64_t position;
    uint32_t length;
    uint32_t key_distance; /* back from the position; 0 if it has no key. See codec.h. */
};

static_assert(sizeof(struct rri_span) == RRI_SPAN_BYTES, "shared layout");

/* A heap has no use for two of its head's words, so they keep these, for stats. */
#define RRI_RAW_BYTES(heap)                                                                        \
    (&(heap)->shared->steps)                        /* what all its values were before encoding    \
                                                     */
#define RRI_EVICTED_TO(heap) (&(heap)->shared->cut) /* the last tail that it forced on its ring */

RRI_INLINE const struct rri_ring *rri_heap_of(const rr_table *table, const struct rri_ring *ring)
{
    return &table->heaps[ring->index];
}

/* A writer may be overwriting the row, so this reads each word exactly once. */
RRI_INLINE struct rri_span rri_span_in(const char *row, const struct rri_column *column)
{
    const struct rri_span *span = (const struct rri_span *)(row + column->offset);
    return (struct rri_span){__atomic_load_n(&span->position, __ATOMIC_RELAXED),
                             __atomic_load_n(&span->length, __ATOMIC_RELAXED),
                             __atomic_load_n(&span->key_distance, __ATOMIC_RELAXED)};
}

/* Finds a row's value. False if its span is impossible; otherwise all of it is inside the heap. */
RRI_INLINE bool rri_locate(const struct rri_ring *heap, const char *row,
                           const struct rri_column *column, struct rri_encoded *value)
{
    struct rri_span span = rri_span_in(row, column);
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

/* Sums over a table's heaps. */
struct rri_heap_census {
    uint64_t used;
    uint64_t raw;
    uint64_t stored;
    uint64_t needed; /* the `memory` that would let every ring fill; 0 unless it is what evicts */
    bool rows_evict;
};

struct rri_heap_census rri_count_heaps(const rr_table *table);

#endif
