/* Were those bytes whole?
 *
 * A reader whose pin was revoked, or that took none, may have copied rows while the writer was
 * overwriting them. It finds out afterwards, with the calls below.
 *
 * Why that works. Before a writer reuses a chunk or a block, it has evicted the rows there, and
 * then fenced (E5, in rri_scan()). The reader fences after its copy, and then reads the bounds. So
 * if the copy saw any new byte, the bounds show the eviction that came before that byte. A row that
 * is still live was therefore whole. */
#ifndef RR_RING_READ_H
#define RR_RING_READ_H

#include "ring/ring.h"

/* Finds the byte at `position`, counted from the start of row 0. Returns how many of the `bytes`
 * from there on lie in its chunk. A writer may be overwriting them. */
RRI_INLINE uint64_t rri_find_run(const struct rri_ring *ring, uint64_t position, uint64_t bytes,
                                 const char **start, bool *damaged)
{
    uint64_t seq = position / ring->row_bytes;
    uint64_t within = position % ring->row_bytes;
    *start = rri_ring_row(ring, seq, damaged) + within;
    return rri_min(bytes, rri_rows_left_in_chunk(ring, seq) * ring->row_bytes - within);
}

/* All that the caller has read of the rows from this one on was whole. */
RRI_INLINE uint64_t rri_oldest_after_reading(const struct rri_ring *ring)
{
    /* E5, as above. For a row's priority it is E11, and pairs with rri_fill_open_chunk(). */
    atomic_thread_fence(memory_order_acquire);
    return rri_ring_bounds(ring).oldest;
}

/* Whether this row was whole, with its values in the heap and its priority. So were later ones. */
RRI_INLINE bool rri_row_survived(const struct rri_ring *ring, uint64_t seq)
{
    return rri_oldest_after_reading(ring) <= seq;
}

/* Whether the bytes of the row itself were whole. They last until its whole chunk is evicted, so
 * this can be true of the oldest row while a writer runs at full speed. */
RRI_INLINE bool rri_chunk_survived(const struct rri_ring *ring, uint64_t seq)
{
    return rri_chunk_start(ring, rri_oldest_after_reading(ring)) <= seq;
}

#endif
