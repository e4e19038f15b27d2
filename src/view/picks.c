#include "view/picks.h"

bool rri_pick_if_drawable(const struct rri_view *view, const struct rri_ring *ring,
                          const struct rri_bounds *bounds, uint64_t seq, struct rri_picks *picks,
                          size_t at)
{
    if (seq < bounds->oldest || seq >= bounds->head)
        return false;
    rri_pick(picks, at, ring, seq);
    struct rri_ring_snapshot snapshot = {.ring = ring, .bounds = bounds};
    bool drawable = rri_can_draw(view, &snapshot, picks->rows[at], seq, &picks->extents[at]);
    picks->damaged |= snapshot.damaged;
    return drawable;
}

bool rri_pick_survived(const struct rri_view *view, const struct rri_picks *picks, size_t index)
{
    uint32_t behind = rri_behind(view, view->stack ? picks->extents[index].step : 0);
    const struct rri_ring *ring = &view->table->rings[picks->rings[index]];
    return picks->seqs[index] >= behind && rri_row_survived(ring, picks->seqs[index] - behind);
}
