/* `replayring rm`: removes tables. */
#include "base/command.h"
#include "base/tables.h"

#include <stdlib.h>

static int run(const struct arguments *arguments)
{
    int status = EXIT_SUCCESS;
    for (int i = 0; i < arguments->count; i++) {
        const char *word = arguments->operands[i];
        int removal = as_file(word) ? rr_remove_file(word) : rr_remove(word);
        if (removal != RR_OK && !(removal == RR_NOT_FOUND && flag_value(arguments, "missing-ok")))
            status = fail_in_library();
    }
    return status;
}

const struct command rm_command = {
    .name = "rm",
    .operands = "NAME...",
    .summary = "Remove tables; processes that have one open carry on",
    .flags = {{"missing-ok", NULL, "pass over a name that no table has"}},
    .run = run,
};
