/* Writing a ring.
 *
 * A physical chunk is live or retired, and only the writer knows which. Retired chunks wait in a
 * queue, oldest first. A successor needs none of this: the head and the directory tell it which
 * chunks are live, and it retires all the others afresh, since readers may still be in them.
 *
 * The directory has at least one entry per physical chunk. A reader that is pinned in logical
 * chunk k holds back that chunk and all later ones, so the writer cannot come round to k's entry
 * without revoking the pin. */
#ifndef RR_RING_FILL_H
#define RR_RING_FILL_H

#include "ring/epoch.h"
#include "ring/ring.h"

struct rri_retired {
    uint64_t stamp;
    uint32_t chunk;
    bool queued; /* not of this entry: whether the chunk with this entry's index is in the queue */
};

struct rri_fill {
    char *next;    /* where row `head` goes, if there is room */
    uint64_t room; /* the rows that are left in the open chunk */
    uint64_t head;
    struct rri_ring ring; /* its rows are those of the writer's own mapping */
    uint64_t first_live;  /* logical chunks below it are retired */
    struct rri_retired *retired;
    uint32_t retired_first;
    uint32_t retired_count;
};

/* Takes over a ring, whose rows are mapped for writing at `rows`. `retired` is zeroed, with one
 * entry per chunk. False if the ring is damaged. */
bool rri_fill_start(struct rri_fill *fill, const struct rri_ring *ring, const char *rows,
                    struct rri_retired *retired, struct rri_reclaimer *reclaimer);

enum rri_opened {
    RRI_OPENED,
    RRI_PINNED, /* by the reclaimer's blocker; never with `revoke` */
    RRI_RING_DAMAGED,
};

/* Starts the next chunk, when there is no room left in the last. */
enum rri_opened rri_fill_open_chunk(struct rri_fill *fill, struct rri_reclaimer *reclaimer,
                                    bool revoke);

/* Publishes the `rows` at `next`, which fit the room. */
RRI_INLINE void rri_fill_publish(struct rri_fill *fill, uint64_t rows)
{
    const struct rri_ring *ring = &fill->ring;
    fill->next += rows * ring->row_bytes;
    fill->room -= rows;
    fill->head += rows;
    RRI_CRASH_POINT("row.written");
    /* E1 release, pairs with the acquire in rri_ring_head(): whoever sees this head sees its rows
     * and their directory entry. */
    atomic_store_explicit(&ring->words->head, fill->head, memory_order_release);
    RRI_CRASH_POINT("row.published");
}

/* Records that no row will continue the newest one. */
RRI_INLINE void rri_fill_cut(struct rri_fill *fill)
{
    /* E2 release, pairs with the acquire in rri_ring_bounds(): whoever sees this cut sees its head.
     */
    atomic_store_explicit(&fill->ring.words->cut, fill->head, memory_order_release);
}

/* Evicts the rows before `seq`, although the capacity would keep them. This store needs no order of
 * its own: nothing is reused before the next stamp (E3) and scan (E5) have published it. */
RRI_INLINE void rri_ring_evict_before(const struct rri_ring *ring, uint64_t seq)
{
    RRI_POKE(&ring->words->tail, seq);
}

/* Their chunks are retired only when the capacity would have evicted them. */
RRI_INLINE void rri_fill_evict_all(const struct rri_fill *fill)
{
    /* E11 release, pairs with the acquire in rr_check(): whoever sees this tail sees its head. */
    atomic_thread_fence(memory_order_release);
    rri_ring_evict_before(&fill->ring, fill->head);
}

/* Gives a ring that nobody else can see yet the rows within `bounds`. They lie in one run of bytes,
 * which the caller fills: its first is that of the row at the start of the oldest one's chunk.
 * `count` is what the ring has counted beside its rows: its `steps`, or a heap's `raw_bytes`. */
void rri_ring_adopt(const struct rri_ring *ring, struct rri_bounds bounds, uint64_t count);

#endif
