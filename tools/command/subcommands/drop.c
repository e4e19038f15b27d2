/* `replayring drop`: frees a table's writers from a named consumer, or a seat from its source. */
#include "base/command.h"
#include "base/tables.h"

#include <stdlib.h>

static int run(const struct arguments *arguments)
{
    bool has_consumer = arguments->count > 1;
    if (has_consumer == (flag_value(arguments, "source") != NULL))
        return fail_usage(arguments->command, "give either a consumer's name or --source SEAT");
    uint64_t seat = 0;
    flag_limit(arguments, "source", &seat);
    if (seat >= RR_MAX_RINGS)
        return fail_usage(arguments->command, "--source must be below %d", RR_MAX_RINGS);
    rr_table *table = NULL;
    int status = open_by_word(arguments->operands[0], NULL, &table);
    if (status == RR_OK)
        status = has_consumer ? rr_drop_consumer(table, arguments->operands[1])
                              : rr_drop_source(table, (uint32_t)seat);
    status = status == RR_OK ? EXIT_SUCCESS : fail_in_library();
    rr_close(table);
    return status;
}

const struct command drop_command = {
    .name = "drop",
    .operands = "NAME [CONSUMER]",
    .summary = "Free a table's writers from a named consumer, for good",
    .flags = {{"source", "SEAT", "free this seat from its source on another host instead"}},
    .run = run,
};
