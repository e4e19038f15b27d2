/* Readers that a writer laps at the worst moment: after they have copied, before they unpin. */
#include "scenario.h"

#include "base/testing.h"

enum {
    CAPACITY = 8
};

static rr_table *table;
static rr_writer *writer;
static uint64_t added;
static uint64_t laps_left;
static int64_t pause_ns;

static void lap_under_the_pin(const char *point)
{
    if (strcmp(point, "pin.held") != 0 || laps_left == 0)
        return;
    laps_left--;
    add_rows(writer, added, 8 * CAPACITY);
    added += 8 * CAPACITY;
    sleep_ns(pause_ns);
}

static void lap_readers(uint64_t times)
{
    table = row_table(CAPACITY, CREATE(.chunk_rows = 2, .leases = 1, .prioritized = true));
    writer = new_writer(table, NULL);
    add_rows(writer, 0, added = CAPACITY);
    laps_left = times;
    rri_crash_hook = lap_under_the_pin;
}

/* Each of these checks that it got rows that are live, if it got any. */

static int check_live(int status, const batch *rows)
{
    CHECK(status != RR_OK || rows->count > 0);
    check_whole(rows);
    for (size_t i = 0; i < rows->count; i++)
        CHECK(serial_at(rows, i) >= added - CAPACITY);
    return status;
}

static int by_sample(void)
{
    rr_sampler *sampler = new_sampler(table, NULL);
    batch *rows = sampler_batch(sampler, 5);
    return check_live(try_sample(sampler, rows, 0), rows);
}

static int by_priority(void)
{
    rr_sampler *sampler = new_sampler(table, SAMPLER(.alpha = 1, .length = 2));
    batch *rows = sampler_batch(sampler, 5);
    return check_live(try_sample(sampler, rows, 0), rows);
}

static int by_read(void)
{
    rr_follower *follower = new_follower(table, NULL);
    batch *rows = follower_batch(follower, 1);
    int status = check_live(try_read(follower, rows, 0), rows);
    EQ(rr_follower_lost(follower), status == RR_OK ? serial_at(rows, 0) : 0);
    return status;
}

static int by_lease(void)
{
    rr_follower *follower = new_follower(table, NULL);
    rr_lease *lease = NULL;
    int status = rr_lease_rows(follower, 2, 0, &lease);
    EQ(stat_number(table, "leases.held"), status == RR_OK);
    if (status == RR_OK) {
        CHECK(check_leased(lease) >= added - CAPACITY);
        EQ(rr_follower_lost(follower), check_leased(lease));
    }
    rr_lease_release(lease);
    return status;
}

static int by_latest(void)
{
    batch *row = latest_batch(table);
    return check_live(try_latest(table, row, NULL), row);
}

static int (*ways[])(void) = {by_sample, by_priority, by_read, by_lease, by_latest};

TEST(overtaken, a_reader_tries_again)
{
    for (size_t way = 0; way < COUNT(ways); way++) {
        for (uint64_t laps = 1; laps < 30; laps *= 3) {
            check_context("way %zu, %d laps", way, (int)laps);
            lap_readers(laps);
            OK(ways[way]());
            EQ(stat_number(table, "revocations"), laps);
        }
    }
}

static void lose_every_race(void *way)
{
    lap_readers(UINT64_MAX);
    pause_ns = 10 * MILLISECOND;
    FAILS((*(int (**)(void))way)(), RR_BUSY, "capacity");
    release_since(0);
}

TEST(overtaken, a_reader_that_never_wins_gives_up_with_advice)
{
    pid_t readers[COUNT(ways)];
    for (size_t way = 0; way < COUNT(ways); way++)
        readers[way] = child_start(lose_every_race, &ways[way]);
    for (size_t way = 0; way < COUNT(ways); way++)
        child_join(readers[way]);
}

TEST(overtaken, get_says_that_the_rows_were_evicted)
{
    lap_readers(1);
    rr_sampler *sampler = new_sampler(table, NULL);
    FAILS(try_get(sampler, held_ids(table, &(size_t){0}), sampler_batch(sampler, CAPACITY)),
          RR_EVICTED, "evicted");
}

/* The other ring of the table stands still, so it is never overtaken. */
TEST(overtaken, a_ring_that_is_lapped_still_gets_its_share_of_the_draws)
{
    for (int weighted = 0; weighted < 2; weighted++) {
        table = row_table(2 * CAPACITY, CREATE(.writers = 2, .chunk_rows = 2, .prioritized = true));
        writer = new_writer(table, WRITER(.index = 0));
        add_rows(writer, 0, added = CAPACITY);
        add_rows(new_writer(table, WRITER(.index = 1)), 0, CAPACITY);
        rr_sampler *sampler = new_sampler(table, SAMPLER(.alpha = weighted ? 1 : RR_UNSET));
        rri_crash_hook = lap_under_the_pin;
        uint64_t counts[2] = {0};
        for (int round = 0; round < 50; round++) {
            laps_left = 1 + round % 3;
            batch *rows = sample(sampler, 64);
            check_whole(rows);
            for (size_t i = 0; i < rows->count; i++)
                counts[rows->ids[i] % 2]++;
        }
        DISTRIBUTED(counts, NULL, 2);
    }
}

TEST(overtaken, a_ring_that_is_lapped_in_every_try_leaves_its_draws_to_the_others)
{
    table = row_table(2 * CAPACITY, CREATE(.writers = 2, .chunk_rows = 2));
    writer = new_writer(table, WRITER(.index = 0));
    add_rows(writer, 0, added = CAPACITY);
    add_rows(new_writer(table, WRITER(.index = 1)), 0, CAPACITY);
    laps_left = UINT64_MAX;
    rri_crash_hook = lap_under_the_pin;
    rr_sampler *sampler = new_sampler(table, NULL);
    batch *rows = sampler_batch(sampler, 16);
    OK(try_sample(sampler, rows, RR_FOREVER));
    for (size_t i = 0; i < rows->count; i++)
        EQ(rows->ids[i] % 2, 1);
}

static bool interrupt(void *context, const char *reason, int64_t waited_ns)
{
    (void)context;
    (void)waited_ns;
    return strstr(reason, "overtake");
}

/* One try in 20 succeeds, so the reader never runs out of tries in a row. */
static void lap_nearly_always(const char *point)
{
    static unsigned tries;
    laps_left = strcmp(point, "pin.held") == 0 && ++tries % 20 != 0;
    lap_under_the_pin(point);
}

static int sample_slowly(int64_t timeout_ns)
{
    rr_sampler *sampler = new_sampler(table, NULL);
    rri_crash_hook = lap_nearly_always;
    pause_ns = 2 * MILLISECOND;
    return try_sample(sampler, sampler_batch(sampler, 100000), timeout_ns);
}

TEST(overtaken, trying_again_heeds_the_timeout_the_hook_and_a_shutdown)
{
    lap_readers(0);
    FAILS(sample_slowly(10 * MILLISECOND), RR_TIMEOUT, "overtake", "capacity");
    rr_set_wait_hook(interrupt, NULL);
    FAILS(sample_slowly(RR_FOREVER), RR_INTERRUPTED, "overtake");
    rr_set_wait_hook(NULL, NULL);
    OK(rr_shutdown(table));
    FAILS(sample_slowly(RR_FOREVER), RR_CLOSED, "shut down");
}
