/* Waiting for rows without taking them, and the descriptor. */
#include "support/harness.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

TEST(wait, takes_and_acknowledges_nothing)
{
    rr_table *table = row_table(8, CREATE(.consumers = NAMES("c"), .consumer_count = 1));
    rr_follower *consumer = new_follower(table, FOLLOWER(.consumer = "c"));
    EQ(rr_follower_wait(consumer, MILLISECOND), 0);
    add_rows(new_writer(table, NULL), 0, 3);
    EQ(rr_follower_wait(consumer, 0), 1);
    check_serials(read_rows(consumer, 2), 0, 2);
    EQ(rr_follower_wait(consumer, 0), 1);
    EQ(stat_number(table, "consumers.0.lag"), 3);
    check_serials(read_rows(consumer, 2), 2, 1);
    EQ(rr_follower_wait(consumer, 0), 0);
    EQ(stat_number(table, "consumers.0.lag"), 1);
    FAILS(rr_follower_wait(consumer, -1), RR_INVALID, "negative");
    OK(rr_shutdown(table));
    FAILS(rr_follower_wait(consumer, RR_FOREVER), RR_CLOSED, "shut down");
}

TEST(wait, does_not_take_a_reset_for_something_to_read)
{
    rr_table *table = episode_table(4, CREATE(.consumers = NAMES("c"), .consumer_count = 1));
    rr_follower *consumer = new_follower(table, FOLLOWER(.consumer = "c", .manual_ack = true));
    rr_writer *writer = new_writer(table, NULL);
    /* Nor may resets that it has waited past hold the writer back. */
    for (int i = 0; i < 20; i++) {
        OK(try_reset(writer, 0, WRITE(.timeout_ns = 0)));
        EQ(rr_follower_wait(consumer, 0), 0);
    }
    OK(try_step(writer, 1, 0, GOES_ON, WRITE(.timeout_ns = 0)));
    EQ(rr_follower_wait(consumer, 0), 1);
    HOLDS(read_rows(consumer, 4), "next_obs", 1);
}

TEST(wait, leaves_each_ring_its_turn)
{
    rr_table *table = row_table(20, CREATE(.streams = 2));
    rr_writer *writer = new_writer(table, NULL);
    OK(try_extend(writer, 0, 5, WRITE(.stream = 0)));
    OK(try_extend(writer, 100, 5, WRITE(.stream = 1)));
    rr_follower *follower = new_follower(table, NULL);
    for (uint64_t i = 0; i < 10; i++) {
        EQ(rr_follower_wait(follower, 0), 1);
        check_serials(read_rows(follower, 1), i / 2 + i % 2 * 100, 1);
    }
}

TEST(manual_ack, no_read_acknowledges)
{
    rr_table *table =
        row_table(8, CREATE(.consumers = NAMES("c"), .consumer_count = 1, .leases = 1));
    add_rows(new_writer(table, NULL), 0, 6);
    rr_follower *consumer = new_follower(table, FOLLOWER(.consumer = "c", .manual_ack = true));
    check_serials(read_rows(consumer, 2), 0, 2);
    OK(rr_ack(consumer));
    check_serials(read_rows(consumer, 1), 2, 1);
    EQ(read_rows(consumer, 0)->count, 0);
    release(new_lease(consumer, 1));
    EQ(read_all(consumer), 2);
    release(consumer);
    check_serials(read_rows(new_follower(table, FOLLOWER(.consumer = "c")), 8), 2, 4);
    FAILS(rr_follower_open(table, FOLLOWER(.manual_ack = true), &consumer), RR_INVALID, "no name");
}

/* Its timer may fire at any moment on a busy machine, but not every time. */
static void make_quiet(rr_follower *follower)
{
    EVENTUALLY((read_all(follower), !is_readable(follower, 0)));
}

TEST(descriptor, is_readable_at_first_and_then_for_each_new_row)
{
    rr_table *table = row_table(8, NULL);
    rr_writer *writer = new_writer(table, NULL);
    rr_follower *followers[] = {new_follower(table, NULL), new_follower(table, NULL)};
    int fd = rr_follower_fd(followers[0]);
    EQ(rr_follower_fd(followers[0]), fd);
    CHECK(fcntl(fd, F_GETFD) & FD_CLOEXEC);
    CHECK(is_readable(followers[0], 0) && is_readable(followers[1], 0));
    /* Enough rows between two waits that the writer stops fencing, and starts again. */
    for (uint64_t rows = 1; rows < 200; rows += 20) {
        make_quiet(followers[0]);
        make_quiet(followers[1]);
        add_rows(writer, 0, rows);
        CHECK(is_readable(followers[0], 0) && is_readable(followers[1], 0));
        /* It stays so until a read finds nothing. */
        read_rows(followers[0], 1);
        CHECK(is_readable(followers[0], 0));
    }
    make_quiet(followers[0]);
    OK(rr_seek_newest(followers[0], 1));
    CHECK(is_readable(followers[0], 0));
    make_quiet(followers[0]);
    OK(rr_shutdown(table));
    CHECK(is_readable(followers[0], 0));
}

