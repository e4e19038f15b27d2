/* Victims that write and read compressed and variable-length values, where memory evicts. */
#include "scenario.h"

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
