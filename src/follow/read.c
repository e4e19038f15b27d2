/* Reading by copy: sharing a read among the rings, in runs of rows or in unrolls. */
#include "base/sized.h"
#include "base/text.h"
#include "follow/call.h"
#include "follow/run.h"

struct reading {
    struct rri_wait *wait;
    bool only_looks; /* it passes resets, and stops before the first view */
    int64_t *ids;
    size_t least; /* it reads nothing until there are so many */
    size_t room;
    size_t count;
    struct rri_picks picks;
};

static void move_to(rr_follower *follower, struct rri_position *position,
                    const struct rri_position *to, uint64_t delivered)
{
    position->successor = to->successor;
    rri_advance(follower, position, to->cursor, to->passed, delivered);
}

/* Copies up to `most` views of one position. */
static int read_run(rr_follower *follower, struct rri_position *position, size_t most,
                    struct reading *reading)
{
    struct rri_picks *picks = &reading->picks;
    for (;; most = rri_divide_up(most, 2)) {
        struct rri_run_of_rows run = {*position, most, .only_looks = reading->only_looks};
        picks->at = reading->count;
        enum rri_outcome outcome = rri_copy_run(follower, reading->wait, picks, &run);
        /* Fewer views may fit. */
        if (outcome == RRI_NO_ROOM && run.count > 1)
            continue;
        RRI_TRY(rri_check_outcome(reading->wait, outcome));
        if (outcome == RRI_SUCCEEDED) {
            for (size_t i = 0; reading->ids && i < run.count; i++)
                reading->ids[reading->count + i] =
                    rri_id(follower->table, position->ring->index, picks->seqs[i]);
            reading->count += run.count;
            if (!run.count || !reading->only_looks)
                move_to(follower, position, &run.position, run.count);
            return RR_OK;
        }
        rri_tally(&follower->slot->redrawn, run.count);
    }
}

/* An unroll takes many pins, so that none is long. It is taken whole or not at all. */
static enum rri_outcome try_unroll(rr_follower *follower, struct rri_position *position,
                                   struct reading *reading)
{
    struct rri_picks *picks = &reading->picks;
    struct rri_run_of_rows run = {.position = *position};
    uint64_t first = 0;
    for (size_t got = 0; got < follower->unroll; got += run.count) {
        uint64_t cursor = run.position.cursor;
        run.count = rri_min(follower->unroll - got, follower->view->group);
        picks->at = reading->count * follower->unroll + got;
        /* Only its start may skip to the newest rows. */
        enum rri_outcome outcome =
            rri_copy_run(follower, got ? &(struct rri_wait){0} : reading->wait, picks, &run);
        if (outcome != RRI_SUCCEEDED || (got && run.skipped))
            return outcome == RRI_SUCCEEDED ? RRI_OVERTAKEN : outcome;
        if (run.position.cursor == cursor)
            return RRI_NOTHING_TO_READ;
        if (got)
            continue;
        /* What comes before its first step is passed for good. The count of what is ready is then
         * exact, so a follower does not spin on an unroll that is short of history. */
        first = run.count ? picks->seqs[0] : run.position.cursor;
        rri_advance(follower, position, first, run.position.passed - run.count, 0);
    }
    if (reading->ids)
        reading->ids[reading->count] = rri_id(follower->table, position->ring->index, first);
    reading->count++;
    move_to(follower, position, &run.position, follower->unroll);
    return RRI_SUCCEEDED;
}

/* Copies up to `most` unrolls of one position. */
static int read_unrolls(rr_follower *follower, struct rri_position *position, size_t most,
                        struct reading *reading)
{
    if (reading->only_looks) {
        reading->count++;
        return RR_OK;
    }
    for (size_t end = reading->count + most;
         reading->count < end && rri_has_rows(follower, position);) {
        enum rri_outcome outcome = try_unroll(follower, position, reading);
        RRI_TRY(rri_check_outcome(reading->wait, outcome));
        if (outcome == RRI_NOTHING_TO_READ)
            break;
    }
    return RR_OK;
}

