/* Victims that consume, hold leases and wait. */
#include "scenario.h"

enum {
    CAPACITY = 8
};

static rr_table *table;
static rr_writer *writer;
static uint64_t added;
static rr_follower *survivor;

static void prepare_table(const rr_create_opts *opts)
{
    table = row_table(CAPACITY, opts);
    writer = new_writer(table, NULL);
    add_rows(writer, 0, added = CAPACITY);
}

static void prepare_queue(void)
{
    prepare_table(CREATE(.consumers = NAMES("server"), .consumer_count = 1, .chunk_rows = 2));
}

static void consume(void)
{
    rr_follower *server = new_follower(table, FOLLOWER(.consumer = "server"));
    for (uint64_t next = 0; next < 6; next += 2) {
        progress->begun = next;
        check_serials(read_rows(server, 2), next, 2);
        progress->done = next;
    }
    progress->begun = 6;
    OK(rr_ack(server));
    progress->done = 6;
    EQ(rr_follower_lost(server), 0);
}

static void fill_the_queue(bool dead)
{
    while (try_add(writer, added, WRITE(.timeout_ns = 0)) == RR_OK)
        CHECK(++added <= CAPACITY + progress->begun);
    CHECK(added >= CAPACITY + progress->done);
    if (!dead && progress->begun > 0)
        FAILS(rr_follower_open(table, FOLLOWER(.consumer = "server", .timeout_ns = 0),
                               &(rr_follower *){NULL}),
              RR_BUSY, "stopped");
}

static void check_the_rest_comes_again(bool dead)
{
    (void)dead;
    rr_follower *successor = new_follower(table, FOLLOWER(.consumer = "server", .timeout_ns = 0));
    batch *rest = read_rows(successor, CAPACITY);
    uint64_t first = serial_at(rest, 0);
    CHECK(first == progress->done || first == progress->begun);
    check_serials(rest, first, added - first);
    OK(rr_ack(successor));
    OK(try_extend(writer, added, CAPACITY, WRITE(.timeout_ns = 0)));
}

const struct scenario consuming = {"consuming", prepare_queue, consume, fill_the_queue,
                                   check_the_rest_comes_again};

static void prepare_leases(void)
{
    prepare_table(CREATE(.leases = 2, .chunk_rows = 2));
    /* Opened first, so that it does not clear the victim's leases by taking its slot. */
    survivor = new_follower(table, NULL);
}

static void lease_and_take_latest(void)
{
    rr_follower *follower = new_follower(table, NULL);
    rr_lease *lease = new_lease(follower, 2);
    uint64_t first = check_leased(lease);
    uint64_t lost = rr_follower_lost(follower);
    CHECK(lost == 0 || lost == first);
    batch *newest = latest_batch(table);
    OK(try_latest(table, newest, NULL));
    EQ(newest->count, 1);
    check_whole(newest);
    batch *rows = read_rows(follower, 3);
    check_serials(rows, first + rr_lease_count(lease) + rr_follower_lost(follower) - lost, 3);
    EQ(check_leased(lease), first);
}

static void write_ten_laps(bool dead)
{
    (void)dead;
    OK(try_extend(writer, added, 10 * CAPACITY, WRITE(.timeout_ns = 0)));
    added += 10 * CAPACITY;
}

static void check_leases_come_back(bool dead)
{
    uint64_t oldest = added - CAPACITY;
    rr_lease *first = new_lease(survivor, 1);
    rr_lease *second = new_lease(survivor, 1);
    write_ten_laps(dead);
    EQ(check_leased(first), oldest);
    EQ(check_leased(second), oldest + 1);
}

const struct scenario leasing = {"leasing", prepare_leases, lease_and_take_latest, write_ten_laps,
                                 check_leases_come_back};

static pid_t sleeper;

static int read_a_new_row(void)
{
    rr_follower *follower = new_follower(table, FOLLOWER(.start = RR_START_NEWEST));
    return try_read(follower, follower_batch(follower, 1), RR_FOREVER);
}

static void sleep_until_a_row(void *unused)
{
    (void)unused;
    OK(read_a_new_row());
}

static void prepare_a_sleeper(void)
{
    prepare_table(NULL);
    sleeper = start_until_point("wait.armed", sleep_until_a_row);
    child_resume(sleeper);
}

static bool give_up(void *context, const char *reason, int64_t waited_ns)
{
    (void)context, (void)reason, (void)waited_ns;
    return true;
}

static void wait_beside_the_sleeper(void)
{
    rr_set_wait_hook(give_up, NULL);
    int status = read_a_new_row();
    CHECK(status == RR_OK || status == RR_INTERRUPTED);
}

static void check_the_sleeper_wakes(bool dead)
{
    write_ten_laps(dead);
    child_join(sleeper);
    CHECK(!strstr(stat_text(table, "readers"), "\"waiting\""));
}

const struct scenario waiting = {"waiting", prepare_a_sleeper, wait_beside_the_sleeper,
                                 write_ten_laps, check_the_sleeper_wakes};

/* The victim is a writer that must wake a descriptor, and another writer carries on beside it. */
static void prepare_a_descriptor(void)
{
    table = row_table(UINT64_C(2) * CAPACITY, CREATE(.writers = 2));
    writer = new_writer(table, WRITER(.index = 0));
    survivor = new_follower(table, NULL);
    CHECK(is_readable(survivor, 0));
    read_all(survivor);
}

static void add_a_row(void)
{
    rr_writer *second = new_writer(table, WRITER(.index = 1));
    /* Taking the seat has rung already, so it arms the bell again for its row. */
    rr_follower *own = new_follower(table, NULL);
    CHECK(is_readable(own, 0));
    read_all(own);
    add_rows(second, 0, 1);
}

static void check_the_other_writer_wakes_it(bool dead)
{
    (void)dead;
    if (rr_follower_lag(survivor))
        CHECK(is_readable(survivor, PATIENCE));
    read_all(survivor);
    add_rows(writer, 0, 1);
    CHECK(is_readable(survivor, 0));
    EQ(read_all(survivor), 1);
}

const struct scenario polling = {"polling", prepare_a_descriptor, add_a_row,
                                 check_the_other_writer_wakes_it, check_the_other_writer_wakes_it};
