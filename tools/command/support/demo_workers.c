/* Writes rows that can be verified, and verifies the rows that it samples. */
#include "support/demo_workers.h"

#include "base/process.h"

#include <string.h>
#include <unistd.h>

#define CAPACITY 100000 /* small enough for a container's 64 MiB of /dev/shm */
#define BATCH 256
#define OBS 17
#define ACTION 6

struct values {
    float obs[OBS], action[ACTION], reward;
};

int create_demo_table(int producers, rr_table **table)
{
    static const rr_field fields[] = {
        {.name = "serial", .dtype = RR_UINT64},
        {.name = "obs", .dtype = RR_FLOAT32, .ndim = 1, .shape = {OBS}},
        {.name = "action", .dtype = RR_FLOAT32, .ndim = 1, .shape = {ACTION}},
        {.name = "reward", .dtype = RR_FLOAT32},
    };
    rr_create_opts opts = RR_CREATE_OPTS_INIT;
    opts.writers = (uint32_t)producers;
    return rr_create(fields, COUNT_OF(fields), CAPACITY, &opts, table);
}

static void values_of_serial(uint64_t serial, struct values *values)
{
    /* The base has 23 bits, so that a float holds each sum exactly. It is never 0, so that a row of
     * zeros counts as wrong. */
    float base = (float)(int32_t)(serial * UINT64_C(0x9e3779b97f4a7c15) >> 41) + 1;
    for (int i = 0; i < OBS; i++)
        values->obs[i] = base + (float)i;
    for (int i = 0; i < ACTION; i++)
        values->action[i] = -base - (float)i;
    values->reward = base / 2;
}

static bool same_bytes(const void *a, const void *b, size_t bytes)
{
    return memcmp(a, b, bytes) == 0;
}

int produce(rr_table *table, struct scoreboard *board)
{
    rr_writer *writer = NULL;
    int status = rr_writer_open(table, NULL, &writer);
    uint64_t serial = (uint64_t)getpid() << 40;
    struct values values;
    const rr_buf row[] = {{&serial, sizeof serial},
                          {values.obs, sizeof values.obs},
                          {values.action, sizeof values.action},
                          {&values.reward, sizeof values.reward}};
    for (; status == RR_OK && !board->stop; serial++) {
        values_of_serial(serial, &values);
        status = rr_add(writer, row, COUNT_OF(row), NULL);
    }
    rr_writer_close(writer);
    return status;
}

int consume(rr_table *table, struct scoreboard *board)
{
    uint64_t serials[BATCH];
    float obs[BATCH][OBS], actions[BATCH][ACTION], rewards[BATCH];
    const rr_buf batch[] = {{serials, sizeof serials},
                            {obs, sizeof obs},
                            {actions, sizeof actions},
                            {rewards, sizeof rewards}};
    rr_sampler *sampler = NULL;
    int status = rr_sampler_open(table, NULL, &sampler);
    while (status == RR_OK && !board->stop &&
           (status = rr_sample(sampler, BATCH, batch, COUNT_OF(batch), NULL)) == RR_OK) {
        int right = 0;
        for (int i = 0; i < BATCH; i++) {
            struct values expected;
            values_of_serial(serials[i], &expected);
            right += same_bytes(obs[i], expected.obs, sizeof expected.obs) &&
                     same_bytes(actions[i], expected.action, sizeof expected.action) &&
                     rewards[i] == expected.reward;
        }
        board->verified += right;
        board->wrong += BATCH - right;
    }
    rr_sampler_close(sampler);
    return status;
}
