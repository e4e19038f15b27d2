/* `replayring save`: saves a table as a checkpoint, once or at intervals. */
#include "monitor/snapshot.h"
#include "support/transfer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REMOVAL_CHECK_SECONDS 0.5

static void report(const struct transfer *transfer, const char *path)
{
    const rr_checkpoint_result *result = &transfer->result;
    struct phrase missed = {""};
    if (result->missed)
        missed = phrase("; writers overtook %s", counted((int64_t)result->missed, "row").text);
    print_line("saved %s to %s: wrote %s%s", counted((int64_t)result->rows, "row").text, path,
               transfer_summary(transfer).text, missed.text);
    clearerr(stdout); /* the checkpoint stands, whether or not anybody hears of it */
}

static int save(rr_table *table, const struct arguments *arguments, bool repeats)
{
    const char *path = arguments->operands[1];
    struct transfer transfer;
    transfer_begin(&transfer, arguments, "saving");
    transfer.opts.full = flag_value(arguments, "full");
    /* The first signal lets a timed save finish, so that the last one has little left to write. */
    if (repeats)
        transfer.ends = &interrupted_again;
    int status = rr_save(table, path, &transfer.opts);
    transfer_end(&transfer);
    /* A line that nobody reads must not hold up the next save, or the exit. */
    if (repeats && !takes_output(status == RR_OK ? STDOUT_FILENO : STDERR_FILENO))
        return status == RR_OK ? EXIT_SUCCESS : EXIT_FAILURE;
    if (status != RR_OK)
        return fail_in_library();
    report(&transfer, path);
    return EXIT_SUCCESS;
}

/* Stats would tell too, but reading them from a file that was cut short gives SIGBUS. */
static bool has_lost_its_name(const rr_table *table)
{
    rr_open_opts opts = RR_OPEN_OPTS_INIT;
    opts.monitor = true;
    opts.table_id = rr_table_id(table);
    rr_table *named;
    int status = open_by_word(rr_table_name(table), &opts, &named);
    rr_close(named);
    return status == RR_NOT_FOUND;
}

/* The table stays open throughout. If it were opened by name each time, a new and empty table of
 * that name would replace the checkpoint. A failed save is reported, and the next one tries again.
 */
static int save_repeatedly(rr_table *table, const struct arguments *arguments, double interval)
{
    for (double due = 0; !interrupted && !has_lost_its_name(table);) {
        if (monotonic_seconds() >= due) {
            due = monotonic_seconds() + interval;
            (void)save(table, arguments, true);
        }
        sleep_seconds(fmin(due - monotonic_seconds(), REMOVAL_CHECK_SECONDS));
    }
    return save(table, arguments, true);
}

static int run(const struct arguments *arguments)
{
    double interval = 0;
    flag_duration(arguments, "every", &interval);
    /* Saving goes on when whoever read the output has gone. */
    signal(SIGPIPE, SIG_IGN);
    catch_interrupts();
    rr_table *table;
    int status = open_by_word(arguments->operands[0], NULL, &table);
    /* Whoever may only read a table can still save it. */
    if (status == RR_SYSTEM)
        status = open_monitor(arguments->operands[0], &table);
    if (status != RR_OK)
        return fail_in_library();
    int exit_status =
        interval > 0 ? save_repeatedly(table, arguments, interval) : save(table, arguments, false);
    rr_close(table);
    return exit_status;
}

const struct command save_command = {
    .name = "save",
    .operands = "NAME DIR",
    .summary = "Save a table as a checkpoint, while it is in use",
    .flags = {{"every", "TIME", "save again this often, and a last time when stopped"},
              {"full", NULL, "write every row, also those that the directory has"},
              IO_FLAG},
    .run = run,
};
