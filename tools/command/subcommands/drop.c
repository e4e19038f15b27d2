/* `replayring drop`: frees a table's writers from a named consumer. */
#include "base/command.h"
#include "replayring.h"

#include <stdlib.h>

static int run(const struct arguments *arguments)
{
    rr_table *table = NULL;
    int status = EXIT_SUCCESS;
    if (rr_open(arguments->operands[0], NULL, &table) != RR_OK ||
        rr_drop_consumer(table, arguments->operands[1]) != RR_OK)
        status = fail_in_library();
    rr_close(table);
    return status;
}

const struct command drop_command = {
    .name = "drop",
    .operands = "NAME CONSUMER",
    .summary = "Free a table's writers from a named consumer, for good",
    .run = run,
};
