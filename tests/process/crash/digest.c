/* Victims that write to a table with a digest, and so can leave rows that they have not counted. */
#include "scenario.h"

#include <sys/wait.h>

enum {
    RING_ROWS = 4,
    RUN = 2, /* the rows of one chunk, and so the most that can be left uncounted */
    ERROR_BUFFER = 100,
};

#define BY_PRIORITY SAMPLER(.alpha = 1, .paced = false)

static rr_table *table;
static rr_writer *other;
static rr_sampler *sampler;

static void prepare(void)
{
    table = row_table(2 * (uint64_t)RING_ROWS,
                      CREATE(.writers = 2, .prioritized = true, .chunk_rows = RUN,
                             .samples_per_insert = 1, .error_buffer = ERROR_BUFFER));
    other = new_writer(table, WRITER(.index = 1));
    add_rows(other, 1000, 1);
    sampler = new_sampler(table, BY_PRIORITY);
    sample(sampler, 1);
}

static void lap_the_ring(void)
{
    rr_writer *writer = new_writer(table, WRITER(.index = 0, .paced = false));
    OK(try_extend(writer, 0, 3 * (size_t)RING_ROWS, NULL));
}

static double balance_once_held_back(void)
{
    for (uint64_t serial = 0; try_add(other, serial, WRITE(.timeout_ns = 0)) == RR_OK; serial++)
        CHECK(serial <= ERROR_BUFFER + 1);
    return stat_number(table, "pacing.balance");
}

static void check_others_go_on(bool dead)
{
    (void)dead;
    check_whole(sample(sampler, 50));
    EQ(balance_once_held_back(), ERROR_BUFFER + 1);
}

static void take_over(bool dead)
{
    (void)dead;
    add_rows(new_writer(table, WRITER(.index = 0, .paced = false)), 500, 1);
    check_samplers_agree(table, sampler, BY_PRIORITY);
}

const struct scenario keeping_a_digest = {"keeping a digest", prepare, lap_the_ring,
                                          check_others_go_on, take_over};

static void pause_and_add_a_run(void *unused)
{
    (void)unused;
    rr_writer *writer = new_writer(table, WRITER(.index = 0));
    child_pause();
    OK(try_extend(writer, RING_ROWS, RUN, NULL));
}

/* Fills seat 0, and has a victim replace `RUN` of its rows and die before it has counted them. The
 * others have made a call since it came, so they go by the digest. */
static void leave_uncounted_rows(uint64_t first_rows)
{
    prepare();
    rr_writer *first = new_writer(table, WRITER(.index = 0));
    add_rows(first, 0, first_rows);
    release(first);
    pid_t victim = start_until_point("row.published", pause_and_add_a_run);
    sample(sampler, 1);
    add_rows(other, 1001, 1);
    child_resume(victim);
    CHECK(WIFSTOPPED(child_wait(victim)));
    child_kill(victim);
}

static size_t count_drawn(const batch *drawn, uint64_t first, uint64_t end)
{
    size_t count = 0;
    for (size_t i = 0; i < drawn->count; i++)
        count += serial_at(drawn, i) >= first && serial_at(drawn, i) < end;
    return count;
}

TEST(digest, rows_that_an_uncounted_call_evicted_are_never_drawn)
{
    leave_uncounted_rows(RING_ROWS);
    const batch *drawn = sample(sampler, 200);
    EQ(count_drawn(drawn, 0, RUN), 0);
    CHECK(count_drawn(drawn, RING_ROWS, RING_ROWS + RUN) > 0);
}

TEST(digest, uncounted_rows_are_found_with_no_writer_s_help)
{
    leave_uncounted_rows(0);
    EQ(count_drawn(sample(sampler, 200), RING_ROWS, RING_ROWS + RUN), 0);
    for (int i = 0; i < 64; i++)
        sample(sampler, 1);
    CHECK(count_drawn(sample(sampler, 200), RING_ROWS, RING_ROWS + RUN) > 0);
}

TEST(digest, pacing_is_off_by_no_more_than_the_uncounted_rows)
{
    leave_uncounted_rows(0);
    EQ(balance_once_held_back(), ERROR_BUFFER + 1 + RUN);
}

TEST(digest, a_successor_brings_pacing_up_to_date)
{
    leave_uncounted_rows(0);
    new_writer(table, WRITER(.index = 0));
    EQ(balance_once_held_back(), ERROR_BUFFER + 1);
}
