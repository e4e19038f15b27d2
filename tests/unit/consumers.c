/* Named consumers, which lose nothing. */
#include "support/harness.h"

#define POLL WRITE(.timeout_ns = 0)

static rr_table *queue(uint32_t consumers)
{
    return row_table(8, CREATE(.consumers = NAMES("server", "logger"), .consumer_count = consumers,
                               .leases = 1, .chunk_rows = 4));
}

static rr_follower *consume(rr_table *table, const char *name)
{
    return new_follower(table, FOLLOWER(.consumer = name));
}

TEST(consumers, rows_wait_for_a_consumer_that_has_not_come)
{
    rr_table *table = queue(1);
    rr_writer *writer = new_writer(table, NULL);
    size_t written = 0;
    FAILS(try_extend(writer, 0, 20, WRITE(.timeout_ns = MILLISECOND, .written = &written)),
          RR_TIMEOUT, "server");
    EQ(written, 8);
    EQ(stat_number(table, "consumers.0.lag"), 8);
    check_serials(read_rows(consume(table, "server"), 20), 0, 8);
    FAILS(try_add(writer, 8, POLL), RR_TIMEOUT, "server", text("%d", getpid()));
}

TEST(consumers, an_ack_or_the_next_read_makes_exactly_that_much_room)
{
    rr_table *table = queue(1);
    rr_writer *writer = new_writer(table, NULL);
    rr_follower *server = consume(table, "server");
    add_rows(writer, 0, 8);
    for (uint64_t read = 0; read < 60; read += 3) {
        check_serials(read_rows(server, 2), read, 2);
        EQ(try_add(writer, 0, POLL), RR_TIMEOUT);
        check_serials(read_rows(server, 1), read + 2, 1);
        OK(try_extend(writer, read + 8, 2, POLL));
        EQ(try_add(writer, 0, POLL), RR_TIMEOUT);
        OK(rr_ack(server));
        OK(try_add(writer, read + 10, POLL));
    }
    EQ(rr_follower_lost(server), 0);
}

TEST(consumers, what_was_not_acknowledged_comes_again)
{
    rr_table *table = queue(1);
    add_rows(new_writer(table, NULL), 0, 8);
    rr_follower *server = consume(table, "server");
    read_rows(server, 2);
    read_rows(server, 3);
    release(server);
    server = consume(table, "server");
    check_serials(read_rows(server, 4), 2, 4);
    OK(rr_ack(server));
    release(server);
    check_serials(read_rows(consume(table, "server"), 4), 6, 2);
}

TEST(consumers, an_unknown_or_busy_name_says_who_holds_what)
{
    rr_table *table = queue(2);
    consume(table, "server");
    rr_follower *second = NULL;
    const char *pid = text("%d", getpid());
    FAILS(rr_follower_open(table, FOLLOWER(.consumer = "sever"), &second), RR_NOT_FOUND, "sever",
          "server", "logger");
    FAILS(rr_follower_open(table, FOLLOWER(.consumer = "server", .timeout_ns = 0), &second),
          RR_BUSY, "server", pid);
    FAILS(rr_follower_open(
              table, FOLLOWER(.consumer = "logger", .writers = &(uint32_t){0}, .writer_count = 1),
              &second),
          RR_INVALID, "writers");
    FAILS(rr_drop_consumer(table, "sever"), RR_NOT_FOUND, "sever");
    FAILS(rr_drop_consumer(table, "server"), RR_BUSY, "server", pid);
    EQ(stat_number(table, "readers"), 1);
}

TEST(consumers, writers_wait_for_the_slowest_until_it_is_dropped)
{
    rr_table *table = queue(2);
    rr_writer *writer = new_writer(table, NULL);
    rr_follower *server = consume(table, "server");
    add_rows(writer, 0, 8);
    read_rows(server, 5);
    OK(rr_ack(server));
    FAILS(try_add(writer, 8, POLL), RR_TIMEOUT, "logger");
    OK(rr_drop_consumer(table, "logger"));
    EQ(stat_number(table, "consumers.1.dropped"), true);
    OK(try_extend(writer, 8, 5, POLL));
    FAILS(try_add(writer, 13, POLL), RR_TIMEOUT, "server");
    FAILS(rr_follower_open(table, FOLLOWER(.consumer = "logger"), &server), RR_NOT_FOUND, "logger");
}

