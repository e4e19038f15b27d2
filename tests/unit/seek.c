/* Moving a follower: by id, from the end, by value, and to a place that was kept. */
#include "support/harness.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

static int seek_serial(rr_follower *follower, uint64_t serial)
{
    return rr_seek_value(follower, "serial", BUF(serial));
}

TEST(seek, by_id_goes_either_way_and_counts_what_was_evicted)
{
    rr_table *table = row_table(20, CREATE(.writers = 2));
    rr_writer *writer = new_writer(table, WRITER(.index = 1));
    int64_t ids[25];
    for (uint64_t i = 0; i < 25; i++)
        ids[i] = add_rows(writer, i, 1);
    rr_follower *follower = new_follower(table, NULL);
    OK(rr_seek(follower, ids[22]));
    check_serials(read_rows(follower, 9), 22, 3);
    OK(rr_seek(follower, ids[17]));
    EQ(stat_number(table, "readers.0.lag"), 8);
    check_serials(read_rows(follower, 2), 17, 2);
    EQ(rr_follower_lost(follower), 0);
    OK(rr_seek(follower, ids[11]));
    EQ(rr_follower_lost(follower), 4);
    check_serials(read_rows(follower, 2), 15, 2);
    EQ(rr_follower_lost(follower), 4);

    FAILS(rr_seek(follower, -1), RR_INVALID, "-1");
    FAILS(rr_seek(follower, 2 * ids[24]), RR_INVALID, "no row");
    check_serials(read_rows(follower, 1), 17, 1);
    rr_follower *other =
        new_follower(table, FOLLOWER(.writers = &(uint32_t){0}, .writer_count = 1));
    FAILS(rr_seek(other, ids[20]), RR_INVALID, "writer 1", "`writers`");
}

TEST(seek, a_named_consumer_cannot_be_moved)
{
    rr_table *table = row_table(8, CREATE(.consumers = NAMES("c"), .consumer_count = 1));
    int64_t id = add_rows(new_writer(table, NULL), 0, 3);
    rr_follower *consumer = new_follower(table, FOLLOWER(.consumer = "c"));
    rr_buf state;
    OK(rr_follower_state(consumer, &state));
    keep(state.data, free);
    FAILS(rr_seek(consumer, id), RR_INVALID, "\"c\"", "no name");
    FAILS(rr_seek_newest(consumer, 1), RR_INVALID, "no name");
    FAILS(seek_serial(consumer, 1), RR_INVALID, "no name");
    FAILS(rr_follower_set_state(consumer, state), RR_INVALID, "no name");
}

TEST(seek, from_the_end_and_by_value_move_every_ring)
{
    rr_table *table = row_table(30, CREATE(.streams = 3));
    rr_writer *writer = new_writer(table, NULL);
    OK(try_extend(writer, 0, 25, WRITE(.stream = 0)));
    OK(try_extend(writer, 20, 2, WRITE(.stream = 1)));
    rr_follower *follower = new_follower(table, NULL);
    const uint64_t newest[][2] = {{0, 0}, {1, 2}, {4, 6}, {11, 12}, {UINT64_MAX, 12}};
    for (size_t i = 0; i < COUNT(newest); i++) {
        OK(rr_seek_newest(follower, newest[i][0]));
        EQ(read_all(follower), newest[i][1]);
    }
    const uint64_t values[][2] = {{0, 12}, {21, 5}, {22, 3}, {24, 1}, {25, 0}, {UINT64_MAX, 0}};
    for (size_t i = 0; i < COUNT(values); i++) {
        OK(seek_serial(follower, values[i][0]));
        EQ(read_all(follower), values[i][1]);
    }
    EQ(rr_follower_lost(follower), 0);
}

/* Observations rise through episodes of any length, some with no step at all. What a seek leaves to
 * read must be the right end of all that a new follower reads. */
TEST(seek, in_episodes_agrees_with_reading_everything)
{
    uint64_t chance = chance_seed("in_episodes_agrees_with_reading_everything");
    rr_table *table = episode_table(40, CREATE(.chunk_rows = 4));
    rr_writer *writer = new_writer(table, NULL);
    rr_follower *follower = new_follower(table, NULL);
    for (int obs = 0; obs < 600;) {
        uint64_t mark = keep_mark();
        int steps = chance_below(&chance, 2) ? 0 : (int)chance_below(&chance, 9);
        play(writer, obs, obs + steps, GOES_ON);
        obs += steps + (int)chance_below(&chance, 2);
        batch *all = read_rows(new_follower(table, NULL), 40);

        uint64_t newest = chance_below(&chance, 45);
        OK(rr_seek_newest(follower, newest));
        EQ(read_all(follower), newest < all->count ? newest : all->count);

        float at_least = (float)obs + 1 - (float)chance_below(&chance, 80) / 2;
        size_t before = 0;
        while (before < all->count && element(all, "obs", before) < at_least)
            before++;
        OK(rr_seek_value(follower, "obs", BUF(at_least)));
        EQ(read_all(follower), all->count - before);
        if (before < all->count) {
            OK(rr_seek(follower, all->ids[before]));
            EQ(read_all(follower), all->count - before);
        }
        EQ(rr_follower_lost(follower), 0);
        release_since(mark);
    }
}

