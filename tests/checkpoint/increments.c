/* Saving again. */
#include "disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

enum {
    CAPACITY = 2000,
    ROW_BYTES = 136,
    TABLE_BYTES = CAPACITY * ROW_BYTES
};

static const char *path;
static rr_writer *writer;

static rr_table *save_a_full_table(const rr_create_opts *opts)
{
    rri_small_stripes = true;
    path = checkpoint_path("c");
    rr_table *table = row_table(CAPACITY, opts);
    writer = new_writer(table, NULL);
    add_rows(writer, 0, CAPACITY);
    CHECK(save(table, path).transferred > TABLE_BYTES);
    return table;
}

TEST(increments, only_new_rows_are_written_and_evicted_ones_are_deleted)
{
    rr_table *table = save_a_full_table(NULL);
    CHECK(save(table, path).transferred < 4096);
    for (uint64_t first = 0; first < 3 * CAPACITY; first += 200) {
        add_rows(writer, CAPACITY + first, 200);
        rr_checkpoint_result result = save(table, path);
        CHECK(result.transferred < 200 * ROW_BYTES + 2 * 4096 + 4096);
        CHECK(result.bytes < TABLE_BYTES * 5 / 4);
        check_checkpoint_holds(path, first + 200, CAPACITY);
        check_no_leftovers(path);
    }
    rr_checkpoint_result result = {.size = sizeof result};
    OK(rr_save(table, path, CHECKPOINT(.full = true, .result = &result)));
    EQ(result.transferred, result.bytes);
    check_no_leftovers(path);
}

TEST(increments, priorities_are_written_each_time)
{
    rr_table *table = save_a_full_table(CREATE(.prioritized = true));
    for (int64_t id = 0; id < 5; id++) {
        OK(rr_update_priorities(table, &id, &(double){1e9 * pow(1e6, (double)id)}, 1, NULL));
        CHECK(save(table, path).transferred < CAPACITY * sizeof(float) + 2 * 4096);
        rr_sampler *sampler = new_sampler(load(path, NULL), SAMPLER(.alpha = 1, .seeded = true));
        EQ(sample(sampler, 1)->ids[0], id);
        check_no_leftovers(path);
    }
}

TEST(increments, two_histories_never_mix)
{
    rr_table *table = save_a_full_table(NULL);
    rr_table *twin = load(path, NULL);
    add_rows(new_writer(twin, NULL), 900000, CAPACITY / 2);
    add_rows(writer, CAPACITY, CAPACITY);
    rr_checkpoint_result result = save(twin, path);
    EQ(result.transferred, result.bytes);
    save(table, path);
    check_checkpoint_holds(path, CAPACITY, CAPACITY);
    check_no_leftovers(path);
}

TEST(increments, a_save_mends_a_segment_that_is_missing_short_or_changed)
{
    rr_table *table = save_a_full_table(NULL);
    for (int harm = 0; harm < 3; harm++) {
        const char *segment = files_in(path)[0];
        rr_buf contents = read_file(segment);
        ((char *)contents.data)[100] ^= 1;
        write_file(segment, contents.data, contents.size - (harm == 1));
        /* The clock of files ticks too seldom to tell that write from the save. */
        struct timespec later = {.tv_sec = time(NULL) + 5};
        EQ(utimensat(AT_FDCWD, segment, (struct timespec[]){later, later}, 0), 0);
        if (harm == 0)
            EQ(unlink(segment), 0);
        FAILS(rr_check_checkpoint(path, CHECKPOINT()), RR_CORRUPT, segment);
        save(table, path);
        check_checkpoint_holds(path, 0, CAPACITY);
        check_no_leftovers(path);
    }
}

TEST(increments, many_small_saves_do_not_pile_up)
{
    rr_table *table = save_a_full_table(NULL);
    for (uint64_t serial = CAPACITY; serial < CAPACITY + 250; serial++) {
        add_rows(writer, serial, 1);
        CHECK(save(table, path).bytes < 3 * TABLE_BYTES);
    }
    check_checkpoint_holds(path, 250, CAPACITY);
}

TEST(increments, more_segments_than_may_be_open_at_once)
{
    rri_small_stripes = true;
    path = checkpoint_path("c");
    rr_table *table = row_table(40 * CAPACITY, CREATE(.streams = 4));
    writer = new_writer(table, NULL);
    for (uint32_t stream = 0; stream < 4; stream++)
        OK(try_extend(writer, 10 * CAPACITY * stream, 10 * CAPACITY, WRITE(.stream = stream)));
    save(table, path);
    CHECK(count_entries(path) > 100);
    check_checkpoint_holds(path, 0, 40 * CAPACITY);
}
