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
    const struct rri_ring *ring;
    char *rows; /* the ring's rows, mapped for writing */
    char *next; /* where row `head` goes, if there is room */
    uint64_t room;
    uint64_t head;
    uint64_t first_live; /* logical chunks below it are retired */
    struct rri_retired *retired;
    uint32_t retired_first;
    uint32_t retired_count;
};

/* Takes a ring over. `retired` is zeroed, with one entry per chunk. False if the ring is damaged.
 */
bool rri_fill_start(struct rri_fill *fill, const struct rri_ring *ring, char *rows,
                    struct rri_retired *retired, struct rri_reclaimer *reclaimer);

enum rri_opened {
    RRI_OPENED,
    RRI_PINNED, /* by the reclaimer's blocker; never with `revoke` */
    RRI_DAMAGED,
};

/* Starts the next chunk, when there is no room left in the last. */
enum rri_opened rri_fill_open_chunk(struct rri_fill *fill, struct rri_reclaimer *reclaimer,
                                    bool revoke);

/* Publishes the `rows` at `next`, which fit the room. */
RRI_INLINE void rri_fill_publish(struct rri_fill *fill, uint64_t rows)
{
    const struct rri_ring *ring = fill->ring;
    fill->next += rows * ring->row_bytes;
    fill->room -= rows;
    fill->head += rows;
    RRI_CRASH_POINT("row.written");
    /* E1 release, pairs with the acquire in rri_ring_head(): whoever sees this head sees its rows
     * and their directory entry. */
    atomic_store_explicit(&ring->shared->head, fill->head, memory_order_release);
    RRI_CRASH_POINT("row.published");
}

/* Records that no row will continue the newest one. */
RRI_INLINE void rri_fill_cut(struct rri_fill *fill)
{
    /* E2 release, pairs with the acquire in rri_ring_bounds(). */
    atomic_store_explicit(&fill->ring->shared->cut, fill->head, memory_order_release);
}

#endif
