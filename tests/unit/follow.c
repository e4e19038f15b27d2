/* Followers that never hold a writer back, and the newest row. */
#include "support/harness.h"

TEST(follow, reads_each_row_once_and_in_order)
{
    rr_table *table = row_table(16, CREATE(.chunk_rows = 4));
    rr_writer *writer = new_writer(table, NULL);
    add_rows(writer, 0, 3);
    rr_follower *oldest = new_follower(table, NULL);
    rr_follower *newest = new_follower(table, FOLLOWER(.start = RR_START_NEWEST));
    EQ(read_rows(newest, 8)->count, 0);
    int64_t last = add_rows(writer, 3, 10);
    EQ(rr_follower_lag(oldest), 13);
    check_serials(read_rows(oldest, 6), 0, 6);
    EQ(rr_follower_lag(oldest), 7);
    batch *rest = read_rows(oldest, 100);
    check_serials(rest, 6, 7);
    EQ(rest->ids[6], last);
    OK(try_read(oldest, rest, MILLISECOND));
    EQ(rest->count, 0);
    check_serials(read_rows(newest, 100), 3, 10);
}

TEST(follow, counts_exactly_what_it_lost)
{
    rr_table *table = row_table(10, CREATE(.chunk_rows = 4));
    rr_writer *writer = new_writer(table, NULL);
    add_rows(writer, 0, 25);
    rr_follower *follower = new_follower(table, NULL);
    uint64_t chance = chance_seed("counts_exactly_what_it_lost");
    batch *rows = follower_batch(follower, 4);
    for (uint64_t added = 25, next = 15, lost = 0; added < 3000;) {
        uint64_t more = chance_below(&chance, chance_below(&chance, 4) ? 3 : 25);
        add_rows(writer, added, more);
        added += more;
        uint64_t missed = added - next > 10 ? added - next - 10 : 0;
        next += missed;
        lost += missed;
        OK(try_read(follower, rows, 0));
        check_serials(rows, next, added - next < 4 ? added - next : 4);
        next += rows->count;
        EQ(rr_follower_lost(follower), lost);
    }
}

TEST(follow, a_busy_ring_does_not_starve_the_others)
{
    rr_table *table = row_table(300, CREATE(.streams = 3));
    rr_writer *writer = new_writer(table, NULL);
    for (uint32_t stream = 0; stream < 3; stream++)
        OK(try_extend(writer, 1000 * stream, 100, WRITE(.stream = stream)));
    rr_follower *follower = new_follower(table, NULL);
    uint64_t taken[3] = {0};
    for (int turn = 0; turn < 30; turn++) {
        batch *rows = read_rows(follower, 1 + turn / 15 * 6);
        for (size_t i = 0; i < rows->count; i++)
            EQ(serial_at(rows, i) % 1000, taken[serial_at(rows, i) / 1000]++);
    }
    for (size_t stream = 0; stream < 3; stream++)
        CHECK(taken[stream] >= 30 && taken[stream] <= 50);
}

TEST(follow, fields_and_writers_narrow_what_is_read)
{
    rr_table *table = row_table(16, CREATE(.writers = 2));
    add_rows(new_writer(table, WRITER(.index = 0)), 0, 2);
    add_rows(new_writer(table, WRITER(.index = 1)), 10, 2);
    batch *rows =
        read_rows(new_follower(table, FOLLOWER(.fields = NAMES("serial"), .field_count = 1,
                                               .writers = &(uint32_t){1}, .writer_count = 1)),
                  8);
    EQ(rows->output_count, 1);
    HOLDS(rows, "serial", 10, 11);
}

TEST(follow, bad_options_and_buffers_lose_no_row)
{
    rr_table *table = row_table(8, NULL);
    add_rows(new_writer(table, NULL), 0, 3);
    rr_follower *follower = NULL;
#define REFUSED(word, ...)                                                                         \
    FAILS(rr_follower_open(table, FOLLOWER(__VA_ARGS__), &follower), RR_INVALID, word)
    REFUSED("start", .start = 5);
    REFUSED("ecko", .fields = NAMES("ecko"), .field_count = 1);
    REFUSED("writer", .writers = &(uint32_t){4}, .writer_count = 1);
    follower = new_follower(table, NULL);
    batch *rows = follower_batch(follower, 4);
    FAILS(rr_read(follower, 5, rows->out, 2, 0, NULL, &rows->count), RR_INVALID, "serial", "40");
    FAILS(rr_read(follower, 4, rows->out, 1, 0, NULL, &rows->count), RR_INVALID, "2");
    FAILS(try_read(follower, rows, -1), RR_INVALID, "timeout");
    OK(rr_read(follower, 4, rows->out, 2, 0, NULL, &rows->count));
    check_serials(rows, 0, 3);
}

TEST(follow, episodes_come_as_transitions_and_losses_as_steps)
{
    rr_table *table = episode_table(8, NULL);
    rr_writer *writer = new_writer(table, NULL);
    rr_follower *follower = new_follower(table, NULL);
    play(writer, 1, 3, TERMINATED);
    play(writer, 10, 10, GOES_ON);
    batch *steps = read_rows(follower, 8);
    HOLDS(steps, "obs", 1, 2);
    HOLDS(steps, "terminated", 0, 1);
    EQ(read_rows(follower, 8)->count, 0);
    OK(try_step(writer, 11, 1, TRUNCATED, NULL));
    HOLDS(read_rows(follower, 8), "obs", 10);

    for (int first = 20; first <= 60; first += 10)
        play(writer, first, first + 2, TRUNCATED);
    HOLDS(read_rows(follower, 8), "next_obs", 42, 51, 52, 61, 62);
    EQ(rr_follower_lost(follower), 5);
}

