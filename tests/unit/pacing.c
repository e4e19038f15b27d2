/* Pacing by samples per insert. */
#include "support/harness.h"
#include "support/saved.h"

struct paced {
    rr_table *table;
    rr_writer *writer;
    rr_sampler *sampler;
};

static struct paced new_paced(double samples_per_insert, double error_buffer, uint64_t min_size)
{
    rr_table *table = row_table(100, CREATE(.writers = 2, .samples_per_insert = samples_per_insert,
                                            .error_buffer = error_buffer, .min_size = min_size));
    return (struct paced){table, new_writer(table, NULL), new_sampler(table, NULL)};
}

static uint64_t add_until_held_back(rr_writer *writer)
{
    uint64_t added = 0;
    while (try_add(writer, added, WRITE(.timeout_ns = 0)) == RR_OK)
        CHECK(++added < 1000);
    return added;
}

TEST(pacing, a_batch_that_could_never_be_met_is_refused)
{
    struct paced paced = new_paced(1, 5, 1);
    add_rows(paced.writer, 0, 3);
    FAILS(try_sample(paced.sampler, sampler_batch(paced.sampler, 32), RR_FOREVER), RR_INVALID, "32",
          "error_buffer");
    EQ(stat_number(paced.table, "pacing.samples"), 0);
    sample(paced.sampler, 10);
    sample(new_sampler(paced.table, SAMPLER(.paced = false)), 32);
}

TEST(pacing, one_thread_can_always_add_or_sample)
{
    const double ratios[] = {1, 0.01, 8, 500};
    uint64_t chance = chance_seed("one_thread_can_always_add_or_sample");
    for (size_t i = 0; i < COUNT(ratios); i++) {
        struct paced paced = new_paced(ratios[i], 32, 1);
        batch *drawn = sampler_batch(paced.sampler, 32);
        double balance = -ratios[i];
        for (uint64_t turn = 0; turn < 10000; turn++) {
            bool sampled = chance_below(&chance, 2) && try_sample(paced.sampler, drawn, 0) == RR_OK;
            bool added = !sampled && try_add(paced.writer, turn, WRITE(.timeout_ns = 0)) == RR_OK;
            if (!sampled && !added)
                OK(try_sample(paced.sampler, drawn, 0));
            balance += added ? ratios[i] : -32;
            CHECK(balance >= -64.001 && balance <= 32.001 + ratios[i]);
        }
        CHECK(fabs(stat_number(paced.table, "pacing.balance") - balance) < 0.001);
    }
}

TEST(pacing, a_side_waits_only_when_it_is_already_ahead)
{
    struct paced paced = new_paced(2, 6, 10);
    EQ(add_until_held_back(paced.writer), 14);
    FAILS(try_add(paced.writer, 0, WRITE(.timeout_ns = MILLISECOND)), RR_TIMEOUT, "sampler");
    EQ(stat_number(paced.table, "pacing.balance"), 8);
    SAME_TEXT(stat_text(paced.table, "pacing.ahead"), "writers");

    for (int i = 0; i < 15; i++)
        sample(paced.sampler, 1);
    FAILS(try_sample(paced.sampler, sampler_batch(paced.sampler, 1), MILLISECOND), RR_TIMEOUT,
          "writer");
    EQ(stat_number(paced.table, "pacing.balance"), -7);
    SAME_TEXT(stat_text(paced.table, "pacing.ahead"), "samplers");
    add_rows(paced.writer, 0, 1);
    SAME_TEXT(stat_text(paced.table, "pacing.ahead"), "null");
}

TEST(pacing, unpaced_rows_count_and_unpaced_samples_do_not)
{
    struct paced paced = new_paced(1, 4, 1);
    add_rows(new_writer(paced.table, WRITER(.paced = false)), 0, 300);
    rr_sampler *unpaced = new_sampler(paced.table, SAMPLER(.paced = false));
    batch *drawn = sample(unpaced, 1000);
    get(paced.sampler, drawn->ids, 8);
    EQ(stat_number(paced.table, "pacing.balance"), 299);
    EQ(add_until_held_back(paced.writer), 0);
}