TEST(descriptor, of_a_monitor_wakes_by_its_timer)
{
    rr_writer *writer = new_writer(row_table(8, CREATE(.name = "seen")), NULL);
    rr_follower *follower = new_follower(open_table("seen", OPEN(.monitor = true)), NULL);
    CHECK(is_readable(follower, 0));
    make_quiet(follower);
    add_rows(writer, 0, 1);
    CHECK(is_readable(follower, PATIENCE));
    EQ(read_all(follower), 1);
}

TEST(descriptor, that_cannot_be_made_says_why_and_can_be_asked_for_again)
{
    rr_follower *follower = new_follower(row_table(8, NULL), NULL);
    struct rlimit usual;
    EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
    int lowest_free = open("/", O_RDONLY | O_CLOEXEC);
    close(lowest_free);
    for (rlim_t spare = 0; spare < 3; spare++) {
        EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest_free + spare, usual.rlim_max}),
           0);
        int status = rr_follower_fd(follower);
        EQ(setrlimit(RLIMIT_NOFILE, &usual), 0);
        FAILS(status, RR_SYSTEM, "descriptor for the follower");
        CHECK(!strstr(rr_last_error(), "inotify"));
    }
    CHECK(is_readable(follower, 0));
}

struct flood {
    rr_writer *writer;
    _Atomic bool stop;
};

static void add_at_full_speed(void *argument)
{
    struct flood *flood = argument;
    for (uint64_t serial = 0; !flood->stop; serial++)
        OK(try_add(flood->writer, serial, NULL));
}

static long sleeps_so_far(void)
{
    struct rusage usage;
    EQ(getrusage(RUSAGE_THREAD, &usage), 0);
    return usage.ru_nvcsw;
}

/* Seat 21 has the same flag as seat 0, and seat 1 has another. */
TEST(waking, a_busy_seat_does_not_keep_waking_the_follower_of_an_idle_one)
{
    rr_table *table = row_table(2200, CREATE(.writers = 22));
    rr_follower *idle = new_follower(table, FOLLOWER(.writers = &(uint32_t){0}, .writer_count = 1));
    for (int32_t seat = 1; seat <= 21; seat += 20) {
        check_context("seat %d", seat);
        struct flood flood = {.writer = new_writer(table, WRITER(.index = seat))};
        thread *flooder = thread_start(add_at_full_speed, &flood, 0);
        /* At first the threads also sleep on each other: for page faults, or in an emulator. */
        EQ(rr_follower_wait(idle, 100 * MILLISECOND), 0);
        long sleeps = sleeps_so_far();
        int64_t used = thread_cpu_ns();
        EQ(rr_follower_wait(idle, 100 * MILLISECOND), 0);
        used = thread_cpu_ns() - used;
        sleeps = sleeps_so_far() - sleeps;
        flood.stop = true;
        thread_join(flooder);
        CHECKF(used < 25 * MILLISECOND, "it used %lld ns", (long long)used);
        /* Each nap of 2 ms follows a wake-up, and a slow one makes room for a few more. */
        CHECKF(sleeps < (seat == 1 ? 20 : 900), "it slept %ld times", sleeps);
    }
}

TEST(waking, a_busy_seat_does_not_wake_the_sampler_of_an_empty_one)
{
    rr_table *table = row_table(200, CREATE(.writers = 2));
    rr_sampler *idle = new_sampler(table, SAMPLER(.writers = &(uint32_t){0}, .writer_count = 1));
    struct flood flood = {.writer = new_writer(table, WRITER(.index = 1))};
    add_rows(flood.writer, 0, 1);
    thread *flooder = thread_start(add_at_full_speed, &flood, 0);
    EQ(try_sample(idle, sampler_batch(idle, 1), 100 * MILLISECOND), RR_TIMEOUT);
    long sleeps = sleeps_so_far();
    int64_t used = thread_cpu_ns();
    int status = try_sample(idle, sampler_batch(idle, 1), 100 * MILLISECOND);
    used = thread_cpu_ns() - used;
    sleeps = sleeps_so_far() - sleeps;
    flood.stop = true;
    thread_join(flooder);
    EQ(status, RR_TIMEOUT);
    CHECKF(used < 25 * MILLISECOND && sleeps < 20, "it used %lld ns, and slept %ld times",
           (long long)used, sleeps);
}

TEST(waking, a_busy_seat_does_not_keep_waking_the_descriptor_of_an_idle_one)
{
    rr_table *table = row_table(2200, CREATE(.writers = 22));
    rr_follower *idle = new_follower(table, FOLLOWER(.writers = &(uint32_t){0}, .writer_count = 1));
    rr_writer *busy = new_writer(table, WRITER(.index = 21));
    rr_writer *own = new_writer(table, WRITER(.index = 0));
    CHECK(is_readable(idle, 0));
    /* In the end, a row of the busy seat leaves it asleep. */
    for (int64_t give_up = now_ns() + PATIENCE; is_readable(idle, 0);) {
        CHECK(now_ns() < give_up);
        read_all(idle);
        add_rows(busy, 0, 1);
    }
    add_rows(own, 0, 1);
    CHECK(is_readable(idle, PATIENCE));
    EQ(read_all(idle), 1);
}
