/* Memory, which must not grow with use. */
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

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

TEST(memory, a_million_adds_and_samples_take_no_more_memory)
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
