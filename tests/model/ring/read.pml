/* What all readers do, with a pin or without. */

/* rri_ring_head() */
#define read_head(ring, head) load(HEAD(ring), unless_flaw(relaxed_head_load, ACQUIRE), head)

/* rri_ring_bounds(), but for the cut, which cut.pml has. */
inline read_bounds(ring, head, oldest) {
    read_head(ring, head);
#if BLOCK_BYTES
    load(TAIL, RELAXED, oldest);
    oldest = max(minus(head, capacity(ring)), either(ring, min(oldest, head), 0))
#else
    oldest = minus(head, CAPACITY)
#endif
}

/* rri_oldest_after_reading() */
inline read_oldest_after_reading(ring, oldest) {
    fence(unless_flaw(no_fence_after_reading, ACQUIRE));
    read_bounds(ring, later_head, oldest);
    later_head = 0
}

/* rri_row_survived() and rri_chunk_survived(), given that oldest row. */
#define row_survived(oldest, row) ((oldest) <= (row))
#define chunk_survived(oldest, row) ((oldest) / CHUNK_ROWS <= (row) / CHUNK_ROWS)

/* rri_ring_row(), and a read of what it points to. */
inline read_cell(ring, row, chunk, value) {
    load(ENTRY(ring, row), RELAXED, chunk);
    load(CELL(ring, chunk, row), RELAXED, value)
}