TEST(pacing, a_long_extend_stops_where_it_is_held_back)
{
    struct paced paced = new_paced(1, 4, 1);
    size_t written = 0;
    FAILS(try_extend(paced.writer, 0, 50, WRITE(.timeout_ns = 0, .written = &written)), RR_TIMEOUT,
          NULL);
    EQ(written, 6);
    check_table_holds(paced.table, 0, written);
}

TEST(pacing, counts_steps_and_not_resets)
{
    rr_table *table = episode_table(64, CREATE(.samples_per_insert = 1, .error_buffer = 2));
    rr_writer *writer = new_writer(table, NULL);
    for (int episode = 0; episode < 4; episode++)
        play(writer, 0, 1, TERMINATED);
    EQ(stat_number(table, "pacing.balance"), 3);
    FAILS(try_transition(writer, 5, 6, GOES_ON, WRITE(.timeout_ns = 0)), RR_TIMEOUT, NULL);
    sample(new_sampler(table, NULL), 1);
    OK(try_transition(writer, 5, 6, GOES_ON, WRITE(.timeout_ns = 0)));
    EQ(rr_size(table), 5);
}

TEST(pacing, a_sampler_with_nothing_to_draw_does_not_deadlock_the_writer)
{
    struct paced paced = new_paced(1, 2, 1);
    rr_sampler *windows = new_sampler(paced.table, SAMPLER(.length = 20));
    batch *drawn = sampler_batch(windows, 1);
    for (uint64_t serial = 0; try_sample(windows, drawn, 0) == RR_TIMEOUT; serial++)
        OK(try_add(paced.writer, serial, WRITE(.timeout_ns = 0)));
    EQ(drawn->count, 1);
    check_whole(drawn);
}

TEST(pacing, a_wait_for_a_min_size_that_is_out_of_reach_says_so)
{
    rr_table *table = episode_table(8, CREATE(.min_size = 7));
    rr_writer *writer = new_writer(table, NULL);
    for (int episode = 0; episode < 10; episode++)
        play(writer, 0, 1, TERMINATED);
    rr_sampler *sampler = new_sampler(table, NULL);
    FAILS(try_sample(sampler, sampler_batch(sampler, 1), 0), RR_TIMEOUT, "4 of 7",
          "already evicts");
}

/* Leaves a table of episodes below its `min_size` of 90, after it was reached and sampled. */
static rr_table *dip_below_min_size(void)
{
    rr_table *table =
        episode_table(100, CREATE(.min_size = 90, .samples_per_insert = 1, .error_buffer = 16));
    rr_writer *writer = new_writer(table, WRITER(.paced = false));
    play(writer, 0, 95, TERMINATED);
    sample(new_sampler(table, NULL), 1);
    for (int episode = 0; episode < 20; episode++)
        play(writer, 0, 5, TERMINATED);
    CHECK(rr_size(table) < 90);
    release(writer);
    return table;
}

TEST(pacing, a_table_remembers_that_it_reached_min_size_also_across_a_save)
{
    rr_table *table = dip_below_min_size();
    const char *path = checkpoint_path("dipped");
    save(table, path);
    rr_table *others[] = {open_table(rr_table_name(table), NULL), load(path, NULL)};
    for (size_t i = 0; i < COUNT(others); i++) {
        FAILS(try_transition(new_writer(others[i], NULL), 0, 1, GOES_ON, WRITE(.timeout_ns = 0)),
              RR_TIMEOUT, "pacing");
        sample(new_sampler(others[i], NULL), 1);
    }
}

TEST(pacing, a_load_that_raises_min_size_waits_for_it)
{
    const char *path = checkpoint_path("dipped");
    save(dip_below_min_size(), path);
    rr_sampler *sampler = new_sampler(load(path, LOAD(.capacity = 200, .min_size = 150)), NULL);
    FAILS(try_sample(sampler, sampler_batch(sampler, 1), 0), RR_TIMEOUT, "min_size");
}
