/* Checkpoints that earlier releases wrote, in format1/ and its like. They never change, and every
 * release must load them. With $RR_TEST_RECORD set, those of a new format are recorded. */
#include "disk.h"

#include "support/varying.h"

#include <stdlib.h>

static const char *fixture(int format, const char *name)
{
    return text("%s/format%d/%s", FIXTURES, format, name);
}

/* The checkpoint that each case saves along the way, which is its fixture if that is missing. */
static const char *record_path(const char *name)
{
    const char *path = fixture(RR_CHECKPOINT_FORMAT, name);
    rri_small_stripes = true;
    return getenv("RR_TEST_RECORD") && access(path, F_OK) < 0 ? path : checkpoint_path(name);
}

static void check_each_format(const char *name, const char *fresh, void (*check)(rr_table *))
{
    check(load(fresh, NULL));
    for (int format = 1; format <= RR_CHECKPOINT_FORMAT; format++) {
        check_context("format %d", format);
        OK(rr_check_checkpoint(fixture(format, name), CHECKPOINT()));
        check(load(fixture(format, name), NULL));
    }
}

static void check_rows(rr_table *table)
{
    double priorities[40];
    for (size_t i = 0; i < COUNT(priorities); i++)
        priorities[i] = (double)(1 + (20 + i) % 4);
    size_t count;
    const int64_t *ids = held_ids(table, &count);
    check_table_holds(table, 20, 40);
    EQ(ids[0], 20 << 1 | 1);
    check_draws(new_sampler(table, SAMPLER(.alpha = 1, .epsilon = 0, .paced = false)), ids,
                priorities, count);
    check_serials(read_rows(new_follower(table, FOLLOWER(.consumer = "server")), 40), 30, 30);
    EQ(stat_number(table, "consumers.1.dropped"), true);
    EQ(stat_number(table, "pacing.balance"), (60 - 3) * 2 - 7);
    EQ(stat_number(table, "priorities.max"), 4);
    EQ(stat_number(table, "writers.0.capacity"), 5);
    NEAR(stat_number(table, "stall_timeout"), 0.25);
}

TEST(formats, rows_with_priorities_pacing_and_consumers)
{
    const char *path = record_path("rows");
    rr_table *table =
        row_table(0, CREATE(.writers = 2, .capacities = (uint64_t[]){5, 40}, .prioritized = true,
                            .min_size = 3, .samples_per_insert = 2, .error_buffer = 1000,
                            .stall_timeout_ns = RR_SECOND / 4, .consumers = NAMES("server", "gone"),
                            .consumer_count = 2));
    OK(rr_drop_consumer(table, "gone"));
    rr_writer *writer = new_writer(table, WRITER(.index = 1));
    rr_follower *server = new_follower(table, FOLLOWER(.consumer = "server"));
    for (uint64_t serial = 0; serial < 60; serial++) {
        add_with_priority(writer, serial, (double)(1 + serial % 4));
        if (serial != 34)
            continue;
        read_rows(server, 30);
        OK(rr_ack(server));
        save(table, path);
    }
    sample(new_sampler(table, NULL), 7);
    save(table, path);
    check_each_format("rows", path, check_rows);
}

static void check_episodes(rr_table *table)
{
    batch *views = every_view(table, new_sampler(table, NULL));
    HOLDS(views, "obs" RR_KEY "frames", 1, 2, 2, 3, 10, 11, 11, 12, 20, 21);
    HOLDS(views, "next_obs" RR_KEY "frames", 2, 3, 3, 4, 11, 12, 12, 13, 21, 22);
    HOLDS(views, "reward", 3, 4, 12, 13, 22);
    HOLDS(views, "terminated", 0, 1, 0, 0, 0);
    HOLDS(views, "truncated", 0, 0, 0, 1, 1);
    CHECK(rr_table_fields(table, NULL)[1].finite);
}

TEST(formats, episodes_with_stacked_frames)
{
    static const rr_field fields[] = {
        {.name = "obs" RR_KEY "frames", .dtype = RR_INT32, .ndim = 1, .shape = {2}, .stacked = 2},
        {.name = "reward", .dtype = RR_FLOAT64, .finite = true}};
    static const int32_t episodes[][2] = {{1, 4}, {10, 13}, {20, 22}};
    const char *path = record_path("episodes");
    rr_table *table = new_table(fields, COUNT(fields), 32, CREATE(.episodes = true));
    rr_writer *writer = new_writer(table, NULL);
    for (size_t i = 0; i < COUNT(episodes); i++) {
        int32_t frames[] = {episodes[i][0], (int32_t)(episodes[i][0] + 1)};
        OK(rr_reset(writer, BUFS(BUF(frames)), 1, NULL));
        while (frames[1] < episodes[i][1]) {
            frames[0] = frames[1]++;
            double reward = frames[1];
            OK(rr_step(writer, BUFS(BUF(frames), BUF(reward)), 2, reward == 4, reward == 13, NULL));
        }
    }
    save(table, path);
    check_each_format("episodes", path, check_episodes);
}

static void check_heaps(rr_table *table)
{
    rr_follower *follower = new_follower(table, NULL);
    batch *rows = with_room(follower_batch(follower, 100), 1 << 16);
    OK(try_read(follower, rows, 0));
    CHECK(rows->count == 80 && serial_at(rows, 0) == 50 && serial_at(rows, 79) == 129);
    check_varying(rows);
}

TEST(formats, compressed_and_variable_length_values)
{
    const char *path = record_path("heaps");
    rr_table *table = new_table(varying_fields, VARYING_FIELDS, 80,
                                CREATE(.memory = 1 << 16, .block_bytes = 2048));
    rr_writer *writer = new_writer(table, NULL);
    for (uint64_t serial = 0; serial < 130; serial++) {
        OK(try_add_varying(writer, serial, NULL));
        if (serial % 65 == 64)
            save(table, path);
    }
    check_each_format("heaps", path, check_heaps);
}

TEST(formats, text_takes_format_2_with_its_bits_where_the_manual_says)
{
    const rr_field field = {"s", RR_UINT8, .ndim = 1, .shape = {RR_VARIABLE}, .text = true};
    const char *path = checkpoint_path("text");
    save(new_table(&field, 1, 8, CREATE(.memory = 1 << 16)), path);
    const uint32_t *words = read_file(text("%s/manifest", path)).data;
    EQ(words[16 / 4], 2);
    EQ(words[216 / 4], 1);
    EQ(words[(256 + 12) / 4], 4);
}