TEST(follow, starting_at_the_newest_misses_no_step_of_an_open_episode)
{
    rr_table *table = episode_table(8, NULL);
    rr_writer *writer = new_writer(table, NULL);
    play(writer, 1, 3, GOES_ON);
    rr_follower *follower = new_follower(table, FOLLOWER(.start = RR_START_NEWEST));
    OK(try_step(writer, 4, 1, GOES_ON, NULL));
    HOLDS(read_rows(follower, 8), "obs", 3);
    EQ(rr_follower_lost(follower), 0);
}

TEST(latest, gives_the_newest_row_of_the_ring_asked_for)
{
    for (uint32_t leases = 0; leases < 2; leases++) {
        rr_table *table = row_table(8, CREATE(.writers = 2, .streams = 2, .leases = leases));
        rr_writer *writer = new_writer(table, WRITER(.index = 1));
        batch *row = latest_batch(table);
        int64_t ids[9];
        OK(try_extend(writer, 0, 9, WRITE(.stream = 1, .ids = ids)));
        OK(try_latest(table, row, NULL));
        EQ(row->ids[0], -1);
        OK(try_latest(table, row, LATEST(.writer = 1, .stream = 1, .after = ids[7])));
        check_serials(row, 8, 1);
        EQ(row->ids[0], ids[8]);
        OK(try_latest(
            table, row,
            LATEST(.writer = 1, .stream = 1, .after = ids[8], .timeout_ns = MILLISECOND)));
        EQ(row->ids[0], -1);
        EQ(stat_number(table, "leases.held"), 0);

        FAILS(try_latest(table, row, LATEST(.after = ids[0])), RR_INVALID, "after");
        FAILS(try_latest(table, row, LATEST(.writer = 2)), RR_INVALID, "writer", "2");
        FAILS(try_latest(table, row, LATEST(.stream = 2)), RR_INVALID, "stream", "2");
        row->out[1].size--;
        FAILS(try_latest(table, row, NULL), RR_INVALID, "echo");
    }
}

TEST(latest, gives_the_newest_step_of_episodes)
{
    rr_table *table = episode_table(16, NULL);
    rr_writer *writer = new_writer(table, NULL);
    batch *step = latest_batch(table);
    play(writer, 0, 0, GOES_ON);
    OK(try_latest(table, step, NULL));
    EQ(step->count, 0);
    play(writer, 1, 3, TERMINATED);
    play(writer, 10, 10, GOES_ON);
    play(writer, 20, 20, GOES_ON);
    OK(try_latest(table, step, NULL));
    HOLDS(step, "obs", 2);
    HOLDS(step, "next_obs", 3);
    HOLDS(step, "terminated", 1);
}

TEST(follow, first_marks_a_step_after_an_end_a_cut_or_a_loss)
{
    rr_table *table = episode_table(8, NULL);
    rr_writer *writer = new_writer(table, NULL);
    rr_follower *follower =
        new_follower(table, FOLLOWER(.fields = NAMES("obs", "first"), .field_count = 2));
    play(writer, 0, 2, GOES_ON);
    HOLDS(read_rows(follower, 8), "first", 1, 0);
    OK(try_step(writer, 3, 1, GOES_ON, NULL));
    HOLDS(read_rows(follower, 8), "first", 0);
    /* The step that it has read was not truncated then. */
    play(writer, 3, 4, TERMINATED);
    play(writer, 10, 12, GOES_ON);
    HOLDS(read_rows(follower, 8), "first", 1, 1, 0);
    for (int obs = 13; obs < 30; obs++)
        OK(try_step(writer, (float)obs, 1, GOES_ON, NULL));
    HOLDS(read_rows(follower, 2), "first", 1, 0);
}

TEST(follow, first_marks_a_plain_row_of_a_new_writer_in_each_stream)
{
    rr_table *table = row_table(16, CREATE(.streams = 2, .leases = 1));
    rr_follower *follower =
        new_follower(table, FOLLOWER(.fields = NAMES("first"), .field_count = 1));
    for (int tenure = 0; tenure < 2; tenure++) {
        rr_writer *writer = new_writer(table, NULL);
        OK(rr_vector_extend(writer, make_rows(0, 4), ROW_FIELDS, 2, NULL));
        HOLDS(read_rows(follower, 4), "first", 1, 0, 1, 0);
        OK(rr_vector_extend(writer, make_rows(0, 2), ROW_FIELDS, 1, NULL));
        HOLDS(read_rows(follower, 2), "first", 0, 0);
        release(writer);
    }
    rr_lease *lease;
    FAILS(rr_lease_rows(follower, 1, 0, &lease), RR_INVALID, "first");
}

TEST(follow, first_comes_only_by_name_and_gives_way_to_a_field)
{
    size_t count;
    rr_follower_outputs(new_follower(row_table(8, NULL), NULL), &count);
    EQ(count, ROW_FIELDS);
    rr_table *table = new_table(&(rr_field){.name = "first", .dtype = RR_INT32}, 1, 8, NULL);
    OK(rr_add(new_writer(table, NULL), BUFS({&(int32_t){7}, 4}), 1, NULL));
    HOLDS(read_rows(new_follower(table, FOLLOWER(.fields = NAMES("first"), .field_count = 1)), 1),
          "first", 7);
}
