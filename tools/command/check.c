#include "page.h"
#include "snapshot.h"
#include "text.h"

#include <stdlib.h>

static void note_fault(void *page, const char *fault)
{
    add_paragraph(page, BAD, "! ", "%s", fault);
}

static int check_table(const char *name)
{
    rr_table *table;
    struct page page = page_for_output();
    int status = open_monitor(name, &table);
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

static int run(const struct arguments *arguments)
{
    return check_table(arguments->operands[0]);
}

const struct command check_command = {
    .name = "check",
    .operands = "NAME",
    .summary = "Verify a table, also while it is in use",
    .run = run,
};
