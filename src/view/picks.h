/* Picks: rows that were chosen to be read, and where their views go.
 *
 * Choosing and copying are separate steps. Whoever chooses, be it a selector in sample/, rr_get()
 * or a follower, only fills in the picks. The gather then copies them, and does not know who chose.
 */
#ifndef RR_VIEW_PICKS_H
#define RR_VIEW_PICKS_H

#include "ring/read.h"
#include "view/rule.h"

struct rri_picks {
    const char *rows[RRI_GROUP];
    uint64_t seqs[RRI_GROUP];
    uint32_t rings[RRI_GROUP];
    struct rri_view_extent extents[RRI_GROUP]; /* not needed for single plain rows */
    const rr_buf *out;
    const rr_buf *masks; /* or NULL */
    size_t views;        /* that `out` has room for */
    size_t at;           /* the view that the first pick goes to */
    bool damaged;
    enum rri_outcome decoded; /* how the last gather fared with values in a heap */
};

/* It leaves the arrays alone: they are large, and are set before they are read. */
RRI_INLINE void rri_picks_begin(struct rri_picks *picks, const rr_buf *out, size_t views)
{
    picks->out = out;
    picks->masks = NULL;
    picks->at = 0;
    picks->views = views;
    picks->damaged = false;
    picks->decoded = RRI_SUCCEEDED;
}

/* Picks a row, without reading it. */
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

/* Picks no row, for a view of zeros. The view must have its `zeros`. */
RRI_INLINE void rri_pick_nothing(const struct rri_view *view, struct rri_picks *picks, size_t at)
{
    picks->rows[at] = view->zeros;
    picks->seqs[at] = picks->rings[at] = 0;
    picks->extents[at] = (struct rri_view_extent){0};
}

/* After a pin was revoked: whether what was copied for this pick is whole. */
bool rri_pick_survived(const struct rri_view *view, const struct rri_picks *picks, size_t index);

/* The outcome of a gather, given whether all its picks were whole. A torn row can make a value
 * seem bad or too large, so those outcomes count only if they were. */
RRI_INLINE enum rri_outcome rri_outcome_of(const struct rri_picks *picks, bool whole)
{
    return picks->damaged ? RRI_DAMAGED : whole ? picks->decoded : RRI_OVERTAKEN;
}

#endif