/* `values` rise. A seek to each must leave the rows from the first that equals it. */
static void check_order(rr_dtype dtype, const void *values, size_t count, size_t equal_to_last)
{
    check_context("%s", rr_dtype_name(dtype));
    size_t size = rr_dtype_size(dtype);
    rr_table *table = new_table(&(rr_field){.name = "t", .dtype = dtype}, 1, count, NULL);
    OK(rr_extend(new_writer(table, NULL), &(rr_buf){(void *)values, count * size}, 1, count, NULL));
    rr_follower *follower = new_follower(table, NULL);
    for (size_t i = 0; i < count; i++) {
        OK(rr_seek_value(follower, "t", (rr_buf){(char *)values + i * size, size}));
        EQ(rr_follower_lag(follower), count - i + (i == equal_to_last));
    }
}

TEST(seek, by_value_orders_every_dtype_exactly)
{
    check_order(RR_BOOL, (bool[]){false, true}, 2, 9);
    check_order(RR_INT8, (int8_t[]){-128, -1, 0, 127}, 4, 9);
    check_order(RR_UINT8, (uint8_t[]){0, 127, 128, 255}, 4, 9);
    check_order(RR_INT16, (int16_t[]){-300, -1, 5, 5}, 4, 3);
    check_order(RR_INT32, (int32_t[]){INT32_MIN, 0, INT32_MAX}, 3, 9);
    check_order(RR_INT64, (int64_t[]){INT64_MIN, -1, INT64_MAX - 1, INT64_MAX}, 4, 9);
    check_order(RR_UINT64, (uint64_t[]){0, INT64_MAX, UINT64_MAX - 1, UINT64_MAX}, 4, 9);
    check_order(RR_FLOAT16, (uint16_t[]){0xfc00, 0xbc00, 0x8000, 0, 0x3c00, 0x7c00}, 6, 3);
    check_order(RR_BFLOAT16, (uint16_t[]){0xff80, 0xbf80, 0x8000, 0, 0x7d00, 0x7f80}, 6, 3);
    check_order(RR_FLOAT32, (float[]){-INFINITY, -2, -1, -0.0F, 0, 0.7F, INFINITY}, 7, 4);
    check_order(RR_FLOAT64, (double[]){-INFINITY, -1, -0.0, 0, 5e-324, INFINITY}, 6, 3);
}

TEST(seek, by_value_refuses_what_it_cannot_search_and_stays_put)
{
    rr_table *table = row_table(200, CREATE(.streams = 2));
    rr_writer *writer = new_writer(table, NULL);
    OK(try_extend(writer, 0, 50, WRITE(.stream = 0)));
    OK(try_extend(writer, 1000, 50, WRITE(.stream = 1)));
    OK(try_extend(writer, 0, 3, WRITE(.stream = 1)));
    rr_follower *follower = new_follower(table, NULL);
    uint64_t wide = 1;
    uint32_t narrow = 1;
    FAILS(seek_serial(follower, 1020), RR_INVALID, "\"serial\" decreases", "stream 1");
    FAILS(rr_seek_value(follower, "time", BUF(wide)), RR_INVALID, "no field \"time\"");
    FAILS(rr_seek_value(follower, "echo", BUF(wide)), RR_INVALID, "uint64[15]", "scalar");
    FAILS(rr_seek_value(follower, "serial", BUF(narrow)), RR_INVALID, "8 bytes, not 4");
    FAILS(rr_seek_value(follower, NULL, BUF(wide)), RR_INVALID, NULL);
    EQ(read_all(follower), 103);

    float times[] = {1, NAN, 3};
    table = new_table(&(rr_field){.name = "t", .dtype = RR_FLOAT32}, 1, 3, NULL);
    OK(rr_extend(new_writer(table, NULL), &BUF(times), 1, 3, NULL));
    follower = new_follower(table, NULL);
    FAILS(rr_seek_value(follower, "t", BUF(times[1])), RR_INVALID, "`at_least` is NaN");
    FAILS(rr_seek_value(follower, "t", BUF(times[2])), RR_INVALID, "has a NaN");
}

static rr_buf state_of(const rr_follower *follower)
{
    rr_buf state;
    OK(rr_follower_state(follower, &state));
    keep(state.data, free);
    return state;
}

