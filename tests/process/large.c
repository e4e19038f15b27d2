/* Rows that take far longer to copy than a writer takes to lap. */
#include "support/harness.h"

static rr_table *table;
static size_t words;

static void keep_publishing(void *unused)
{
    (void)unused;
    rr_writer *writer = new_writer(table, NULL);
    for (uint64_t version = 1;; version++) {
        rr_buf place;
        OK(rr_reserve(writer, &place, 1, NULL));
        memset(place.data, (int)(1 + version % 200), place.size);
        OK(rr_commit(writer, NULL));
    }
}

static pid_t start_publisher(size_t bytes, uint32_t leases)
{
    words = bytes / sizeof(uint64_t);
    const rr_field weights = {"weights", RR_UINT64, .ndim = 1, .shape = {(int64_t)words}};
    table = new_table(&weights, 1, 2, CREATE(.leases = leases));
    return child_start(keep_publishing, NULL);
}

static void check_one_version(const batch *row)
{
    const uint8_t *bytes = row->out[0].data;
    EQ(row->count, 1);
    CHECK(bytes[0] >= 1 && bytes[0] <= 200 && memcmp(bytes, bytes + 1, words * 8 - 1) == 0);
}

TEST(large, latest_copies_100_megabytes_under_a_writer_that_never_pauses)
{
    pid_t publisher = start_publisher(100000000, 1);
    CHECK(stat_number(table, "bytes") < 7e8);
    batch *row = latest_batch(table);
    for (int64_t last = -1, round = 0; round < 5; last = row->ids[0], round++) {
        OK(try_latest(table, row, LATEST(.after = last, .timeout_ns = PATIENCE)));
        CHECK(row->ids[0] > last);
        check_one_version(row);
    }
    child_kill(publisher);
}

TEST(large, latest_with_no_lease_is_whole_or_says_what_would_help)
{
    pid_t publisher = start_publisher(1 << 18, 0);
    batch *row = latest_batch(table);
    for (int round = 0; round < 1000; round++) {
        int status = try_latest(table, row, LATEST(.timeout_ns = PATIENCE));
        if (status == RR_OK)
            check_one_version(row);
        else
            FAILS(status, RR_BUSY, "leases");
    }
    child_kill(publisher);
}
