/* Whole episodes, the places of their steps, and clearing, as C has them. Python's tests hold the
 * same calls to a model of lists. */
#include "support/harness.h"

static int add_three_steps(rr_writer *writer, size_t observations, const rr_write_opts *opts)
{
    float obs[] = {10, 11, 12, 13};
    int32_t actions[3] = {0};
    float rewards[] = {1, 2, 4};
    return rr_add_episode(writer,
                          BUFS({obs, observations * sizeof *obs}, BUF(actions), BUF(rewards)),
                          STEP_FIELDS, 3, false, opts);
}

TEST(steps, a_whole_episode_is_listed_and_read_back)
{
    rr_table *table = episode_table(16, NULL);
    rr_writer *writer = new_writer(table, NULL);
    int64_t ids[3];
    FAILS(add_three_steps(writer, 3, NULL), RR_INVALID, "obs");
    OK(add_three_steps(writer, 4, WRITE(.ids = ids)));
    play(writer, 20, 21, GOES_ON);

    rr_episode_summary *episodes;
    double *rewards;
    size_t count;
    OK(rr_list_episodes(table, &episodes, &rewards, &count));
    keep(episodes, rr_free), keep(rewards, rr_free);
    CHECK(count == 2 && rewards[0] == 7 && rewards[1] == 1);
    CHECK(episodes[0].id == ids[0] && episodes[0].steps == 3);
    CHECK(episodes[0].whole && episodes[0].truncated && !episodes[0].terminated);
    CHECK(!episodes[1].whole && !episodes[1].truncated);

    int64_t *steps;
    OK(rr_episode(table, ids[1], &steps, &count));
    keep(steps, rr_free);
    HOLDS(get(new_sampler(table, NULL), steps, count), "next_obs", 11, 12, 13);
}

TEST(steps, eviction_shortens_what_lies_before_a_step)
{
    rr_table *table = episode_table(5, NULL);
    rr_writer *writer = new_writer(table, NULL);
    int64_t ids[3];
    OK(add_three_steps(writer, 4, WRITE(.ids = ids)));
    play(writer, 20, 21, GOES_ON);

    rr_location where[3];
    OK(rr_locate(table, ids, 3, where));
    CHECK(!where[0].found && where[0].step == -1);
    CHECK(where[1].found && where[1].ended && where[1].step == 1);
    CHECK(where[1].before == 0 && where[1].after == 1);
    int64_t shifted[4];
    OK(rr_shift(table, (int64_t[]){ids[1], ids[1], ids[1], -1}, (int64_t[]){-1, 1, 3, 0}, 4,
                shifted));
    CHECK(shifted[0] == -1 && shifted[1] == ids[2] && shifted[2] == -1 && shifted[3] == -1);
    FAILS(rr_episode(table, ids[0], &(int64_t *){NULL}, &(size_t){0}), RR_EVICTED, NULL);
}

TEST(steps, plain_rows_have_no_episodes)
{
    rr_table *table = row_table(4, NULL);
    int64_t id = add_rows(new_writer(table, NULL), 0, 2);
    FAILS(rr_locate(table, &id, 1, &(rr_location){0}), RR_INVALID, "episodes");
    FAILS(rr_list_episodes(table, &(rr_episode_summary *){NULL}, &(double *){NULL}, &(size_t){0}),
          RR_INVALID, "episodes");
}

TEST(steps, clearing_waits_for_no_reader_but_spares_a_consumer_s_rows)
{
    rr_table *table =
        row_table(8, CREATE(.prioritized = true, .consumers = NAMES("log"), .consumer_count = 1));
    rr_writer *writer = new_writer(table, NULL);
    int64_t id = add_with_priority(writer, 0, 3);
    FAILS(rr_clear(writer), RR_BUSY, "log");
    double priority;
    OK(rr_priorities(table, &id, 1, &priority));
    EQ(priority, 3);

    rr_follower *consumer = new_follower(table, FOLLOWER(.consumer = "log"));
    EQ(read_all(consumer), 1);
    OK(rr_clear(writer));
    OK(rr_priorities(table, &id, 1, &priority));
    CHECK(isnan(priority) && rr_size(table) == 0);
    CHECK(add_rows(writer, 1, 2) > id);
    check_table_holds(table, 1, 2);
    OK(rr_check(table, NULL, NULL));
}
