/* What all waits have in common: timeouts, hooks, waking and shutdown. */
#include "support/harness.h"

#include <sys/resource.h>

/* Each call waits on this table: its first ring is empty, and its second is full. */
struct stuck {
    rr_table *table;
    rr_writer *empty, *full;
    rr_sampler *sampler;
    rr_follower *follower, *consumer;
    batch *row;
    int (*call)(struct stuck *, int64_t timeout_ns);
    int status;
};

static int wait_in_sample(struct stuck *on, int64_t timeout_ns)
{
    return try_sample(on->sampler, on->row, timeout_ns);
}

static int wait_in_read(struct stuck *on, int64_t timeout_ns)
{
    return try_read(on->follower, on->row, timeout_ns);
}

static int wait_in_lease(struct stuck *on, int64_t timeout_ns)
{
    rr_lease *lease = NULL;
    int status = rr_lease_rows(on->follower, 1, timeout_ns, &lease);
    on->row->count = lease != NULL;
    rr_lease_release(lease);
    return status;
}

static int wait_in_latest(struct stuck *on, int64_t timeout_ns)
{
    return try_latest(on->table, on->row, LATEST(.timeout_ns = timeout_ns));
}

static int wait_in_add(struct stuck *on, int64_t timeout_ns)
{
    int status = try_add(on->full, 4, WRITE(.timeout_ns = timeout_ns));
    on->row->count = status == RR_OK;
    return status;
}

static int wait_for_seat(struct stuck *on, int64_t timeout_ns)
{
    return rr_writer_open(on->table, WRITER(.timeout_ns = timeout_ns), &(rr_writer *){NULL});
}

static int wait_for_name(struct stuck *on, int64_t timeout_ns)
{
    return rr_follower_open(on->table, FOLLOWER(.consumer = "c", .timeout_ns = timeout_ns),
                            &(rr_follower *){NULL});
}

static const struct {
    int (*call)(struct stuck *, int64_t timeout_ns);
    int timed_out;
} waits[] = {
    {wait_in_sample, RR_TIMEOUT}, {wait_in_read, RR_OK},     {wait_in_lease, RR_OK},
    {wait_in_latest, RR_OK},      {wait_in_add, RR_TIMEOUT}, {wait_for_seat, RR_BUSY},
    {wait_for_name, RR_BUSY},
};

static struct stuck *new_stuck(size_t wait)
{
    check_context("wait %zu", wait);
    struct stuck *on = new_zeroed(1, sizeof *on);
    on->call = waits[wait].call;
    on->table = row_table(
        8, CREATE(.writers = 2, .leases = 1, .consumers = NAMES("c"), .consumer_count = 1));
    on->empty = new_writer(on->table, WRITER(.index = 0));
    on->full = new_writer(on->table, WRITER(.index = 1));
    add_rows(on->full, 0, 4);
    uint32_t first = 0;
    on->sampler = new_sampler(on->table, SAMPLER(.writers = &first, .writer_count = 1));
    on->follower = new_follower(on->table, FOLLOWER(.writers = &first, .writer_count = 1));
    on->consumer = new_follower(on->table, FOLLOWER(.consumer = "c"));
    on->row = sampler_batch(on->sampler, 1);
    return on;
}

TEST(waiting, a_timeout_is_never_cut_short)
{
    for (size_t i = 0; i < COUNT(waits); i++) {
        struct stuck *on = new_stuck(i);
        int64_t start = now_ns();
        FAILS(on->call(on, 7 * MILLISECOND), waits[i].timed_out, NULL);
        CHECK(now_ns() - start >= 7 * MILLISECOND);
        EQ(on->row->count, 0);
    }
}

static bool interrupt(void *calls, const char *reason, int64_t waited_ns)
{
    CHECK(*reason && waited_ns > 0);
    ++*(int *)calls;
    return true;
}

