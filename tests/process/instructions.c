/* Instructions, counted by stepping a child. That is exact, and takes seconds in a virtual machine.
 */
#include "support/harness.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

static void draw_under_trace(void *table)
{
    rr_sampler *sampler = new_sampler(table, SAMPLER(.length = 4));
    batch *windows = sample(sampler, 256);
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
        return;
    child_pause();
    OK(try_sample(sampler, windows, 0));
}

static uint64_t instructions_to_draw_from(uint64_t rows)
{
    const rr_field field = {.name = "value", .dtype = RR_UINT8};
    rr_table *table = new_table(&field, 1, rows, NULL);
    OK(rr_extend(new_writer(table, NULL), BUFS({new_zeroed(rows, 1), rows}), 1, rows, NULL));
    pid_t child = child_start(draw_under_trace, table);
    uint64_t instructions = 0;
    int status = 0;
    while (WIFSTOPPED(status = child_wait(child))) {
        CHECK(instructions++ == 0 || WSTOPSIG(status) == SIGTRAP);
        EQ(ptrace(PTRACE_SINGLESTEP, child, NULL, NULL), 0);
    }
    EQ(status, 0);
    if (instructions == 0)
        harness_skip("this host refuses ptrace");
    return instructions;
}

TEST(instructions, drawing_windows_costs_no_more_in_a_large_table)
{
    uint64_t small = instructions_to_draw_from(10000);
    uint64_t large = instructions_to_draw_from(10000000);
    CHECKF(small > 256 && large < 3 * small, "%zu instructions against %zu", (size_t)large,
           (size_t)small);
}
