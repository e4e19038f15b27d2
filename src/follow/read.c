/* Reading by copy: one run of one ring under each pin. */
#include "follow/call.h"
#include "table/counts.h"

/* Rows looked at under one pin, of which resets may leave few to copy. */
#define MOST_ROWS (4 * RRI_GROUP)

struct reading {
    struct rri_wait *wait;
    bool only_looks; /* it passes resets, and stops before the first view */
    int64_t *ids;
    size_t room;
    size_t count;
    struct rri_picks picks;
};

/* Picks up to `most` views from `seq` on. Returns the row after the last that it looked at. */
static uint64_t pick_run(const struct rri_view *view, const struct rri_ring *ring,
                         const struct rri_bounds *bounds, uint64_t seq, struct rri_picks *picks,
                         size_t *most)
{
    size_t count = 0;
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

/* Copies up to `most` views of one position. */
static int read_run(rr_follower *follower, struct rri_position *position, size_t most,
                    struct reading *reading)
{
    const struct rri_view *view = follower->view;
    const struct rri_ring *ring = position->ring;
    struct rri_picks *picks = &reading->picks;

    for (;; most = rri_divide_up(most, 2)) {
        rri_pin(&follower->table->shared, follower->slot);
        struct rri_bounds bounds = rri_ring_bounds(ring);
        uint64_t first = rri_first_readable(follower, position, &bounds, reading->wait);
        size_t count = most;
        uint64_t end = pick_run(view, ring, &bounds, first, picks, &count);
        picks->at = reading->count;
        if (!reading->only_looks) {
            rri_gather(view, NULL, picks, 0, count);
            if (view->gathered < view->count)
                write_continuity(view, position, picks, count);
        }
        /* An empty ring has no row to count steps by; the next one shows what was lost. */
        uint64_t passed = view->episodes ? position->passed : end;
        if (view->episodes && end > bounds.oldest)
            passed = rri_steps_through(ring, rri_ring_row(ring, end - 1, &picks->damaged));
        enum rri_outcome outcome = rri_outcome_of(
            picks, rri_pin_held(&follower->reader->claim) ||
                       rri_row_survived(ring, rri_sub_sat(first, view->least_behind)));
        /* Fewer views may fit. */
        if (outcome == RRI_NO_ROOM && count > 1)
            continue;
        RRI_TRY(rri_check_outcome(reading->wait, outcome));
        if (outcome == RRI_SUCCEEDED) {
            for (size_t i = 0; reading->ids && i < count; i++)
                reading->ids[reading->count + i] =
                    rri_id(follower->table, ring->index, picks->seqs[i]);
            reading->count += count;
            if (count && reading->only_looks)
                return RR_OK;
            if (count)
                position->successor = picks->seqs[count - 1] + 1;
            rri_advance(follower, position, end, passed, count);
            return RR_OK;
        }
        rri_tally(&follower->slot->redrawn, count);
    }
}

static uint32_t count_rings_with_rows(const rr_follower *follower)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < follower->position_count; i++)
        count += rri_has_rows(&follower->positions[i]);
    return count;
}

/* Goes round the rings that have rows, giving each an equal share of the room that is left. */
static int read_rounds(rr_follower *follower, struct rri_wait *wait, void *context)
{
    struct reading *reading = context;
    reading->wait = wait;
    /* A writer of nothing but resets could keep this going for ever, so the idle rounds are few. */
    for (uint64_t idle = 0; reading->count < reading->room;) {
        uint32_t sharers = count_rings_with_rows(follower);
        if (sharers == 0)
            break;
        size_t before = reading->count;
        size_t share =
            rri_min(rri_max((reading->room - before) / sharers, 1), follower->view->group);
        for (; sharers > 0 && reading->count < reading->room; sharers--) {
            struct rri_position *position = rri_next_position(follower);
            int status = position ? read_run(follower, position, share, reading) : RR_OK;
            /* What was read must be delivered, unless this is now a child. A lasting error comes
             * again. */
            if (status < 0)
                return reading->count && rri_lock_is_ours(&follower->reader->claim.lock) ? 1
                                                                                         : status;
        }
        if (reading->count == before && ++idle > rr_table_capacity(follower->table))
            break;
    }
    return reading->count > 0;
}

int rr_read(rr_follower *follower, size_t max_rows, const rr_buf *out, size_t output_count,
            int64_t timeout_ns, int64_t *ids, size_t *count)
{
    RRI_REQUIRE(count);
    *count = 0;
    RRI_TRY(rri_check_follower(follower));
    RRI_TRY(rri_check_outputs(follower->view, out, output_count, max_rows));
    if (max_rows == 0)
        return rri_acknowledge_last_read(follower);

    struct reading reading;
    reading.only_looks = false;
    reading.ids = ids;
    reading.room = max_rows;
    reading.count = 0;
    rri_picks_begin(&reading.picks, out, max_rows);
    RRI_TRY(rri_take_rows(follower, timeout_ns, read_rounds, &reading));
    *count = reading.count;
    return RR_OK;
}

int rr_follower_wait(rr_follower *follower, int64_t timeout_ns)
{
    RRI_TRY(rri_check_follower(follower));
    struct reading reading;
    reading.only_looks = true;
    reading.ids = NULL;
    reading.room = 1;
    reading.count = 0;
    rri_picks_begin(&reading.picks, NULL, 0);
    int status = rri_await_rows(follower, timeout_ns, read_rounds, &reading);
    /* The ring that has the view keeps its turn. Else a caller that always waits before it reads
     * would pass over every second ring. */
    if (status > 0)
        follower->next_position =
            (follower->next_position ? follower->next_position : follower->position_count) - 1;
    return status;
}