TEST(state, resumes_in_another_follower_and_counts_the_loss_since)
{
    rr_table *table = episode_table(12, CREATE(.name = "steps"));
    rr_writer *writer = new_writer(table, NULL);
    const rr_follower_opts *opts = FOLLOWER(.fields = NAMES("obs", "first"), .field_count = 2);
    rr_follower *earlier = new_follower(table, opts);
    play(writer, 0, 5, TERMINATED);
    HOLDS(read_rows(earlier, 2), "obs", 0, 1);
    rr_buf state = state_of(earlier);

    rr_follower *later = new_follower(open_table("steps", OPEN(.monitor = true)), opts);
    OK(rr_follower_set_state(later, state));
    batch *next = read_rows(later, 1);
    HOLDS(next, "obs", 2);
    HOLDS(next, "first", 0);
    for (int episode = 0; episode < 4; episode++)
        play(writer, 0, 5, TERMINATED);
    OK(rr_follower_set_state(later, state));
    size_t steps = read_all(later);
    EQ(steps + rr_follower_lost(later), 23);
}

TEST(state, of_anything_else_is_refused)
{
    rr_table *table = row_table(16, CREATE(.writers = 2));
    add_rows(new_writer(table, NULL), 0, 4);
    rr_follower *follower = new_follower(table, NULL);
    rr_follower *of_seat[2];
    for (uint32_t seat = 0; seat < 2; seat++)
        of_seat[seat] = new_follower(table, FOLLOWER(.writers = &seat, .writer_count = 1));
    FAILS(rr_follower_set_state(follower, state_of(of_seat[0])), RR_INVALID, "`writers`");
    FAILS(rr_follower_set_state(of_seat[1], state_of(of_seat[0])), RR_INVALID, "`writers`");
    FAILS(rr_follower_set_state(follower, (rr_buf){0}), RR_INVALID, "not a follower's state");

    rr_buf state = state_of(follower);
    for (size_t i = 0; i < state.size; i++) {
        FAILS(rr_follower_set_state(follower, (rr_buf){state.data, i}), RR_INVALID, "state");
        ((char *)state.data)[i] ^= 1;
        FAILS(rr_follower_set_state(follower, state), RR_INVALID, "state");
        ((char *)state.data)[i] ^= 1;
    }

    const char *path = text("%s/saved", scratch_dir());
    OK(rr_save(table, path, NULL));
    rr_table *loaded;
    OK(rr_load(path, NULL, NULL, &loaded));
    FAILS(rr_follower_set_state(new_follower(loaded, NULL), state), RR_INVALID, "loaded");
    rr_close(loaded);
}

struct lapper {
    rr_writer *writer;
    _Atomic bool stop;
};

static void lap(void *argument)
{
    struct lapper *lapper = argument;
    for (uint64_t serial = 1; !lapper->stop; serial++)
        OK(try_add(lapper->writer, serial, NULL));
}

/* A row's serial is its id here, so each seek has one right answer. The writer sees none of a
 * monitor's pins, so every row that it overwrites must be caught after the copy. */
TEST(seek, stays_right_for_a_monitor_while_the_writer_laps_the_ring)
{
    rr_table *table = row_table(4096, CREATE(.name = "lapped", .chunk_rows = 4));
    struct lapper lapper = {.writer = new_writer(table, NULL)};
    add_rows(lapper.writer, 0, 1);
    rr_table *monitor = open_table("lapped", OPEN(.monitor = true));
    rr_follower *follower = new_follower(monitor, NULL);
    batch *rows = follower_batch(follower, 8);
    batch *newest = latest_batch(monitor);
    uint64_t chance = chance_seed("while_the_writer_laps_the_ring");
    thread *writer = thread_start(lap, &lapper, 0);
    for (int turn = 0; turn < 20000; turn++) {
        OK(try_latest(monitor, newest, NULL));
        check_whole(newest);
        uint64_t wanted = chance_below(&chance, 5000);
        wanted = serial_at(newest, 0) > wanted ? serial_at(newest, 0) - wanted : 0;
        uint64_t lost = rr_follower_lost(follower);
        OK(turn % 2 ? rr_seek(follower, (int64_t)wanted) : seek_serial(follower, wanted));
        OK(try_read(follower, rows, 0));
        CHECK(rows->count > 0 && serial_at(rows, 0) >= wanted);
        check_whole(rows);
        uint64_t last = serial_at(rows, rows->count - 1);
        EQ(rows->ids[rows->count - 1], last);
        if (turn % 2)
            EQ(rr_follower_lost(follower) - lost + rows->count, last + 1 - wanted);
        rr_counters counters = {.size = sizeof counters};
        OK(rr_count(monitor, &counters));
        CHECK(serial_at(rows, 0) == wanted || counters.evicted > wanted);
    }
    lapper.stop = true;
    thread_join(writer);
    EQ(stat_number(table, "readers"), 0);
}
