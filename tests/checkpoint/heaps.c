/* Compressed and variable-length values. */
#include "disk.h"

#include "support/varying.h"

enum {
    BLOCK = 1024
};

static rr_writer *writer;
static uint64_t added;

static void add_more(uint64_t count)
{
    for (uint64_t end = added + count; added < end; added++)
        OK(try_add_varying(writer, added, WRITE(.timeout_ns = 0)));
}

static rr_table *varying_table(uint64_t capacity, const rr_create_opts *opts)
{
    rri_small_stripes = true;
    rr_table *table = new_table(varying_fields, VARYING_FIELDS, capacity, opts);
    writer = new_writer(table, NULL);
    added = 0;
    return table;
}

/* It holds whole rows up to `end`. Returns how many. */
static uint64_t check_ends_at(rr_table *table, uint64_t end)
{
    uint64_t mark = keep_mark();
    uint64_t held = rr_size(table);
    rr_follower *follower = new_follower(table, NULL);
    batch *rows = with_room(follower_batch(follower, held + 1), 256 * (held + 1));
    OK(try_read(follower, rows, 0));
    EQ(rows->count, held);
    check_varying(rows);
    for (size_t i = 0; i < held; i++)
        EQ(serial_at(rows, i), end - held + i);
    release_since(mark);
    return held;
}

TEST(heaps, each_save_follows_whichever_budget_evicts)
{
    const char *path = checkpoint_path("c");
    uint64_t state = chance_seed("heaps");
    for (uint64_t capacity = 50; capacity <= 5000; capacity *= 100) {
        rr_table *table = varying_table(
            capacity, CREATE(.memory = 64 * BLOCK, .block_bytes = BLOCK, .prioritized = true));
        for (int round = 0; round < 40; round++) {
            rr_checkpoint_result result = save(table, path);
            CHECK(round == 0 || result.transferred < 40000);
            rr_table *copy = load(path, NULL);
            EQ(check_ends_at(copy, added), rr_size(table));
            release(copy);
            check_no_leftovers(path);
            add_more(chance_below(&state, 60));
        }
    }
}

TEST(heaps, a_loaded_table_takes_more_rows_with_any_memory)
{
    const char *path = checkpoint_path("c");
    rr_table *table = varying_table(5000, CREATE(.memory = 32 * BLOCK, .block_bytes = BLOCK));
    add_more(700);
    uint64_t saved = save(table, path).rows;
    for (uint64_t blocks = 4; blocks <= 256; blocks *= 2) {
        check_context("%zu blocks", (size_t)blocks);
        rr_checkpoint_result result = {.size = sizeof result};
        rr_table *copy;
        OK(rr_load(path, LOAD(.memory = blocks * BLOCK), CHECKPOINT(.result = &result), &copy));
        EQ(check_ends_at(copy, 700), result.rows);
        EQ(result.rows + result.missed, saved);
        CHECK(result.rows > 0 && (blocks < 32) == (result.missed > 0));
        writer = new_writer(copy, NULL);
        for (added = 700; added < 3700; add_more(added < 750 ? 1 : 590))
            check_ends_at(copy, added);
        release(writer);
        rr_close(copy);
    }
    EQ(check_ends_at(load(path, LOAD(.capacity = 10)), 700), 10);
    FAILS(try_load(path, LOAD(.memory = BLOCK)), RR_INVALID, "memory");
}

TEST(heaps, less_memory_may_not_drop_what_a_consumer_needs)
{
    const char *path = checkpoint_path("c");
    rr_table *table =
        varying_table(5000, CREATE(.memory = 64 * BLOCK, .block_bytes = BLOCK,
                                   .consumers = NAMES("server"), .consumer_count = 1));
    add_more(100);
    save(table, path);
    FAILS(try_load(path, LOAD(.name = "t", .memory = 4 * BLOCK)), RR_INVALID, "memory", "server");
    FAILS(rr_open("t", NULL, &(rr_table *){NULL}), RR_NOT_FOUND, "t");
}

static int points_to_pass;
static uint64_t rows_to_add;

static void overtake(const char *point)
{
    if (strncmp(point, "save.", 5) == 0 && points_to_pass-- == 0)
        add_more(rows_to_add);
}

TEST(heaps, a_writer_that_overtakes_at_any_point_leaves_whole_values)
{
    const char *path = checkpoint_path("c");
    bool missed = false;
    for (int pass = 0; points_to_pass <= 0; pass++) {
        uint64_t mark = keep_mark();
        rr_table *table = varying_table(5000, CREATE(.memory = 32 * BLOCK, .block_bytes = BLOCK));
        add_more(500);
        rows_to_add = rr_size(table) * 2 / 3;
        points_to_pass = pass;
        rri_crash_hook = overtake;
        rr_checkpoint_result result = save(table, path);
        rri_crash_hook = NULL;
        EQ(check_ends_at(load(path, NULL), 500), result.rows);
        missed |= result.missed > 0;
        save(table, path);
        EQ(check_ends_at(load(path, NULL), added), rr_size(table));
        release_since(mark);
    }
    CHECK(missed);
}
