/* Vector code gives the same bytes as its portable twin. */
#include "support/harness.h"

#include <stdlib.h>
#include <string.h>

static uint64_t digest(uint64_t sum, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        sum = scramble(sum ^ ((const uint8_t *)data)[i]);
    return sum;
}

static uint8_t pattern(int64_t row, size_t at)
{
    return (uint8_t)(row * 31 + at * 7 + at / 251);
}

/* A field of each size lies between two others, so that a copy that strays shows. */
static void check_field_size(size_t size)
{
    check_context("fields of %zu bytes", size);
    uint64_t mark = keep_mark();
    const rr_field fields[] = {{.name = "row", .dtype = RR_UINT8},
                               {"bytes", RR_UINT8, .ndim = 1, .shape = {(int64_t)size}},
                               {.name = "again", .dtype = RR_UINT8}};
    rr_table *table = new_table(fields, 3, 5, CREATE(.readers = 2));
    rr_writer *writer = new_writer(table, NULL);
    uint8_t *bytes = new_zeroed(size, 1);
    for (uint8_t row = 0; row < 7; row++) {
        for (size_t at = 0; at < size; at++)
            bytes[at] = pattern(row, at);
        OK(rr_add(writer, BUFS(BUF(row), {bytes, size}, BUF(row)), 3, NULL));
    }
    batch *batches[] = {sample(new_sampler(table, NULL), size > 9999 ? 3 : 37),
                        read_rows(new_follower(table, NULL), 5)};
    for (size_t which = 0; which < COUNT(batches); which++) {
        const uint8_t *got = column(batches[which], "bytes");
        for (size_t i = 0; i < batches[which]->count; i++) {
            int64_t row = (int64_t)element(batches[which], "row", i);
            EQ(element(batches[which], "again", i), row);
            for (size_t at = 0; at < size; at++)
                CHECK(got[i * size + at] == pattern(row, at));
        }
    }
    release_since(mark);
}

/* Large frames have a loop of their own, which bypasses the cache for outputs of 8 MiB. */
static void check_stacks(size_t size, size_t count)
{
    check_context("%zu stacks of frames of %zu bytes", count, size);
    uint64_t mark = keep_mark();
    const rr_field fields[] = {{"obs", RR_UINT8, .ndim = 1, .shape = {(int64_t)size}},
                               {.name = "reward", .dtype = RR_FLOAT32}};
    rr_table *table = new_table(fields, 2, 8, CREATE(.episodes = true, .readers = 1));
    rr_writer *writer = new_writer(table, NULL);
    uint8_t *frames = new_zeroed(8, size);
    for (size_t at = 0; at < 8 * size; at++)
        frames[at] = (uint8_t)scramble(at);
    OK(rr_reset(writer, BUFS({frames, size}), 1, NULL));
    for (size_t step = 1; step < 8; step++) {
        float reward = (float)step;
        OK(rr_step(writer, BUFS({frames + step * size, size}, BUF(reward)), 2, false, false, NULL));
    }
    batch *drawn = sample(new_sampler(table, SAMPLER(.stack = 2)), count);
    const uint8_t *stacks = column(drawn, "next_obs");
    for (size_t i = 0; i < count; i++) {
        size_t step = (size_t)element(drawn, "reward", i);
        CHECK(memcmp(stacks + i * 2 * size, frames + (step - 1) * size, 2 * size) == 0);
    }
    release_since(mark);
}

static uint64_t digest_prioritized_draws(uint64_t rows)
{
    rr_table *table = row_table(rows, CREATE(.prioritized = true));
    double *priorities = new_zeroed(rows, sizeof *priorities);
    for (uint64_t i = 0; i < rows; i++)
        priorities[i] = i % 7 == 3 ? 0 : exp((double)(scramble(i) % 2000) / 100 - 10);
    OK(try_extend(new_writer(table, NULL), 0, rows,
                  WRITE(.priorities = priorities, .priority_count = rows)));
    rr_sampler *sampler = new_sampler(table, SAMPLER(.alpha = 0.6, .seeded = true, .seed = 5));
    uint64_t sum = 0;
    for (size_t count = 1; count < 1000; count = count * 2 + 1) {
        batch *drawn = sampler_batch(sampler, count);
        OK(try_sample_weighted(sampler, drawn, 0.4, (rr_normalize)(count / 2 % 3)));
        check_whole(drawn);
        sum = digest(sum, drawn->ids, count * sizeof *drawn->ids);
        sum = digest(sum, drawn->probabilities, count * sizeof *drawn->probabilities);
        sum = digest(sum, drawn->weights, count * sizeof *drawn->weights);
        OK(rr_update_priorities(table, drawn->ids, drawn->probabilities, count, NULL));
    }
    batch *uniform = sample(new_sampler(table, SAMPLER(.seeded = true, .seed = 5)), 333);
    return digest(sum, uniform->ids, 333 * sizeof *uniform->ids);
}

struct run {
    const char *level;
    uint64_t digests[4];
};

static void run_at_level(void *argument)
{
    struct run *run = argument;
    setenv("REPLAYRING_SIMD", run->level, 1);
    for (size_t size = 1; size < 600000; size += size < 140 ? 1 : size / 2 + 1)
        check_field_size(size);
    for (size_t size = 256; size <= 4096; size *= 2)
        check_field_size(size);
    const size_t frames[] = {1023, 1024, 1025, 7056, 65536, 65537};
    for (size_t i = 0; i < COUNT(frames); i++) {
        check_stacks(frames[i], 37);
        check_stacks(frames[i], (4 << 20) / frames[i] + 1);
    }
    const uint64_t rows[] = {1, 17, 1000, 20000};
    for (size_t i = 0; i < COUNT(rows); i++)
        run->digests[i] = digest_prioritized_draws(rows[i]);
}

TEST(simd, every_level_copies_every_size_and_draws_the_same)
{
    const char *levels[] = {"portable", "avx2", ""};
    struct run *runs = shared_memory(COUNT(levels) * sizeof *runs);
    for (size_t i = 0; i < COUNT(levels); i++) {
        check_context("REPLAYRING_SIMD=%s", levels[i]);
        runs[i].level = levels[i];
        child_join(child_start(run_at_level, &runs[i]));
        for (size_t j = 0; j < COUNT(runs->digests); j++)
            EQ(runs[i].digests[j], runs[0].digests[j]);
    }
}