TEST(waiting, the_hook_ends_any_wait_and_leaves_the_handle_usable)
{
    for (size_t i = 0; i < COUNT(waits); i++) {
        struct stuck *on = new_stuck(i);
        int calls = 0;
        rr_set_wait_hook(interrupt, &calls);
        FAILS(on->call(on, RR_FOREVER), RR_INTERRUPTED, NULL);
        rr_set_wait_hook(NULL, NULL);
        EQ(on->call(on, 0), waits[i].timed_out);
        EQ(calls, 1);
    }
    rr_set_wait_hook(interrupt, &(int){0});
    FAILS(rr_open("absent", OPEN(.timeout_ns = RR_FOREVER - 1), &(rr_table *){NULL}),
          RR_INTERRUPTED, NULL);
}

static bool interrupt_the_third(void *calls, const char *reason, int64_t waited_ns)
{
    CHECK(strstr(reason, "rows") && waited_ns > 0);
    return ++*(int *)calls == 3;
}

TEST(waiting, the_hook_is_told_the_reason_each_time)
{
    rr_follower *follower = new_follower(row_table(4, NULL), NULL);
    int calls = 0;
    rr_set_wait_hook(interrupt_the_third, &calls);
    FAILS(try_read(follower, follower_batch(follower, 1), RR_FOREVER), RR_INTERRUPTED, NULL);
    EQ(calls, 3);
}

static bool note_waiting(void *waiting, const char *reason, int64_t waited_ns)
{
    (void)reason, (void)waited_ns;
    atomic_store((atomic_bool *)waiting, true);
    return false;
}

static atomic_bool is_waiting;

static void wait_for_ever(void *stuck)
{
    struct stuck *on = stuck;
    rr_set_wait_hook(note_waiting, &is_waiting);
    on->status = on->call(on, RR_FOREVER);
}

static thread *start_waiting(struct stuck *on)
{
    is_waiting = false;
    thread *waiter = thread_start(wait_for_ever, on, 0);
    EVENTUALLY(is_waiting);
    return waiter;
}

TEST(waiting, a_row_or_an_ack_ends_the_wait)
{
    for (size_t i = 0; waits[i].timed_out != RR_BUSY; i++) {
        struct stuck *on = new_stuck(i);
        thread *waiter = start_waiting(on);
        if (on->call == wait_in_add) {
            SAME_TEXT(stat_text(on->table, "writers.1.waiting_for"), "consumer");
            CHECK(stat_number(on->table, "writers.1.waiting_seconds") > 0);
        } else if (on->call == wait_in_read) {
            SAME_TEXT(stat_text(on->table, "readers.1.waiting_for"), "rows");
        }
        read_rows(on->consumer, 1);
        OK(rr_ack(on->consumer));
        add_rows(on->empty, 0, 1);
        thread_join(waiter);
        EQ(on->status, RR_OK);
        EQ(on->row->count, 1);
        CHECK(stat_is(on->table, "writers.1.state", "alive"));
        CHECK(stat_is(on->table, "readers.1.state", "alive"));
    }
}

TEST(waiting, shutdown_ends_every_wait_now_and_later)
{
    for (size_t i = 0; i < COUNT(waits); i++) {
        struct stuck *on = new_stuck(i);
        thread *waiter = start_waiting(on);
        CHECK(!rr_is_shut_down(on->table));
        OK(rr_shutdown(open_table(rr_table_name(on->table), NULL)));
        CHECK(rr_is_shut_down(on->table));
        thread_join(waiter);
        EQ(on->status, RR_CLOSED);
        FAILS(on->call(on, RR_FOREVER), RR_CLOSED, "shut");
        check_serials(read_rows(on->consumer, 8), 0, 4);
        check_whole(sample(new_sampler(on->table, NULL), 8));
    }
}

TEST(waiting, an_idle_follower_sleeps)
{
    struct stuck *on = new_stuck(1);
    struct rusage before;
    struct rusage after;
    getrusage(RUSAGE_THREAD, &before);
    int64_t start = thread_cpu_ns();
    OK(wait_in_read(on, RR_SECOND / 2));
    int64_t used = thread_cpu_ns() - start;
    getrusage(RUSAGE_THREAD, &after);
    /* Neither grows when the machine is busy. The first has room for emulators. */
    CHECK(used < RR_SECOND / 20);
    CHECK(after.ru_nvcsw - before.ru_nvcsw < 50);
}
