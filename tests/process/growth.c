/* Costs that must not grow with use, or with the size of a table. */
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>

static uint64_t private_bytes(void)
{
    FILE *status = fopen("/proc/self/status", "re");
    CHECK(status);
    char line[256];
    do
        CHECK(fgets(line, sizeof line, status));
    while (strncmp(line, "RssAnon:", 8) != 0);
    fclose(status);
    return strtoull(line + 8, NULL, 10) * 1024;
}

TEST(growth, a_million_adds_and_samples_take_no_more_memory)
{
    rr_table *table = row_table(10000, CREATE(.prioritized = true));
    rr_writer *writer = new_writer(table, NULL);
    rr_sampler *samplers[] = {new_sampler(table, NULL), new_sampler(table, SAMPLER(.alpha = 1))};
    batch *drawn = sampler_batch(samplers[0], 10);
    struct stat before;
    struct stat after;
    EQ(stat(scratch_only_file(), &before), 0);
    uint64_t start = private_bytes();
    for (uint64_t round = 0; round < 100000; round++) {
        add_rows(writer, 10 * round, 10);
        OK(try_sample(samplers[round % 2], drawn, 0));
    }
    CHECK(private_bytes() < start + 5000000);
    EQ(stat(scratch_only_file(), &after), 0);
    CHECK(after.st_size == before.st_size && after.st_blocks == before.st_blocks);
}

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

TEST(growth, drawing_windows_costs_no_more_in_a_large_table)
{
    uint64_t small = instructions_to_draw_from(10000);
    uint64_t large = instructions_to_draw_from(10000000);
    CHECKF(small > 256 && large < 3 * small, "%zu instructions against %zu", (size_t)large,
           (size_t)small);
}