TEST(consumers, unpaced_writers_and_reservations_wait_too)
{
    rr_writer *writer = new_writer(queue(1), WRITER(.paced = false));
    add_rows(writer, 0, 8);
    FAILS(try_add(writer, 8, POLL), RR_TIMEOUT, "server");
    rr_buf place[ROW_FIELDS];
    int status = rr_reserve(writer, place, ROW_FIELDS, POLL);
    FAILS(status == RR_OK ? rr_commit(writer, POLL) : status, RR_TIMEOUT, "server");
}

TEST(consumers, a_lease_is_a_read_like_any_other)
{
    rr_table *table = queue(1);
    rr_writer *writer = new_writer(table, NULL);
    rr_follower *server = consume(table, "server");
    add_rows(writer, 0, 8);
    rr_lease *lease = new_lease(server, 3);
    EQ(try_add(writer, 8, POLL), RR_TIMEOUT);
    check_serials(read_rows(server, 8), 3, 5);
    OK(try_extend(writer, 8, 3, POLL));
    EQ(check_leased(lease), 0);
}

TEST(consumers, no_step_is_lost_on_the_smallest_rings)
{
    uint64_t chance = chance_seed("no_step_is_lost_on_the_smallest_rings");
    for (uint64_t capacity = 3; capacity <= 6; capacity++) {
        check_context("capacity %d", (int)capacity);
        rr_table *table =
            episode_table(capacity, CREATE(.consumers = NAMES("server"), .consumer_count = 1));
        rr_writer *writer = new_writer(table, NULL);
        rr_follower *server = consume(table, "server");
        batch *step = follower_batch(server, 1);
        for (int written = 0, read = 0, idle = 0; read < 200;) {
            ending end = chance_below(&chance, 3) ? GOES_ON : TERMINATED;
            if (try_transition(writer, (float)written, (float)written + 1, end, POLL) == RR_OK) {
                written++;
                continue;
            }
            OK(try_read(server, step, 0));
            idle = step->count ? 0 : idle + 1;
            CHECKF(idle < 3, "the writer and the consumer wait for each other");
            if (step->count)
                EQ(element(step, "obs", 0), read++);
        }
        EQ(rr_follower_lost(server), 0);
    }
}

TEST(consumers, no_stacked_step_is_lost_when_one_call_writes_several_rows)
{
    const rr_field fields[] = {{"obs", RR_FLOAT32, .ndim = 1, .shape = {3}, .stacked = 3},
                               step_fields[2]};
    const rr_create_opts *opts =
        CREATE(.episodes = true, .consumers = NAMES("server"), .consumer_count = 1);
    uint64_t capacity = 1;
    while (rr_plan(fields, 2, capacity, opts, OPTIONS(rr_plan_result, .fits = false)) != RR_OK)
        CHECK(++capacity < 9);
    rr_table *table = new_table(fields, 2, capacity, opts);
    rr_writer *writer = new_writer(table, WRITER(.autoreset = RR_AUTORESET_SAME_STEP));
    rr_follower *server = consume(table, "server");
    batch *step = follower_batch(server, 1);
    OK(rr_vector_reset(writer, BUFS(BUF(((float[]){0, 1, 2}))), 1, NULL, POLL));
    for (int written = 0, read = 0, turns = 0; read < 100; turns++) {
        CHECKF(turns < 1000, "the writer and the consumer wait for each other");
        float next[] = {(float)written + 1, (float)written + 2, (float)written + 3};
        bool ends = written % 5 < 2;
        rr_buf *values = BUFS(BUF(next), BUF(next[0]));
        if (rr_vector_step(writer, values, 2, &ends, &ends, values, 1, POLL) == RR_OK) {
            written++;
            continue;
        }
        OK(try_read(server, step, 0));
        if (step->count)
            HOLDS(step, "obs", read, read + 1, read + 2);
        read += (int)step->count;
    }
    EQ(rr_follower_lost(server), 0);
}
