/* Copying views out of the rows. This is the code that runs under a pin that may be revoked, so
 * whatever it reads from a row is bounded before it decides where to read or write. */
#ifndef RR_SAMPLE_GATHER_H
#define RR_SAMPLE_GATHER_H

#include "sample/rule.h"

/* Views that have been chosen. A view that is a single plain row needs no facts. */
struct rri_picks {
    const char *rows[RRI_PIECE];
    uint64_t seqs[RRI_PIECE];
    uint32_t rings[RRI_PIECE];
    struct rri_facts facts[RRI_PIECE];
    const rr_buf *out;
    size_t views; /* that it has room for */
    size_t at;    /* the view that the first pick goes to */
    bool damaged;
    int trouble; /* a status, of the last gather; it means nothing unless every view was whole */
};

/* The arrays are large, and are set before they are read. */
RRI_INLINE void rri_picks_begin(struct rri_picks *picks, const rr_buf *out, size_t views)
{
    picks->out = out;
    picks->at = 0;
    picks->views = views;
    picks->damaged = false;
    picks->trouble = RR_OK;
}

RRI_COLD int rri_fail_to_gather(const struct rri_view *view, const struct rri_picks *picks);

/* Reports damage, and if every view of the last gather was `whole`, its trouble. */
RRI_INLINE int rri_check_picks(const struct rri_view *view, const struct rri_picks *picks,
                               bool whole)
{
    return picks->damaged || (whole && picks->trouble) ? rri_fail_to_gather(view, picks) : RR_OK;
}

RRI_INLINE void rri_pick(struct rri_picks *picks, size_t at, const struct rri_ring *ring,
                         uint64_t seq)
{
    picks->rows[at] = rri_ring_row(ring, seq, &picks->damaged);
    picks->seqs[at] = seq;
    picks->rings[at] = ring->index;
}

/* Picks one view, if it can be drawn. `seq` may be anything. */
bool rri_pick_if_drawable(const struct rri_view *view, const struct rri_ring *ring,
                          const struct rri_bounds *bounds, uint64_t seq, struct rri_picks *picks,
                          size_t at);

/* Copies the picks in [from, to) to the outputs. Given `bounds`, with an entry for each of the
 * table's rings, it first drops those that cannot be drawn; without, they have been judged. Returns
 * their new end. */
size_t rri_gather(const struct rri_view *view, const struct rri_bounds *bounds,
                  struct rri_picks *picks, size_t from, size_t to);

/* After a pin was revoked: whether what was copied for this pick is whole. */
bool rri_pick_is_live(const struct rri_view *view, const struct rri_picks *picks, size_t index);

#endif
