/* Finding a ring's rows.
 *
 * Rows are numbered from 0 for ever. Row `seq` lies in logical chunk `seq >> chunk_shift`, and the
 * directory says which physical chunk holds that. */
#ifndef RR_RING_RING_H
#define RR_RING_RING_H

#include "ring/shared.h"

/* One process's way to a ring. Its numbers come from the validated geometry, and bound every
 * index that is read from shared memory. */
struct rri_ring {
    struct rri_head *words;
    _Atomic uint32_t *directory;
    const char *rows;
    uint64_t row_bytes;
    uint64_t capacity;
    uint64_t first_leaf; /* see flow/priority.h */
    uint32_t chunk_shift;
    uint32_t directory_mask;
    uint32_t chunks;
    uint32_t index;
};

/* The live rows are [oldest, head). */
struct rri_bounds {
    uint64_t oldest;
    uint64_t head;
    uint64_t cut;
};

RRI_INLINE uint64_t rri_chunk_rows(const struct rri_ring *ring)
{
    return UINT64_C(1) << ring->chunk_shift;
}

/* The first row of the chunk that holds row `seq`. */
RRI_INLINE uint64_t rri_chunk_start(const struct rri_ring *ring, uint64_t seq)
{
    return seq & ~(rri_chunk_rows(ring) - 1);
}

/* The rows from `seq` to the end of its chunk. */
RRI_INLINE uint64_t rri_rows_left_in_chunk(const struct rri_ring *ring, uint64_t seq)
{
    return rri_chunk_rows(ring) - (seq & (rri_chunk_rows(ring) - 1));
}

RRI_INLINE uint64_t rri_ring_head(const struct rri_ring *ring)
{
    /* E1 acquire, pairs with the release in rri_fill_publish(). Without it a reader could see this
     * head, and still the old bytes of its rows. The mask keeps sums with a damaged head from
     * wrapping. */
    return atomic_load_explicit(&ring->words->head, memory_order_acquire) & INT64_MAX;
}

RRI_INLINE struct rri_bounds rri_ring_bounds(const struct rri_ring *ring)
{
    struct rri_bounds bounds;
    /* E2 acquire, pairs with the release in rri_fill_cut(). Without it the head could be older than
     * the cut. */
    bounds.cut = atomic_load_explicit(&ring->words->cut, memory_order_acquire);
    bounds.head = rri_ring_head(ring);
    /* The store of the head both publishes and evicts, so no kill can come between the two. */
    bounds.oldest = rri_max(rri_sub_sat(bounds.head, ring->capacity),
                            rri_min(RRI_PEEK(&ring->words->tail), bounds.head));
    return bounds;
}

/* The directory's entry for the chunk that holds this row. */
RRI_INLINE _Atomic uint32_t *rri_ring_entry(const struct rri_ring *ring, uint64_t seq)
{
    return &ring->directory[(seq >> ring->chunk_shift) & ring->directory_mask];
}

/* The physical chunk that holds this row. No race puts a bad number in the directory, so one is
 * proof of damage. */
RRI_INLINE uint32_t rri_ring_chunk(const struct rri_ring *ring, uint64_t seq, bool *damaged)
{
    uint32_t chunk = RRI_PEEK(rri_ring_entry(ring, seq));
    if (RRI_UNLIKELY(chunk >= ring->chunks)) {
        *damaged = true;
        return 0;
    }
    return chunk;
}

RRI_INLINE uint64_t rri_row_offset(const struct rri_ring *ring, uint32_t chunk, uint64_t seq)
{
    /* From the logical chunk, whose number a caller has at hand, to the physical one. */
    return (seq + ((chunk - (seq >> ring->chunk_shift)) << ring->chunk_shift)) * ring->row_bytes;
}

/* Always inside the ring, whatever `seq` is. It is that row only if `seq` was within bounds that
 * were read under the present pin, and the pin is not revoked. */
RRI_INLINE const char *rri_ring_row(const struct rri_ring *ring, uint64_t seq, bool *damaged)
{
    return ring->rows + rri_row_offset(ring, rri_ring_chunk(ring, seq, damaged), seq);
}

#endif
