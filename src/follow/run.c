#include "follow/run.h"

#include "table/counts.h"
#include "view/ahead.h"

/* Rows looked at under one pin, of which resets may leave few to copy. */
#define MOST_ROWS (4 * RRI_GROUP)

/* Picks up to `most` views from `seq` on. Returns the row after the last that it looked at. */
static uint64_t pick_run(const struct rri_view *view, const struct rri_ring *ring,
                         const struct rri_bounds *bounds, uint64_t seq, struct rri_picks *picks,
                         size_t *most)
{
    size_t count = 0;
    if (view->needs) {
        size_t asked = rri_min(*most, rri_sub_sat(bounds->head, seq));
        for (size_t i = 0; i < asked; i++)
            rri_pick(picks, i, ring, seq + i);
        rri_read_ahead(view, picks, 0, asked);
    }
    for (uint64_t end = rri_min(bounds->head, seq + MOST_ROWS); seq < end && count < *most; seq++) {
        if (view->single)
            rri_pick(picks, count++, ring, seq);
        else
            count += rri_pick_if_drawable(view, ring, bounds, seq, picks, count);
    }
    *most = count;
    return seq;
}

/* Writes the output "first": whether each pick does not continue the last that was delivered of its
 * ring. Between two episodes lies a reset's row, so only plain rows need their flag. */
static void write_continuity(const struct rri_view *view, const struct rri_position *position,
                             const struct rri_picks *picks, size_t count)
{
    bool *first = (bool *)picks->out[view->gathered].data + picks->at;
    for (size_t i = 0; i < count; i++)
        first[i] = picks->seqs[i] != (i ? picks->seqs[i - 1] + 1 : position->successor) ||
                   rri_row_flags(picks->rows[i]) & RRI_FIRST;
}

enum rri_outcome rri_copy_run(rr_follower *follower, const struct rri_wait *wait,
                              struct rri_picks *picks, struct rri_run_of_rows *run)
{
    const struct rri_view *view = follower->view;
    struct rri_position *position = &run->position;
    const struct rri_ring *ring = position->ring;
    rri_pin_claim(&follower->table->shared, &follower->reader->claim);
    struct rri_bounds bounds = rri_ring_bounds(ring);
    uint64_t first = rri_first_readable(follower, position, &bounds, wait);
    uint64_t end = pick_run(view, ring, &bounds, first, picks, &run->count);
    if (!run->only_looks) {
        rri_gather(view, NULL, picks, 0, run->count);
        if (view->gathered < view->count)
            write_continuity(view, position, picks, run->count);
    }
    /* An empty ring has no row to count steps by; the next one shows what was lost. */
    uint64_t passed = view->episodes ? position->passed : end;
    if (view->episodes && end > bounds.oldest)
        passed = rri_steps_through(ring, rri_ring_row(ring, end - 1, &picks->damaged));
    enum rri_outcome outcome =
        rri_outcome_of(picks, rri_pin_held(&follower->reader->claim) ||
                                  rri_row_survived(ring, rri_sub_sat(first, view->least_behind)));
    if (outcome == RRI_SUCCEEDED) {
        run->skipped = first != position->cursor;
        position->cursor = end;
        position->passed = passed;
        position->successor = run->count ? picks->seqs[run->count - 1] + 1 : position->successor;
    }
    return outcome;
}
