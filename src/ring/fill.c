#include "ring/fill.h"

#include "ring/lease.h"

#include <string.h>

static void push_retired(struct rri_fill *fill, uint64_t stamp, uint32_t chunk)
{
    uint64_t at = (uint64_t)fill->retired_first + fill->retired_count++;
    if (at >= fill->ring.chunks)
        at -= fill->ring.chunks;
    fill->retired[at].stamp = stamp;
    fill->retired[at].chunk = chunk;
    fill->retired[chunk].queued = true;
}

static struct rri_retired pop_retired(struct rri_fill *fill)
{
    struct rri_retired oldest = fill->retired[fill->retired_first];
    if (++fill->retired_first == fill->ring.chunks)
        fill->retired_first = 0;
    fill->retired_count--;
    fill->retired[oldest.chunk].queued = false;
    return oldest;
}

static void enter_chunk(struct rri_fill *fill, uint32_t chunk)
{
    fill->next = (char *)fill->ring.rows + rri_row_offset(&fill->ring, chunk, fill->head);
    fill->room = rri_rows_left_in_chunk(&fill->ring, fill->head);
}

bool rri_fill_start(struct rri_fill *fill, const struct rri_ring *ring, const char *rows,
                    struct rri_retired *retired, struct rri_reclaimer *reclaimer)
{
    struct rri_bounds bounds = rri_ring_bounds(ring);
    /* E11 release, as in rri_fill_open_chunk(), for a writer that goes on in a chunk that another
     * opened. Without it a reader could see our bytes there, and still a head from before them. */
    atomic_thread_fence(memory_order_release);
    *fill = (struct rri_fill){.ring = *ring, .head = bounds.head, .retired = retired};
    fill->ring.rows = rows;
    fill->first_live = bounds.oldest >> ring->chunk_shift;

    /* The queue is still empty, so its stamps can serve to mark the live chunks. */
    uint64_t end = rri_divide_up(bounds.head, rri_chunk_rows(ring));
    uint32_t chunk = 0;
    bool damaged = false;
    for (uint64_t logical = fill->first_live; logical < end && !damaged; logical++) {
        chunk = rri_ring_chunk(ring, logical << ring->chunk_shift, &damaged);
        damaged |= retired[chunk].stamp++ != 0;
    }
    if (damaged)
        return false;
    if (bounds.head % rri_chunk_rows(ring) != 0)
        enter_chunk(fill, chunk);

    uint64_t stamp = rri_stamp(reclaimer);
    for (chunk = 0; chunk < ring->chunks; chunk++) {
        if (retired[chunk].stamp == 0)
            push_retired(fill, stamp, chunk);
    }
    return true;
}

/* Retires the chunks that hold only evicted rows. False if the directory is damaged. */
static bool retire_evicted(struct rri_fill *fill, struct rri_reclaimer *reclaimer)
{
    const struct rri_ring *ring = &fill->ring;
    uint64_t first_live = rri_sub_sat(fill->head, ring->capacity) >> ring->chunk_shift;
    if (fill->first_live >= first_live)
        return true;
    uint64_t stamp = rri_stamp(reclaimer);
    for (; fill->first_live < first_live; fill->first_live++) {
        bool damaged = false;
        uint32_t chunk = rri_ring_chunk(ring, fill->first_live << ring->chunk_shift, &damaged);
        /* A queue that held a leased chunk many times over might hold no other. */
        if (damaged || fill->retired[chunk].queued)
            return false;
        push_retired(fill, stamp, chunk);
    }
    RRI_CRASH_POINT("chunk.retired");
    return true;
}

/* Brings a chunk that nobody reads to the front of the queue. There is a spare for every lease,
 * so this ends unless lease words change faster than it can read them. */
static bool find_unread(struct rri_fill *fill, struct rri_reclaimer *reclaimer, bool revoke)
{
    for (;;) {
        struct rri_retired oldest = fill->retired[fill->retired_first];
        /* The pins first, and then the leases. The other way round, a reader could turn its pin
         * into a lease between the two looks, and neither would see it. */
        if (!rri_scan(reclaimer, oldest.stamp, revoke))
            return false;
        if (!rri_is_leased(reclaimer->shared, &fill->ring, oldest.chunk))
            return true;
        pop_retired(fill);
        push_retired(fill, oldest.stamp, oldest.chunk);
    }
}

enum rri_opened rri_fill_open_chunk(struct rri_fill *fill, struct rri_reclaimer *reclaimer,
                                    bool revoke)
{
    if (!retire_evicted(fill, reclaimer))
        return RRI_RING_DAMAGED;
    if (!find_unread(fill, reclaimer, revoke))
        return RRI_PINNED;
    uint32_t chunk = pop_retired(fill).chunk;
    /* E11 release, pairs with the fence in rri_oldest_after_reading(). The priorities of this
     * chunk's rows replace those of evicted rows, and whoever reads one sees the head that evicted
     * them. */
    atomic_thread_fence(memory_order_release);
    enter_chunk(fill, chunk);
    if (RRI_POISONS)
        memset(fill->next, RRI_POISON, fill->room * fill->ring.row_bytes);
    RRI_CRASH_POINT("chunk.taken");
    RRI_POKE(rri_ring_entry(&fill->ring, fill->head), chunk);
    RRI_CRASH_POINT("chunk.listed");
    return RRI_OPENED;
}

void rri_ring_adopt(const struct rri_ring *ring, struct rri_bounds bounds, uint64_t count)
{
    uint32_t chunk = 0;
    for (uint64_t seq = rri_chunk_start(ring, bounds.oldest); seq < bounds.head;
         seq += rri_chunk_rows(ring))
        RRI_POKE(rri_ring_entry(ring, seq), chunk++);
    RRI_POKE(&ring->words->head, bounds.head);
    RRI_POKE(&ring->words->cut, bounds.cut);
    RRI_POKE(&ring->words->steps, count);
    rri_ring_evict_before(ring, bounds.oldest);
}