static bool has_enough(const rr_follower *follower, size_t least)
{
    uint64_t ready = 0;
    for (uint32_t i = 0; i < follower->position_count && ready < least; i++)
        ready += rri_count_ready(follower, &follower->positions[i]);
    return ready >= least;
}

static uint32_t count_rings_with_rows(const rr_follower *follower)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < follower->position_count; i++)
        count += rri_has_rows(follower, &follower->positions[i]);
    return count;
}

/* Goes round the rings that have rows, giving each an equal share of the room that is left. */
static int read_rounds(rr_follower *follower, struct rri_wait *wait, void *context)
{
    struct reading *reading = context;
    reading->wait = wait;
    if (reading->least > 1 && !has_enough(follower, reading->least))
        return 0;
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
            int status = !position ? RR_OK
                                   : (follower->unroll ? read_unrolls : read_run)(
                                         follower, position, share, reading);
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

static int check_min_rows(const rr_follower *follower, size_t min_rows, size_t max_rows)
{
    uint64_t most = 0;
    for (uint32_t i = 0; i < follower->position_count && most < min_rows; i++)
        most += rri_sub_sat(follower->positions[i].ring->capacity, follower->view->least_behind) /
                rri_max(follower->unroll, 1);
    if (min_rows > most)
        return rri_fail(RR_INVALID,
                        "`min_rows` is %s, but the follower's rings can hold only %s %s; ask for "
                        "fewer, or create the table with a larger capacity",
                        rri_number(min_rows).text, rri_number(most).text,
                        follower->unroll           ? "unrolls"
                        : follower->view->episodes ? "steps"
                                                   : "rows");
    if (min_rows > max_rows)
        return rri_fail(RR_INVALID, "`min_rows` is %s, which is more than the %s to be read",
                        rri_number(min_rows).text, rri_number(max_rows).text);
    return RR_OK;
}

RRI_INLINE int read_rows(rr_follower *follower, size_t max_rows, const rr_buf *out,
                         size_t output_count, const rr_read_opts *opts, size_t *count)
{
    RRI_TRY(rri_check_follower(follower));
    RRI_TRY(rri_check_outputs(follower->view, out, output_count, max_rows));
    if (opts->min_rows > 1)
        RRI_TRY(check_min_rows(follower, opts->min_rows, max_rows));
    if (max_rows == 0)
        return rri_acknowledge_last_read(follower);

    struct reading reading;
    reading.only_looks = false;
    reading.ids = opts->ids;
    reading.least = opts->min_rows;
    reading.room = max_rows;
    reading.count = 0;
    rri_picks_begin(&reading.picks, out, max_rows);
    int status = rri_take_rows(follower, opts->timeout_ns, read_rounds, &reading);
    if (reading.least > 1 &&
        (status == 0 || (status == RR_CLOSED && rri_lock_is_ours(&follower->reader->claim.lock)))) {
        reading.least = 0;
        status = rri_take_rows(follower, 0, read_rounds, &reading);
    }
    RRI_TRY(status);
    *count = reading.count;
    return RR_OK;
}

int rr_read(rr_follower *follower, size_t max_rows, const rr_buf *out, size_t output_count,
            int64_t timeout_ns, int64_t *ids, size_t *count)
{
    RRI_REQUIRE(count);
    *count = 0;
    return read_rows(follower, max_rows, out, output_count,
                     &(rr_read_opts){.timeout_ns = timeout_ns, .ids = ids}, count);
}

int rr_read_with(rr_follower *follower, size_t max_rows, const rr_buf *out, size_t output_count,
                 const rr_read_opts *opts, size_t *count)
{
    RRI_REQUIRE(count);
    *count = 0;
    RRI_TAKE_OPTS(opts, rr_read_opts);
    return read_rows(follower, max_rows, out, output_count, opts, count);
}

int rr_follower_wait(rr_follower *follower, int64_t timeout_ns)
{
    RRI_TRY(rri_check_follower(follower));
    struct reading reading;
    reading.only_looks = true;
    reading.ids = NULL;
    reading.least = 0;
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
