/* `replayring gc`: removes the unnamed tables that nobody uses. */
#include "base/command.h"
#include "replayring.h"

#include <stdio.h>
#include <stdlib.h>

static int run(const struct arguments *arguments)
{
    (void)arguments;
    size_t removed;
    if (rr_gc(&removed) != RR_OK)
        return fail_in_library();
    printf("removed %s\n", counted((int64_t)removed, "table").text);
    return EXIT_SUCCESS;
}

const struct command gc_command = {
    .name = "gc",
    .operands = "",
    .summary = "Remove the unnamed tables that nobody uses",
    .run = run,
};
