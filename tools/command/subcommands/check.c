/* `replayring check`: verifies a table or a checkpoint. */
#include "display/page.h"
#include "monitor/snapshot.h"
#include "support/transfer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

static void note_fault(void *page, const char *fault)
{
    add_paragraph(page, BAD, "! ", "%s", fault);
}

static bool print_warning(void *page, rr_warning kind, const char *message)
{
    (void)kind;
    add_paragraph(page, BAD, "! ", "%s", message);
    return false;
}

static int check_table(const char *name, bool recovers)
{
    rr_table *table;
    struct page page = page_for_output();
    rr_open_opts opts = RR_OPEN_OPTS_INIT;
    opts.monitor = !recovers;
    opts.recover = recovers;
    rr_set_warning_hook(print_warning, &page);
    int status = open_by_word(name, &opts, &table);
    rr_set_warning_hook(NULL, NULL);
    /* A file that does not open may be no table at all, and nobody should be told to remove it. */
    if (status != RR_OK && as_file(name)) {
        print_page(&page);
        return fail_in_library();
    }
    if (status == RR_OK) {
        status = rr_check(table, note_fault, &page);
        if (status == RR_OK)
            add_line(&page, GOOD, "table \"%s\" is sound", name);
        rr_close(table);
    }
    print_page(&page);
    if (status == RR_CORRUPT)
        return fail("%s. Stop its users, run `replayring rm %s`, then create it again or load a "
                    "checkpoint",
                    rr_last_error(), shell_word(name).text);
    return status == RR_OK ? EXIT_SUCCESS : fail_in_library();
}

static int check_checkpoint(const struct arguments *arguments, const char *path)
{
    struct transfer transfer;
    transfer_begin(&transfer, arguments, "checking");
    int status = rr_check_checkpoint(path, &transfer.opts);
    transfer_end(&transfer);
    if (status != RR_OK)
        return fail_in_library();
    double age = (double)time(NULL) - (double)transfer.result.saved_at / 1e9;
    print_line("checkpoint %s is sound: %s, saved %s ago; read %s", path,
               counted((int64_t)transfer.result.rows, "row").text, in_time(age > 0 ? age : 0).text,
               transfer_summary(&transfer).text);
    return EXIT_SUCCESS;
}

/* An operand with a slash is a table only if it is a file. Any other is a table, unless there is no
 * such table and there is such a directory. */
static bool names_a_directory(const char *operand)
{
    struct stat about;
    bool exists = stat(operand, &about) == 0;
    if (as_file(operand))
        return !exists || S_ISDIR(about.st_mode);
    if (!exists || !S_ISDIR(about.st_mode))
        return false;
    rr_table *table;
    int status = open_monitor(operand, &table);
    rr_close(table);
    return status == RR_NOT_FOUND || status == RR_INVALID;
}

static int run(const struct arguments *arguments)
{
    const char *operand = arguments->operands[0];
    bool recovers = flag_value(arguments, "recover");
    return !recovers && names_a_directory(operand) ? check_checkpoint(arguments, operand)
                                                   : check_table(operand, recovers);
}

const struct command check_command = {
    .name = "check",
    .operands = "NAME_OR_DIR",
    .summary = "Verify a table, also while it is in use, or a checkpoint",
    .flags = {{"recover", NULL, "accept a file that was being written when the host went down"}},
    .run = run,
};
