#include "support/listing.h"

#include "base/command.h"
#include "base/tables.h"
#include "rows/batch.h"
#include "rows/numbers.h"
#include "rows/print.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

/* How often to look for a removed table and a closed output. */
#define LOOK_SECONDS 0.1
/* How often to tell of lost rows, at most. */
#define TELL_SECONDS 1

struct progress {
    const struct listing *listing;
    struct batch batch;
    struct printer *printer;
    struct bytes out;
    uint64_t *printed; /* of each ring */
    uint64_t lost;
    uint64_t lost_told;
    double told_at;
};

enum outcome {
    PRINTED,
    PASSED, /* it read only rows of rings that have had their share */
    NO_ROWS,
    SHUT_DOWN,
    OUTPUT_CLOSED,
    FAILED,
};

static enum outcome write_out(struct bytes *out)
{
    for (size_t done = 0; done < out->size;) {
        ssize_t count = write(STDOUT_FILENO, out->data + done, out->size - done);
        if (count >= 0) {
            done += (size_t)count;
        } else if (errno == EPIPE || errno == ECONNRESET) {
            return OUTPUT_CLOSED;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, -1);
        } else if (errno != EINTR) {
            fail("cannot write the output: %s", strerror(errno));
            return FAILED;
        }
    }
    out->size = 0;
    return PRINTED;
}

static void print_member(const char *before, int64_t number, struct bytes *out)
{
    bytes_add_text(out, before);
    char *end = write_number(bytes_reserve(out, NUMBER_ROOM), RR_INT64, &number);
    out->size = (size_t)(end - out->data);
}

static void tell_of_loss(struct progress *progress)
{
    if (progress->lost == progress->lost_told)
        return;
    fail("lost %s, overwritten before they were read%s",
         counted((int64_t)(progress->lost - progress->lost_told), "row").text,
         progress->lost_told ? phrase("; %s in all", grouped((int64_t)progress->lost).text).text
                             : "");
    progress->lost_told = progress->lost;
    progress->told_at = monotonic_seconds();
}

/* Reads once, and writes what came straight away. */
static enum outcome print_batch(struct progress *progress, uint64_t most, int64_t timeout_ns)
{
    const struct listing *listing = progress->listing;
    struct batch *batch = &progress->batch;
    struct bytes *out = &progress->out;
    int status = batch_read(batch, listing->follower, timeout_ns);
    if (status == RR_CLOSED)
        return SHUT_DOWN;
    if (status != RR_OK) {
        fail_in_library();
        return FAILED;
    }

    uint32_t streams = rr_table_opts(listing->table)->streams;
    for (size_t row = 0; row < batch->count; row++) {
        int32_t seat = 0, stream = 0;
        rr_id_origins(listing->table, &batch->ids[row], 1, &seat, &stream);
        if (progress->printed[(uint32_t)seat * streams + (uint32_t)stream]++ >= most)
            continue;
        if (listing->with_ids) {
            print_member("{\"id\":", batch->ids[row], out);
            print_member(",\"writer\":", seat, out);
            print_member(",\"stream\":", stream, out);
            bytes_add_text(out, ",\"row\":");
        }
        print_row(progress->printer, batch->columns, row, out);
        if (listing->with_ids)
            bytes_add_text(out, "}");
        bytes_add_text(out, "\n");
    }
    /* Rows that were not going to be printed are no loss. */
    if (batch->count && !out->size)
        return PASSED;
    progress->lost = rr_follower_lost(listing->follower);
    if (progress->lost > progress->lost_told &&
        monotonic_seconds() >= progress->told_at + TELL_SECONDS)
        tell_of_loss(progress);
    return batch->count ? write_out(out) : NO_ROWS;
}

static size_t count_rings(const rr_table *table)
{
    return (size_t)rr_table_opts(table)->writers * rr_table_opts(table)->streams;
}

/* This ends even if writers add rows faster than they are printed. No ring gives more rows than the
 * follower is behind by now. Rings take turns, so once there have been as many reads as rings with
 * nothing to print, none has any. */
static enum outcome print_present(struct progress *progress, uint64_t most)
{
    uint64_t lag = rr_follower_lag(progress->listing->follower);
    size_t rings = count_rings(progress->listing->table);
    memset(progress->printed, 0, rings * sizeof *progress->printed);
    for (size_t passes = 0; passes < rings;) {
        enum outcome outcome = print_batch(progress, most < lag ? most : lag, 0);
        if (outcome != PRINTED && outcome != PASSED)
            return outcome == SHUT_DOWN ? NO_ROWS : outcome;
        passes = outcome == PASSED ? passes + 1 : 0;
    }
    return NO_ROWS;
}

static bool is_output_closed(void)
{
    struct pollfd output = {STDOUT_FILENO, 0, 0};
    return poll(&output, 1, 0) > 0 && output.revents & (POLLERR | POLLHUP);
}

/* Gives NO_ROWS once the table has lost its name, and what it held then is printed. */
static enum outcome print_coming(struct progress *progress)
{
    for (double look_at = 0;;) {
        enum outcome outcome =
            print_batch(progress, UINT64_MAX, (int64_t)(LOOK_SECONDS * RR_SECOND));
        if (outcome != PRINTED && outcome != NO_ROWS)
            return outcome;
        if (outcome == PRINTED && monotonic_seconds() < look_at)
            continue;
        look_at = monotonic_seconds() + LOOK_SECONDS;
        if (is_output_closed())
            return OUTPUT_CLOSED;
        if (rr_removed(progress->listing->table))
            return print_present(progress, UINT64_MAX);
    }
}

/* A script must not take the old table's end for the end of the rows, so that is a failure. */
static int tell_of_end(const rr_table *table, bool shut_down)
{
    const char *name = rr_table_name(table);
    rr_open_opts opts = RR_OPEN_OPTS_INIT;
    opts.monitor = true;
    rr_table *other = NULL;
    bool replaced = rr_removed(table) && open_by_word(name, &opts, &other) != RR_NOT_FOUND;
    rr_close(other);
    if (replaced)
        return fail("table \"%s\" was replaced; run this again to follow the new one", name);
    fail("table \"%s\" was %s", name, shut_down ? "shut down" : "removed");
    return EXIT_SUCCESS;
}

int list_rows(const struct listing *listing, uint64_t most, bool follow)
{
    signal(SIGPIPE, SIG_IGN);
    struct progress progress = {
        .listing = listing,
        .batch = batch_for(listing->follower),
        .printed = allocated(calloc(count_rings(listing->table), sizeof *progress.printed)),
        .told_at = -TELL_SECONDS,
    };
    progress.printer = printer_new(progress.batch.fields, progress.batch.field_count);
    enum outcome outcome = follow ? print_coming(&progress) : print_present(&progress, most);
    if (outcome != OUTPUT_CLOSED)
        tell_of_loss(&progress);
    printer_free(progress.printer);
    batch_free(&progress.batch);
    free(progress.printed);
    free(progress.out.data);
    if (follow && (outcome == SHUT_DOWN || outcome == NO_ROWS))
        return tell_of_end(listing->table, outcome == SHUT_DOWN);
    return outcome == FAILED ? EXIT_FAILURE : EXIT_SUCCESS;
}
