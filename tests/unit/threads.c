/* Threads that share one table handle. */
#include "support/harness.h"

struct reader {
    rr_table *table;
    rr_sampler *sampler;
    rr_follower *follower;
    batch *rows;
    atomic_bool *done;
    uint64_t count;
};

static void keep_sampling(void *argument)
{
    struct reader *reader = argument;
    do {
        OK(try_sample(reader->sampler, reader->rows, PATIENCE));
        check_whole(reader->rows);
    } while (!*reader->done);
}

static void keep_following(void *argument)
{
    struct reader *reader = argument;
    for (bool last = false; !last || reader->rows->count > 0;) {
        last = *reader->done;
        OK(try_read(reader->follower, reader->rows, MILLISECOND));
        check_whole(reader->rows);
        reader->count += reader->rows->count;
        if (reader->rows->count > 0)
            EQ(serial_at(reader->rows, reader->rows->count - 1) + 1,
               reader->count + rr_follower_lost(reader->follower));
    }
}

TEST(threads, no_row_is_torn_on_a_tiny_ring)
{
    rr_table *table = row_table(16, NULL);
    atomic_bool done = false;
    struct reader readers[4];
    thread *threads[4];
    for (size_t i = 0; i < 4; i++) {
        rr_sampler *sampler = new_sampler(table, SAMPLER(.length = i == 1 ? 3 : 0));
        readers[i] = (struct reader){
            table, sampler, new_follower(table, NULL), sampler_batch(sampler, 8), &done, 0};
        threads[i] = thread_start(i < 3 ? keep_sampling : keep_following, &readers[i], 0);
    }
    add_rows(new_writer(table, NULL), 0, scaled(1000000));
    done = true;
    for (size_t i = 0; i < 4; i++)
        thread_join(threads[i]);
    EQ(readers[3].count + rr_follower_lost(readers[3].follower), scaled(1000000));
}

static void keep_calling_the_table(void *argument)
{
    struct reader *reader = argument;
    batch *row = reader->rows;
    do {
        OK(try_latest(reader->table, row, LATEST(.timeout_ns = PATIENCE)));
        check_whole(row);
        CHECK(row->count == 1 && serial_at(row, 0) >= reader->count);
        reader->count = serial_at(row, 0);
        OK(rr_update_priorities(reader->table, row->ids, &(double){2}, 1, NULL));
        CHECK(rr_size(reader->table) <= 16);
        rr_close(rr_retain(reader->table));
    } while (!*reader->done);
}

TEST(threads, calls_on_one_table_handle_do_not_disturb_each_other)
{
    rr_table *table = row_table(16, CREATE(.prioritized = true, .leases = 3));
    atomic_bool done = false;
    struct reader readers[3];
    thread *threads[3];
    for (size_t i = 0; i < 3; i++) {
        readers[i] = (struct reader){.table = table, .rows = latest_batch(table), .done = &done};
        threads[i] = thread_start(keep_calling_the_table, &readers[i], 0);
    }
    rr_writer *writer = new_writer(table, NULL);
    rr_sampler *sampler = new_sampler(table, SAMPLER(.alpha = 1));
    batch *drawn = sampler_batch(sampler, 4);
    for (uint64_t serial = 0; serial < scaled(100000); serial += 5) {
        add_rows(writer, serial, 5);
        OK(try_sample(sampler, drawn, 0));
        check_whole(drawn);
    }
    done = true;
    for (size_t i = 0; i < 3; i++)
        thread_join(threads[i]);
    check_samplers_agree(table, sampler, SAMPLER(.alpha = 1));
}

static void fail_otherwise(void *unused)
{
    (void)unused;
    FAILS(rr_remove("second"), RR_NOT_FOUND, "second");
}

TEST(threads, each_has_its_own_last_error)
{
    EQ(rr_remove("first"), RR_NOT_FOUND);
    thread_join(thread_start(fail_otherwise, NULL, 0));
    CHECK(strstr(rr_last_error(), "first"));
}

static void keep_drawing_steps(void *argument)
{
    struct reader *reader = argument;
    do {
        CHECK(rr_size(reader->table) <= 6);
        int64_t *ids = NULL;
        size_t count = 0;
        OK(rr_ids(reader->table, &ids, &count));
        /* Every third row is a reset's, which has no id. */
        for (size_t i = 0; i < count; i++)
            CHECK((ids[i] - (int64_t)reader->count) % 3 != 2);
        rr_free(ids);
        OK(try_sample(reader->sampler, reader->rows, PATIENCE));
        for (size_t i = 0; i < reader->rows->count; i++) {
            double next = element(reader->rows, "next_obs", 2 * i + 1);
            EQ(next, element(reader->rows, "obs", 2 * i + 1) + 1);
            EQ(element(reader->rows, "next_obs", 2 * i), next - 1);
            EQ(element(reader->rows, "terminated", i), (int)next % 10 == 2);
        }
    } while (!*reader->done);
}

TEST(threads, steps_stay_right_while_a_writer_laps)
{
    rr_table *table = episode_table(7, NULL);
    rr_writer *writer = new_writer(table, NULL);
    for (int episode = 0; episode < 3; episode++)
        play(writer, 0, 2, TERMINATED);
    atomic_bool done = false;
    rr_sampler *sampler = new_sampler(table, SAMPLER(.stack = 2));
    struct reader reader = {table, sampler, NULL, sampler_batch(sampler, 2), &done, 0};
    reader.count = (uint64_t)held_ids(table, &(size_t){0})[0];
    thread *watcher = thread_start(keep_drawing_steps, &reader, 0);
    for (uint64_t episode = 0; episode < scaled(300000); episode++)
        play(writer, (int)(episode % 100000) * 10, (int)(episode % 100000) * 10 + 2, TERMINATED);
    done = true;
    thread_join(watcher);
    EQ(rr_size(table), 4);
}
