/* What a table says about itself. */
#include "support/harness.h"

#include <float.h>
#include <inttypes.h>
#include <sys/prctl.h>

static void check_stats(const rr_table *table, const char *const *paths_and_values)
{
    for (const char *const *pair = paths_and_values; *pair; pair += 2) {
        check_context("%s", pair[0]);
        SAME_TEXT(stat_text(table, pair[0]), pair[1]);
    }
}

#define STATS(table, ...) check_stats(table, NAMES(__VA_ARGS__, NULL))

TEST(stats, describe_a_new_table)
{
    rr_table *table = row_table(12, CREATE(.name = "fresh", .writers = 2, .streams = 3));
    STATS(table, "id", text("%016" PRIx64, rr_table_id(table)), "version", RR_VERSION);
    STATS(table, "named", "true", "removed", "false", "shutdown", "false", "episodes", "false");
    STATS(table, "size", "0", "capacity", "12", "streams", "3", "rings", "6", "min_size", "1");
    STATS(table, "priorities", "null", "pacing", "null", "consumers", "[]", "readers", "[]");
    STATS(table, "fields.1.dtype", "uint64", "fields.1.shape", "[15]", "reader_slots", "256");
    STATS(table, "writers.1.state", "free", "writers.1.pid", "null", "writers.1.capacity", "6");
    STATS(row_table(1, CREATE(.stall_timeout_ns = RR_FOREVER)), "stall_timeout", "null", "named",
          "false");
    NEAR(stat_number(row_table(1, CREATE(.stall_timeout_ns = MILLISECOND)), "stall_timeout"), 1e-3);
}

TEST(stats, counters_add_up_and_outlast_their_handles)
{
    rr_table *table = row_table(16, CREATE(.writers = 2));
    rr_writer *writer = new_writer(table, WRITER(.index = 1));
    rr_sampler *sampler = new_sampler(table, NULL);
    rr_follower *follower = new_follower(table, NULL);
    add_rows(writer, 0, 11);
    sample(sampler, 5);
    read_rows(follower, 2);
    STATS(table, "writers.1.state", "alive", "writers.1.pid", text("%d", getpid()));
    STATS(table, "writers.1.inserted", "11", "writers.1.size", "8", "writers.0.size", "0");
    STATS(table, "readers.0.kind", "sampler", "readers.0.taken", "5", "readers.0.lag", "null");
    STATS(table, "readers.1.kind", "follower", "readers.1.lost", "3", "readers.1.lag", "6");
    release(writer);
    release(sampler);
    release(follower);
    sample(new_sampler(table, NULL), 2);
    STATS(table, "inserted", "11", "evicted", "3", "sampled", "7", "readers.0.taken", "2");
    STATS(table, "takeovers", "0", "revocations", "0", "writers.1.state", "free");

    rr_counters counters = {.size = sizeof counters};
    OK(rr_count(table, &counters));
    CHECK(counters.held == 8 && counters.inserted == 11 && counters.evicted == 3);
    CHECK(counters.sampled == 7 && counters.bytes == stat_number(table, "bytes"));
    FAILS(rr_count(table, &(rr_counters){0}), RR_INVALID, "size");
}

TEST(stats, episodes_are_counted_in_steps)
{
    rr_table *table = episode_table(8, NULL);
    rr_writer *writer = new_writer(table, NULL);
    for (int episode = 0; episode < 5; episode++)
        play(writer, 0, 2, TERMINATED);
    STATS(table, "inserted", "10", "size", "5", "evicted", "5", "capacity", "8");
}

TEST(stats, users_text_stays_text)
{
    const rr_field field = {.name = "a\"\\\n\x01é" RR_KEY "%s", .dtype = RR_INT8};
    rr_table *table =
        new_table(&field, 1, 1, CREATE(.consumers = NAMES("\"}]"), .consumer_count = 1));
    EQ(prctl(PR_SET_NAME, "q\"\\\t\xff"), 0);
    new_writer(table, NULL);
    STATS(table, "fields.0.name", "a\"\\\n\x01é/%s", "consumers.0.name", "\"}]");
    CHECK(strncmp(stat_text(table, "writers.0.process"), "q\"\\", 3) == 0);
    FAILS(rr_writer_open(table, WRITER(.index = 0, .timeout_ns = 0), &(rr_writer *){NULL}), RR_BUSY,
          NULL);
}

TEST(stats, give_the_largest_double_in_digits_that_can_be_read)
{
    rr_table *table = row_table(1, CREATE(.samples_per_insert = 1, .error_buffer = DBL_MAX));
    CHECK(stat_number(table, "pacing.error_buffer") == DBL_MAX);
}

TEST(stats, a_result_from_a_later_header_gets_zeros_for_what_is_not_known)
{
    struct {
        rr_counters known;
        uint64_t added;
    } later = {{.size = sizeof later}, UINT64_MAX};
    OK(rr_count(row_table(8, NULL), &later.known));
    EQ(later.known.size, sizeof later);
    EQ(later.added, 0);
}
