/* `replayring save`: saves a table as a checkpoint, once or at intervals. */
#include "monitor/snapshot.h"
#include "support/transfer.h"

#include <math.h>
#include <stdlib.h>

#define REMOVAL_CHECK_SECONDS 0.5

static int save_once(rr_table *table, const struct arguments *arguments)
{
    const char *path = arguments->operands[1];
    struct transfer transfer;
    transfer_begin(&transfer, arguments, "saving");
    transfer.opts.full = flag_value(arguments, "full");
    if (transfer_end(&transfer, rr_save(table, path, &transfer.opts)) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    const rr_checkpoint_result *result = &transfer.result;
    struct phrase missed = {""};
    if (result->missed)
        missed = phrase("; writers overtook %s", counted((int64_t)result->missed, "row").text);
    print_line("saved %s to %s: wrote %s%s", counted((int64_t)result->rows, "row").text, path,
               transfer_summary(&transfer).text, missed.text);
    return EXIT_SUCCESS;
}

static bool was_removed(const rr_table *table)
{
    char *text = NULL;
    json_t *stats = rr_stats(table, &text) == RR_OK ? json_loads(text, 0, NULL) : NULL;
    bool removed = true_at(stats, "removed");
    json_decref(stats);
    rr_free(text);
    return removed;
}

/* The table stays open throughout. If it were opened by name each time, a new and empty table of
 * that name would replace the checkpoint. A failed save is reported, and the next one tries again.
 */
static int save_repeatedly(rr_table *table, const struct arguments *arguments, double interval)
{
    for (double due = 0; !interrupted && !was_removed(table);) {
        if (monotonic_seconds() >= due) {
            due = monotonic_seconds() + interval;
            (void)save_once(table, arguments);
        }
        sleep_seconds(fmin(due - monotonic_seconds(), REMOVAL_CHECK_SECONDS));
    }
    interrupted = 0;
    return save_once(table, arguments);
}

static int run(const struct arguments *arguments)
{
    double interval = 0;
    flag_duration(arguments, "every", &interval);
    rr_table *table;
    int status = rr_open(arguments->operands[0], NULL, &table);
    /* Whoever may only read a table can still save it. */
    if (status == RR_SYSTEM)
        status = open_monitor(arguments->operands[0], &table);
    if (status != RR_OK)
        return fail_in_library();
    int exit_status =
        interval > 0 ? save_repeatedly(table, arguments, interval) : save_once(table, arguments);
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
