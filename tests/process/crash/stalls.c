/* Writers that meet a pin whose reader has stopped. */
#include "scenario.h"

#include "table/table.h"

static rr_table *table;
static rr_writer *writer;

static void sample_whole_rows(void *unused)
{
    (void)unused;
    check_whole(sample(new_sampler(table, NULL), 32));
}

static pid_t pin_a_table(int64_t stall_timeout_ns)
{
    table = row_table(8, CREATE(.stall_timeout_ns = stall_timeout_ns, .chunk_rows = 2));
    writer = new_writer(table, NULL);
    add_rows(writer, 0, 8);
    pid_t reader = start_until_point("pin.held", sample_whole_rows);
    EQ(stat_number(table, "readers.0.pinned"), true);
    return reader;
}

TEST(stalls, a_stopped_reader_does_not_block_the_writer)
{
    for (int64_t timeout = 0; timeout <= 20 * MILLISECOND; timeout += 20 * MILLISECOND) {
        pid_t reader = pin_a_table(timeout);
        int64_t start = now_ns();
        add_rows(writer, 8, 80);
        CHECK(now_ns() - start >= timeout);
        EQ(stat_number(table, "revocations"), 1);
        child_resume(reader);
        child_join(reader);
        CHECK(stat_number(table, "redrawn") > 0);
    }
}

TEST(stalls, with_no_stall_timeout_only_a_dead_reader_is_passed)
{
    pid_t reader = pin_a_table(RR_FOREVER);
    size_t written = 0;
    FAILS(try_extend(writer, 8, 80, WRITE(.timeout_ns = MILLISECOND, .written = &written)),
          RR_TIMEOUT, text("%d", reader), "stopped");
    EQ(stat_number(table, "revocations"), 0);
    check_table_holds(table, written, 8);
    child_kill(reader);
    OK(try_extend(writer, 8 + written, 80, WRITE(.timeout_ns = PATIENCE)));
    check_table_holds(table, written + 80, 8);
}

TEST(stalls, a_damaged_epoch_does_not_make_the_writer_wait_for_nobody)
{
    const uint64_t epochs[] = {0, 1, UINT64_MAX - 1, UINT64_MAX};
    for (size_t i = 0; i < COUNT(epochs); i++) {
        table = row_table(8, CREATE(.stall_timeout_ns = RR_FOREVER, .chunk_rows = 2));
        writer = new_writer(table, NULL);
        add_rows(writer, 0, 80);
        table->shared.control->epoch = epochs[i];
        OK(try_extend(writer, 80, 80, WRITE(.timeout_ns = 0)));
        check_table_holds(table, 152, 8);
    }
}
