/* Saving while writers run. */
#include "disk.h"

enum {
    CAPACITY = 600,
    BURST = 415 /* ends late in a stripe, so that the start of that one is overwritten */
};

static rr_writer *writer;
static uint64_t added;

/* The writer adds `burst` rows at some of the times that a save passes this point. */
static const char *burst_point;
static int points_to_pass, bursts_left;
static uint64_t burst;

static double priority_of(uint64_t serial)
{
    return (double)(1 + serial % 3);
}

static void add_more(uint64_t count)
{
    for (uint64_t end = added + count; added < end; added++)
        add_with_priority(writer, added, priority_of(added));
}

static void burst_if_due(const char *point)
{
    if (strncmp(point, burst_point, strlen(burst_point)) == 0 && points_to_pass-- <= 0 &&
        bursts_left-- > 0)
        add_more(burst);
}

static void plan_bursts(const char *point, int pass, int count, uint64_t rows)
{
    burst_point = point;
    points_to_pass = pass;
    bursts_left = count;
    burst = rows;
    rri_crash_hook = burst_if_due;
}

/* With no stall timeout, a save that held a pin would stop this writer for ever. */
static rr_table *full_table(uint64_t capacity)
{
    rri_small_stripes = true;
    rr_table *table = row_table(
        capacity, CREATE(.prioritized = true, .chunk_rows = 2, .stall_timeout_ns = RR_FOREVER));
    writer = new_writer(table, NULL);
    added = 0;
    add_more(capacity);
    return table;
}

/* The checkpoint is an unbroken run of whole rows with their own priorities. Returns its end. */
static uint64_t check_unbroken(const char *path, uint64_t rows)
{
    uint64_t mark = keep_mark();
    rr_table *copy = load(path, NULL);
    uint64_t end = (uint64_t)stat_number(copy, "inserted");
    check_table_holds(copy, end - rows, rows);
    rr_sampler *sampler = new_sampler(copy, SAMPLER(.alpha = 1, .epsilon = 0));
    batch *drawn = sampler_batch(sampler, 64);
    OK(try_sample_weighted(sampler, drawn, 1, RR_NORMALIZE_NONE));
    for (size_t i = 1; i < drawn->count; i++)
        NEAR(drawn->probabilities[i] / drawn->probabilities[0],
             priority_of(serial_at(drawn, i)) / priority_of(serial_at(drawn, 0)));
    release_since(mark);
    return end;
}

TEST(overtaking, at_any_point_the_unbroken_newest_part_is_kept)
{
    const char *path = checkpoint_path("c");
    int overtaken = 0;
    for (int pass = 0; bursts_left <= 0; pass++) {
        check_context("after %d points", pass);
        uint64_t mark = keep_mark();
        rr_table *table = full_table(CAPACITY);
        plan_bursts("save.", pass, 1, BURST);
        rr_checkpoint_result result = save(table, path);
        rri_crash_hook = NULL;
        EQ(result.rows + result.missed, CAPACITY);
        CHECK(result.missed == 0 || result.missed == BURST);
        EQ(stat_number(table, "checkpoint.missed"), result.missed);
        EQ(check_unbroken(path, result.rows), CAPACITY);
        overtaken += result.missed > 0;
        release_since(mark);
    }
    CHECK(overtaken > 10);
}

TEST(overtaking, against_a_faster_writer_a_save_keeps_a_part_and_the_next_the_rest)
{
    const char *path = checkpoint_path("c");
    rr_table *table = full_table(10 * CAPACITY);
    /* Twice the rows that a stripe holds. */
    plan_bursts("save.copied", 6, INT32_MAX, 60);
    rr_checkpoint_result result = save(table, path);
    rri_crash_hook = NULL;
    CHECK(result.rows > CAPACITY);
    EQ(check_unbroken(path, result.rows), 10 * CAPACITY);
    EQ(save(table, path).missed, 0);
    EQ(check_unbroken(path, 10 * CAPACITY), added);
}

TEST(overtaking, a_save_that_is_lapped_starts_again)
{
    const char *path = checkpoint_path("c");
    rr_table *table = full_table(CAPACITY);
    plan_bursts("save.copied", 5, 3, CAPACITY);
    rr_checkpoint_result result = save(table, path);
    EQ(result.rows, CAPACITY);
    EQ(check_unbroken(path, CAPACITY), 4 * CAPACITY);
    check_no_leftovers(path);
}

TEST(overtaking, if_nothing_ever_remains_the_old_checkpoint_stands)
{
    const char *path = checkpoint_path("c");
    rr_table *table = full_table(20);
    save(table, path);
    add_more(20);
    plan_bursts("save.fixed", 0, INT32_MAX, 20);
    FAILS(rr_save(table, path, CHECKPOINT()), RR_BUSY, "overtook", "capacity");
    check_checkpoint_holds(path, 0, 20);
    check_no_leftovers(path);
}

static void write_for_ever(void *table)
{
    writer = new_writer(table, NULL);
    for (;;)
        add_more(1000);
}

TEST(overtaking, another_process_writes_flat_out)
{
    const char *path = checkpoint_path("c");
    for (uint64_t capacity = 2000; capacity <= 200000; capacity *= 10) {
        uint64_t mark = keep_mark();
        rr_table *table = row_table(capacity, CREATE(.prioritized = true));
        pid_t child = child_start(write_for_ever, table);
        EVENTUALLY(rr_size(table) == capacity);
        uint64_t saved_rows = 0;
        for (uint64_t saves = 0; saves < scaled(5);) {
            rr_checkpoint_result result = {.size = sizeof result};
            int status = rr_save(table, path, CHECKPOINT(.result = &result));
            /* Whether a save keeps ahead is up to the scheduler. If not, the last one stands. */
            if (status == RR_OK) {
                EQ(result.rows + result.missed, capacity);
                saved_rows = result.rows;
                saves++;
            } else {
                FAILS(status, RR_BUSY, "overtook");
            }
            if (saves > 0)
                check_unbroken(path, saved_rows);
        }
        child_kill(child);
        EQ(stat_number(table, "revocations"), 0);
        release_since(mark);
    }
}
