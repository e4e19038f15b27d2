/* Victims that write and read compressed and variable-length values, where memory evicts. */
#include "scenario.h"

#include "base/testing.h"
#include "support/varying.h"

enum {
    FIRST_ROWS = 20,
    LAPS = 150,
    DRAWN = 6
};

static rr_table *table;

static void add_from(uint64_t first, uint64_t count)
{
    rr_writer *writer = new_writer(table, NULL);
    for (uint64_t serial = first; serial < first + count; serial++) {
        OK(try_add_varying(writer, serial, NULL));
        progress->done = serial + 1;
    }
    release(writer);
}

static void prepare(void)
{
    table = new_table(varying_fields, VARYING_FIELDS, 1000,
                      CREATE(.memory = 4096, .block_bytes = 1024));
    add_from(0, FIRST_ROWS);
}

static void add_some(void)
{
    add_from(FIRST_ROWS, 8);
}

static void draw_some(void)
{
    rr_sampler *sampler = new_sampler(table, NULL);
    batch *drawn = with_room(sampler_batch(sampler, DRAWN), 4096);
    OK(try_sample(sampler, drawn, 0));
    check_varying(drawn);
}

static void check_newest_are_whole(bool dead)
{
    (void)dead;
    rr_follower *follower = new_follower(table, NULL);
    batch *rows = with_room(follower_batch(follower, 1000), 1 << 16);
    OK(try_read(follower, rows, 0));
    check_varying(rows);
    EQ(rows->count, rr_size(table));
    uint64_t end = (uint64_t)element(rows, "serial", rows->count - 1) + 1;
    CHECK(end == progress->done || end == progress->done + 1);
    EQ(element(rows, "serial", 0), end - rows->count);
}

static void carry_on(bool dead)
{
    for (int i = 0; i < 10; i++) {
        add_from((uint64_t)stat_number(table, "inserted"), 3);
        check_newest_are_whole(dead);
    }
}

static void lap(bool dead)
{
    (void)dead;
    add_from(FIRST_ROWS, LAPS);
}

const struct scenario writing_heaps = {"writing to a heap", prepare, add_some,
                                       check_newest_are_whole, carry_on};
const struct scenario sampling_heaps = {"sampling a heap", prepare, draw_some, lap,
                                        check_newest_are_whole};

/* Each value takes a block, and a heap keeps three. */
static const rr_field bulky_fields[] = {
    {.name = "obs", .dtype = RR_UINT8, .ndim = 1, .shape = {RR_VARIABLE}},
    {.name = "reward", .dtype = RR_FLOAT32},
};
static uint8_t bulk[900];
static const rr_buf bulky_obs = {bulk, sizeof bulk};
static const float bulky_reward = 1;

/* Leaving a block publishes first, then the value, and then its row. */
static void exit_before_the_row(const char *point)
{
    static int published;
    if (strcmp(point, "row.published") == 0 && ++published == 2)
        _exit(0);
}

static void write_a_bulky_start(rr_writer *writer)
{
    const rr_buf *values = BUFS(BUF(bulky_obs), BUF(bulky_reward));
    if (rr_table_opts(table)->episodes)
        OK(rr_reset(writer, values, 1, WRITE(.timeout_ns = 0)));
    else
        OK(rr_add(writer, values, 2, WRITE(.timeout_ns = 0)));
}

static void die_between_value_and_row(void *unused)
{
    (void)unused;
    rr_writer *writer = new_writer(table, NULL);
    rri_crash_hook = exit_before_the_row;
    write_a_bulky_start(writer);
}

static void empty_the_ring_by_dying(void)
{
    for (int i = 0; i < 5; i++)
        child_join(child_start(die_between_value_and_row, NULL));
    EQ(rr_size(table), 0);
}

static void write_bulky(void)
{
    rr_writer *writer = new_writer(table, NULL);
    write_a_bulky_start(writer);
    if (rr_table_opts(table)->episodes)
        OK(rr_step(writer, BUFS(BUF(bulky_obs), BUF(bulky_reward)), 2, false, false,
                   WRITE(.timeout_ns = 0)));
    release(writer);
}

static size_t count_read(rr_follower *follower)
{
    batch *rows = with_room(follower_batch(follower, 4), 1 << 14);
    OK(try_read(follower, rows, 0));
    OK(rr_ack(follower));
    return rows->count;
}

TEST(heaps, a_consumer_that_has_read_everything_never_holds_a_writer_back)
{
    table = new_table(bulky_fields, 2, 100,
                      CREATE(.memory = 5120, .block_bytes = 1024, .episodes = true,
                             .consumers = NAMES("all"), .consumer_count = 1));
    rr_follower *consumer = new_follower(table, FOLLOWER(.consumer = "all"));
    write_bulky();
    EQ(count_read(consumer), 1);
    empty_the_ring_by_dying();
    write_bulky();
    EQ(count_read(consumer), 1);
    EQ(rr_follower_lost(consumer), 0);
}

TEST(heaps, a_follower_of_an_emptied_ring_counts_lost_steps)
{
    table = new_table(bulky_fields, 2, 100,
                      CREATE(.memory = 5120, .block_bytes = 1024, .episodes = true));
    rr_follower *follower = new_follower(table, NULL);
    write_bulky();
    empty_the_ring_by_dying();
    EQ(count_read(follower), 0);
    write_bulky();
    EQ(count_read(follower), 1);
    EQ(rr_follower_lost(follower), 1);
}

TEST(heaps, an_emptied_ring_gives_no_lease)
{
    table =
        new_table(bulky_fields, 2, 100, CREATE(.memory = 5120, .block_bytes = 1024, .leases = 1));
    rr_follower *follower =
        new_follower(table, FOLLOWER(.fields = NAMES("reward"), .field_count = 1));
    write_bulky();
    empty_the_ring_by_dying();
    rr_lease *lease;
    OK(rr_lease_rows(follower, 4, 0, &lease));
    CHECK(!lease);
    EQ(rr_follower_lost(follower), 1);
}
