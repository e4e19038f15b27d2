/* Adding and reading make no allocation and no system call. */
#include "watch.h"

#include "support/changing.h"
#include "support/parcels.h"

#include <stdlib.h>

enum {
    ROUNDS = 500,
    SAMPLERS = 4
};

struct loop {
    rr_table *table;
    rr_writer *writer;
    rr_sampler *samplers[SAMPLERS];
    batch *drawn[SAMPLERS];
    rr_follower *follower;
    batch *read, *newest;
    rr_buf *rows;
    rr_packer *packer;
    rr_unpacker *unpacker;
    rr_updater *updater;
};

static void check_quiet(void (*run)(void *), struct loop *loop)
{
    struct watch watch = {0};
    watch_run(&watch, run, loop);
    EQ(watch.allocations, 0);
    CHECKF(watch.system_calls == 0, "%d system calls, the last of them number %d",
           (int)watch.system_calls, watch.last_call);
}

static void allocate_and_call(void *block)
{
    *(void **)block = malloc(1);
    getppid();
}

TEST(hot_paths, the_watch_sees_an_allocation_and_a_system_call)
{
    struct watch watch = {0};
    void *block = NULL;
    watch_run(&watch, allocate_and_call, &block);
    free(block);
    EQ(watch.allocations, 1);
    EQ(watch.system_calls, 1);
}

static struct loop *new_loop(rr_table *table, const rr_sampler_opts *const *views)
{
    struct loop *loop = new_zeroed(1, sizeof *loop);
    loop->table = table;
    loop->writer = new_writer(table, WRITER(.autoreset = RR_AUTORESET_NEXT_STEP));
    for (size_t i = 0; i < SAMPLERS; i++) {
        loop->samplers[i] = new_sampler(table, views[i]);
        loop->drawn[i] = sampler_batch(loop->samplers[i], i % 2 ? 300 : 3);
    }
    loop->follower = new_follower(table, FOLLOWER(.consumer = "c"));
    loop->read = follower_batch(loop->follower, 64);
    loop->newest = latest_batch(table);
    /* A handle claims a slot on its first call that needs one. */
    OK(try_latest(table, loop->newest, NULL));
    return loop;
}

#define BUSY_TABLE                                                                                 \
    CREATE(.streams = 2, .prioritized = true, .leases = 2, .samples_per_insert = 1,                \
           .error_buffer = 1e9, .consumers = NAMES("c"), .consumer_count = 1)

/* The last sampler has priorities. */
static void read_every_way(struct loop *loop)
{
    for (size_t i = 0; i < SAMPLERS; i++) {
        batch *drawn = loop->drawn[i];
        CHECK(available(loop->samplers[i]) > 0);
        OK(try_sample(loop->samplers[i], drawn, RR_FOREVER));
        OK(try_get(loop->samplers[i], drawn->ids, drawn));
    }
    batch *last = loop->drawn[SAMPLERS - 1];
    OK(try_sample_weighted(loop->samplers[SAMPLERS - 1], last, 0.4, RR_NORMALIZE_TABLE));
    OK(rr_update_priorities(loop->table, last->ids, last->probabilities, last->count, NULL));
    OK(try_read(loop->follower, loop->read, RR_FOREVER));
    OK(try_read(loop->follower, loop->read, 0));
    OK(rr_ack(loop->follower));
    OK(try_latest(loop->table, loop->newest, NULL));
    OK(rr_count(loop->table, &(rr_counters){.size = sizeof(rr_counters)}));
    CHECK(rr_size(loop->table) > 0);
}

static void loop_on_rows(void *argument)
{
    struct loop *loop = argument;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        add_with_priority(loop->writer, round, 2);
        OK(rr_extend(loop->writer, loop->rows, ROW_FIELDS, 8, NULL));
        OK(rr_vector_extend(loop->writer, loop->rows, ROW_FIELDS, 4, NULL));
        OK(rr_reserve(loop->writer, BUFS({0}, {0}), ROW_FIELDS, NULL));
        OK(rr_commit(loop->writer, NULL));
        read_every_way(loop);
    }
}

TEST(hot_paths, rows_need_no_allocation_or_system_call)
{
    const rr_sampler_opts *views[] = {SAMPLER(), SAMPLER(), SAMPLER(.length = 4, .period = 16),
                                      SAMPLER(.alpha = 0.6)};
    struct loop *loop = new_loop(row_table(4000, BUSY_TABLE), views);
    loop->rows = make_rows(0, 8);
    check_quiet(loop_on_rows, loop);
}

static void loop_on_episodes(void *argument)
{
    struct loop *loop = argument;
    float obs[] = {1, 2};
    rr_buf *values = BUFS(BUF(obs), BUF(obs), BUF(obs));
    const bool ends[] = {false, true};
    for (int round = 0; round < ROUNDS; round++) {
        play(loop->writer, 0, 5, TERMINATED);
        OK(try_transition(loop->writer, 7, 8, GOES_ON, NULL));
        OK(rr_vector_reset(loop->writer, values, 1, NULL, NULL));
        OK(rr_vector_step(loop->writer, values, STEP_FIELDS, ends, ends, NULL, 0, NULL));
        OK(rr_vector_transition(loop->writer, values, 1, values, STEP_FIELDS, ends, ends, NULL));
        read_every_way(loop);
    }
}

TEST(hot_paths, episodes_need_no_allocation_or_system_call)
{
    const rr_sampler_opts *views[] = {SAMPLER(), SAMPLER(.stack = 4, .n_step = 3, .gamma = 0.9),
                                      SAMPLER(.length = 5), SAMPLER(.alpha = 0.6, .stack = 2)};
    check_quiet(loop_on_episodes, new_loop(episode_table(4000, BUSY_TABLE), views));
}

static void loop_on_boxes(void *argument)
{
    struct loop *loop = argument;
    for (uint64_t serial = 0; serial < 20 * ROUNDS; serial += 20) {
        CHECK(set_version(loop->updater, add_changing(loop->writer, serial, 20), serial + 19, 1));
        read_every_way(loop);
    }
}

TEST(hot_paths, mutable_fields_need_no_allocation_or_system_call)
{
    const rr_sampler_opts *views[] = {SAMPLER(), SAMPLER(), SAMPLER(.length = 4),
                                      SAMPLER(.alpha = 0.6)};
    struct loop *loop = new_loop(changing_table(4000, BUSY_TABLE), views);
    loop->updater = new_updater(loop->table);
    check_quiet(loop_on_boxes, loop);
}

static void carry_an_episode(struct loop *loop)
{
    rr_buf parcel, receipt;
    play(loop->writer, 0, 5, TERMINATED);
    OK(rr_pack(loop->packer, RR_FOREVER, &parcel));
    OK(rr_unpack(loop->unpacker, parcel, RR_FOREVER, &receipt));
    OK(rr_acknowledge(loop->packer, receipt));
    EQ(rr_packer_unacknowledged(loop->packer), 0);
}

static void loop_on_parcels(void *loop)
{
    for (int round = 0; round < ROUNDS; round++)
        carry_an_episode(loop);
}

TEST(hot_paths, parcels_need_no_allocation_or_system_call_once_one_was_as_large)
{
    rr_table *from = episode_table(100, BUSY_TABLE);
    rr_table *to = episode_table(100, CREATE(.streams = 2, .prioritized = true, .remote = true));
    struct loop loop = {.writer = new_writer(from, NULL),
                        .packer = new_packer(from, PACKER(.consumer = "c"))};
    loop.unpacker = new_unpacker(to, loop.packer, NULL);
    carry_an_episode(&loop);
    check_quiet(loop_on_parcels, &loop);
}
