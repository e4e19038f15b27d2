/* A follower learns what has become of its table, and a monitor what has become of a follower. */
#include "support/harness.h"
#include "support/warnings.h"

#include <stdio.h>
#include <unistd.h>

static rr_table *replace(const char *name)
{
    return row_table(8, CREATE(.name = name, .if_exists = RR_IF_EXISTS_REPLACE));
}

static bool note_reason(void *reason, const char *now, int64_t waited_ns)
{
    (void)waited_ns;
    (void)snprintf(reason, 512, "%s", now);
    return true;
}

TEST(presence, a_follower_of_a_replaced_table_is_warned_once)
{
    struct warnings *warnings = catch_warnings();
    rr_table *table = replace("imu");
    rr_follower *follower = new_follower(table, NULL);
    add_rows(new_writer(table, NULL), 0, 2);
    EQ(read_all(follower), 2);
    CHECK(!rr_removed(table) && warnings->count == 0);

    CHECK(!rr_removed(replace("imu")));
    CHECK(rr_removed(table));
    EQ(read_all(follower), 0);
    EQ(warnings->count, 1);
    EQ(warnings->kind, RR_WARN_REPLACED);
    OK(try_read(follower, follower_batch(follower, 1), MILLISECOND));
    EQ(warnings->count, 1);
    OK(try_latest(table, latest_batch(table), NULL));
    EQ(warnings->count, 2);

    char reason[512];
    rr_set_wait_hook(note_reason, reason);
    EQ(rr_follower_wait(follower, RR_FOREVER), RR_INTERRUPTED);
    CHECK(strstr(reason, "\"imu\" is another table's now"));
}

TEST(presence, a_table_that_was_only_removed_gives_no_warning_until_its_name_is_taken)
{
    struct warnings *warnings = catch_warnings();
    rr_table *table = replace("imu");
    rr_follower *follower = new_follower(table, NULL);
    batch *row = follower_batch(follower, 1);
    /* As `rm` does, which leaves no hint. */
    EQ(unlink(text("%s/replayring.imu", scratch_dir())), 0);
    OK(try_read(follower, row, MILLISECOND));
    CHECK(rr_removed(table) && warnings->count == 0);
    replace("imu");
    EVENTUALLY(try_read(follower, row, MILLISECOND) == RR_OK && warnings->count == 1);
}

TEST(presence, live_writers_are_counted_in_any_pattern_of_seats)
{
    rr_table *table = row_table(40, CREATE(.writers = 40));
    rr_writer *writers[40] = {0};
    uint64_t chance = chance_seed("live_writers");
    for (int turn = 0, live = 0; turn < 200; turn++) {
        EQ(rr_live_writers(table), live);
        int32_t seat = (int32_t)chance_below(&chance, 40);
        live += writers[seat] ? -1 : 1;
        if (writers[seat])
            release(writers[seat]);
        writers[seat] = writers[seat] ? NULL : new_writer(table, WRITER(.index = seat));
    }
}

static void write_and_pause(void *table)
{
    new_writer(table, NULL);
    child_pause();
}

TEST(presence, a_stopped_writer_is_live_and_a_killed_one_is_not)
{
    rr_table *table = replace("imu");
    rr_table *monitor = open_table("imu", OPEN(.monitor = true));
    pid_t writer = child_start_until_pause(write_and_pause, table);
    EQ(rr_live_writers(monitor), 1);
    child_kill(writer);
    EQ(rr_live_writers(monitor), 0);
}

TEST(presence, latest_with_no_seat_warns_once_of_another_seats_rows)
{
    struct warnings *warnings = catch_warnings();
    rr_table *table = row_table(8, CREATE(.writers = 2));
    batch *row = latest_batch(table);
    add_rows(new_writer(table, NULL), 1, 1);
    OK(try_latest(table, row, NULL));
    add_rows(new_writer(table, NULL), 2, 1);
    OK(try_latest(table, row, LATEST(.writer = 0)));
    EQ(warnings->count, 0);
    OK(try_latest(table, row, LATEST(.writer = RR_SOLE_WRITER)));
    OK(try_latest(table, row, NULL));
    check_serials(row, 1, 1);
    EQ(warnings->count, 1);
    CHECK(strstr(warnings->message, "seat 1") && strstr(warnings->message, "writer(0)"));
}

TEST(presence, stats_show_the_lag_and_the_loss_of_a_follower_that_hangs)
{
    rr_table *table = row_table(80, CREATE(.writers = 4, .streams = 2));
    const uint32_t seats[] = {0, 2, 3};
    rr_follower *some = new_follower(table, FOLLOWER(.writers = seats, .writer_count = 3));
    for (int32_t seat = 0; seat < 4; seat++) {
        rr_writer *writer = new_writer(table, WRITER(.index = seat));
        for (uint32_t stream = 0; stream < 2; stream++)
            OK(try_extend(writer, 0, 15 + (size_t)seat, WRITE(.stream = stream)));
    }
    EQ(stat_number(table, "readers.0.lag"), 2 * (15 + 17 + 18));
    EQ(stat_number(table, "readers.0.lost"), 2 * (5 + 7 + 8));
    EQ(read_all(some), 60);
    EQ(stat_number(table, "readers.0.lag"), 0);
    EQ(stat_number(table, "readers.0.lost"), rr_follower_lost(some));
    EQ(rr_follower_lost(some), 2 * (5 + 7 + 8));

    release(some);
    new_sampler(table, NULL);
    SAME_TEXT(stat_text(table, "readers.0.lag"), "null");
}

TEST(presence, stats_count_the_loss_of_a_follower_of_episodes_in_steps)
{
    rr_table *table = episode_table(10, NULL);
    rr_follower *follower = new_follower(table, NULL);
    rr_writer *writer = new_writer(table, NULL);
    for (int episode = 0; episode < 9; episode++)
        play(writer, 0, 3, TERMINATED);
    double foreseen = stat_number(table, "readers.0.lost");
    EQ(foreseen, 27 - read_all(follower));
    EQ(foreseen, rr_follower_lost(follower));
}

static void read_one(void *follower)
{
    uint64_t serial;
    uint64_t echo[ECHO_WORDS];
    size_t count;
    OK(rr_read(follower, 1, BUFS(BUF(serial), BUF(echo)), 2, 0, NULL, &count));
    EQ(count, 1);
}

TEST(presence, a_read_that_acknowledges_another_threads_rows_warns_once)
{
    struct warnings *warnings = catch_warnings();
    rr_table *table = row_table(8, CREATE(.consumers = NAMES("jobs"), .consumer_count = 1));
    add_rows(new_writer(table, NULL), 0, 8);
    rr_follower *jobs = new_follower(table, FOLLOWER(.consumer = "jobs"));
    read_one(jobs);
    read_one(jobs);
    OK(rr_ack(jobs));
    thread_join(thread_start(read_one, jobs, 0));
    EQ(warnings->count, 0);
    for (int i = 0; i < 2; i++) {
        thread_join(thread_start(read_one, jobs, 0));
        EQ(warnings->count, 1);
    }
    EQ(warnings->kind, RR_WARN_THREADS);
}
