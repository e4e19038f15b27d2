/* The one rule that says whether a view can be drawn: all the rows that it needs are published,
 * not evicted, and of one episode (for plain rows, of one writer's tenure).
 *
 * It reads no row older than those that the view needs. So if those are still live afterwards, the
 * verdict was right, with or without a pin. On bytes that were being overwritten the verdict means
 * nothing, but the rule still stays inside the ring, and ends. */
#ifndef RR_VIEW_RULE_H
#define RR_VIEW_RULE_H

#include "format/row.h"
#include "view/view.h"

/* What the rule found, which is all that a gather needs to know of the rows' headers. */
struct rri_view_extent {
    /* The number of the view's first step in its episode. For plain rows, how many of the rows that
     * it would like before its own are of the same tenure. */
    uint32_t step;
    uint32_t ahead; /* how many of the steps or rows of its reach exist, its own included */
    uint8_t ending; /* RRI_TERMINATED or RRI_TRUNCATED, if the episode ends there */
};

/* A ring as of some moment. */
struct rri_ring_snapshot {
    const struct rri_ring *ring;
    const struct rri_bounds *bounds;
    /* Up to this row, each plain row is known to continue the one before. It saves work when views
     * are judged in rising order. */
    uint64_t unbroken;
    /* Likewise, the row after the last one that was judged, and how many rows that had before it.
     */
    uint64_t next;
    uint32_t rows_before;
    bool damaged;
};

/* The row `distance` from `row`, which is number `seq`. */
RRI_INLINE const char *rri_neighbour(const struct rri_ring *ring, const char *row, uint64_t seq,
                                     int64_t distance, bool *damaged)
{
    uint64_t other = seq + (uint64_t)distance;
    if (RRI_UNLIKELY((seq ^ other) >> ring->chunk_shift))
        return rri_ring_row(ring, other, damaged);
    return row + distance * (int64_t)ring->row_bytes;
}

/* How many of the `most` plain rows before `seq` are of its tenure. If that began before the oldest
 * row, the count reaches past the oldest. */
RRI_INLINE uint32_t rri_rows_before(struct rri_ring_snapshot *snapshot, uint64_t seq, uint32_t most)
{
    uint32_t count = 0;
    while (count < most && seq >= snapshot->bounds->oldest + count &&
           !(rri_row_flags(rri_ring_row(snapshot->ring, seq - count, &snapshot->damaged)) &
             RRI_FIRST)) {
        if (count++ == 0 && seq == snapshot->next) {
            count = (uint32_t)rri_min(snapshot->rows_before + 1, most);
            break;
        }
    }
    snapshot->next = seq + 1;
    return snapshot->rows_before = count;
}

/* How many of the `most` rows from `seq` on are steps of its episode. Steps are numbered, so it
 * tries the last row first, and otherwise bisects. */
RRI_INLINE uint32_t rri_steps_ahead(struct rri_ring_snapshot *snapshot, uint64_t seq, uint32_t step,
                                    uint32_t most)
{
    uint32_t known = 1;
    for (uint32_t guess = most; known < most; guess = known + (most - known + 1) / 2) {
        const char *row = rri_ring_row(snapshot->ring, seq + guess - 1, &snapshot->damaged);
        if (rri_row_step(row) == (uint64_t)step + guess - 1)
            known = guess;
        else
            most = guess - 1;
    }
    return known;
}

/* The same for plain rows, of which each must be looked at. */
RRI_INLINE uint32_t rri_rows_ahead(struct rri_ring_snapshot *snapshot, uint64_t seq, uint32_t most)
{
    uint64_t end = rri_max(snapshot->unbroken, seq + 1);
    while (end < seq + most &&
           !(rri_row_flags(rri_ring_row(snapshot->ring, end, &snapshot->damaged)) & RRI_FIRST))
        end++;
    snapshot->unbroken = end;
    return (uint32_t)(end - seq);
}

/* An episode is over if its last row says so, a first row follows, or it ends at the cut. */
RRI_INLINE uint8_t rri_ending(struct rri_ring_snapshot *snapshot, const char *row, uint64_t seq,
                              uint32_t ahead)
{
    const struct rri_ring *ring = snapshot->ring;
    unsigned flags = rri_row_flags(rri_neighbour(ring, row, seq, ahead - 1, &snapshot->damaged));
    if (RRI_UNLIKELY(flags & (RRI_TERMINATED | RRI_TRUNCATED)))
        return flags & RRI_TERMINATED ? RRI_TERMINATED : RRI_TRUNCATED;
    bool cut =
        seq + ahead == snapshot->bounds->head
            ? seq + ahead == snapshot->bounds->cut
            : rri_row_flags(rri_neighbour(ring, row, seq, ahead, &snapshot->damaged)) & RRI_FIRST;
    return cut ? RRI_TRUNCATED : 0;
}

/* The rows before this one are of episodes that are over. The ring is not empty. */
RRI_INLINE uint64_t rri_end_of_complete(struct rri_ring_snapshot *snapshot)
{
    uint64_t newest = snapshot->bounds->head - 1;
    const char *row = rri_ring_row(snapshot->ring, newest, &snapshot->damaged);
    return rri_ending(snapshot, row, newest, 1) ? newest + 1
                                                : rri_sub_sat(newest, rri_row_step(row));
}

/* `row` is number `seq`, which is below the snapshot's head. */
RRI_INLINE bool rri_can_draw(const struct rri_view *view, struct rri_ring_snapshot *snapshot,
                             const char *row, uint64_t seq, struct rri_view_extent *extent)
{
    uint32_t step = view->episodes ? rri_row_step(row)
                    : view->stack  ? rri_rows_before(snapshot, seq, view->stack)
                                   : 0;
    *extent = (struct rri_view_extent){.step = step, .ahead = 1};
    if (seq < snapshot->bounds->oldest + rri_behind(view, step) || (view->episodes && step == 0))
        return false;
    if (view->period > 1 && (view->episodes ? step - 1 : seq) % view->period != 0)
        return false;
    if (view->complete && seq >= rri_end_of_complete(snapshot))
        return false;
    if (view->reach > 1) {
        uint32_t most = (uint32_t)rri_min(view->reach, snapshot->bounds->head - seq);
        extent->ahead = view->episodes ? rri_steps_ahead(snapshot, seq, step, most)
                                       : rri_rows_ahead(snapshot, seq, most);
    }
    if (view->episodes || view->masks)
        extent->ending = rri_ending(snapshot, row, seq, extent->ahead);
    /* The end of an episode may shorten a return, or pad offsets, but not cut a sequence short. */
    return extent->ahead == view->reach || view->partial ||
           (extent->ending && extent->ahead >= view->length);
}

#endif
