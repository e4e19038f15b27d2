/* Handles across fork(). */
#include "support/harness.h"

#include <sys/prctl.h>

static rr_table *table;
static rr_writer *writer;
static rr_sampler *sampler;
static rr_follower *follower;
static rr_lease *lease;

static void open_every_handle(void)
{
    table = row_table(40, CREATE(.writers = 2, .prioritized = true, .leases = 1, .chunk_rows = 2,
                                 .consumers = NAMES("c"), .consumer_count = 1));
    writer = new_writer(table, WRITER(.index = 0));
    sampler = new_sampler(table, SAMPLER(.alpha = 1));
    follower = new_follower(table, FOLLOWER(.consumer = "c"));
    int64_t id = add_rows(writer, 0, 4);
    OK(rr_update_priorities(table, &id, &(double){1}, 1, NULL));
    lease = new_lease(follower, 2);
}

static void add_ten_and_update(void *unused)
{
    (void)unused;
    int64_t id = add_rows(new_writer(table, NULL), 4, 10);
    OK(rr_update_priorities(table, &id, &(double){5}, 1, NULL));
    /* Its own slot for that, beside the parent's three. */
    CHECK(strstr(stat_text(table, "readers"), text("\"pid\":%d,", getpid())));
    check_whole(sample(new_sampler(table, NULL), 8));
    release_since(0);
}

TEST(fork, a_child_goes_on_using_the_table)
{
    open_every_handle();
    child_join(child_start(add_ten_and_update, NULL));
    check_table_holds(table, 0, 14);
    check_samplers_agree(table, sampler, SAMPLER(.alpha = 1));
    EQ(count_entries(scratch_dir()), 1);
}

static void use_and_close_inherited_handles(void *unused)
{
    (void)unused;
    batch *row = sampler_batch(sampler, 1);
    FAILS(try_add(writer, 9, NULL), RR_CLOSED, "fork");
    FAILS(try_extend(writer, 9, 2, NULL), RR_CLOSED, "fork");
    FAILS(rr_reserve(writer, BUFS({0}, {0}), ROW_FIELDS, NULL), RR_CLOSED, "fork");
    FAILS(try_sample(sampler, row, 0), RR_CLOSED, "fork");
    FAILS(try_get(sampler, &(int64_t){0}, row), RR_CLOSED, "fork");
    FAILS(rr_available(sampler, &(uint64_t){0}), RR_CLOSED, "fork");
    FAILS(try_read(follower, row, 0), RR_CLOSED, "fork");
    FAILS(rr_ack(follower), RR_CLOSED, "fork");
    FAILS(rr_lease_rows(follower, 1, 0, &(rr_lease *){NULL}), RR_CLOSED, "fork");
    release_since(0);
}

TEST(fork, inherited_handles_are_closed_and_closing_them_leaves_the_parent_alone)
{
    open_every_handle();
    child_join(child_start(use_and_close_inherited_handles, NULL));
    EQ(count_entries(scratch_dir()), 1);
    SAME_TEXT(stat_text(table, "writers.0.state"), "alive");
    SAME_TEXT(stat_text(table, "consumers.0.state"), "alive");
    EQ(stat_number(table, "leases.held"), 1);
    add_rows(writer, 4, 1);
    /* The tenure was not cut. */
    EQ(available(new_sampler(table, SAMPLER(.length = 5))), 1);
    check_serials(read_rows(follower, 8), 2, 3);
}

static void linger(void *flags)
{
    atomic_int *phase = flags;
    /* Outlives its parent, but not the test. */
    prctl(PR_SET_PDEATHSIG, 0);
    *phase = 1;
    EVENTUALLY(*phase == 2);
    *phase = 3;
}

static void take_seat_and_fork(void *phase)
{
    new_writer(table, NULL);
    child_start(linger, phase);
    EVENTUALLY(*(atomic_int *)phase == 1);
    child_pause();
}

TEST(fork, a_living_child_does_not_keep_its_dead_parents_seat)
{
    table = row_table(8, NULL);
    atomic_int *phase = shared_memory(sizeof *phase);
    child_kill(child_start_until_pause(take_seat_and_fork, phase));
    SAME_TEXT(stat_text(table, "writers.0.state"), "dead");
    new_writer(table, WRITER(.timeout_ns = 0));
    *phase = 2;
    EVENTUALLY(*phase == 3);
}

static void hold_the_table(void *unused)
{
    (void)unused;
    rr_writer *own = new_writer(table, NULL);
    child_pause();
    add_rows(own, 0, 1);
    EQ(rr_size(open_table(rr_table_name(table), NULL)), 1);
    release_since(0);
}

TEST(fork, an_unnamed_table_stays_for_a_child_that_uses_it)
{
    table = row_table(8, NULL);
    pid_t child = child_start_until_pause(hold_the_table, NULL);
    release(table);
    OK(rr_gc(NULL));
    EQ(count_entries(scratch_dir()), 1);
    child_resume(child);
    child_join(child);
    EQ(count_entries(scratch_dir()), 0);
}

static void race_to_create(void *id)
{
    child_pause();
    *(uint64_t *)id =
        rr_table_id(row_table(5000, CREATE(.name = "one", .if_exists = RR_IF_EXISTS_OPEN)));
}

TEST(fork, racing_creators_end_up_on_one_table)
{
    uint64_t *ids = shared_memory(4 * sizeof *ids);
    for (uint64_t round = 0; round < scaled(10); round++) {
        pid_t racers[4];
        for (size_t i = 0; i < 4; i++)
            racers[i] = child_start_until_pause(race_to_create, &ids[i]);
        for (size_t i = 0; i < 4; i++)
            child_resume(racers[i]);
        for (size_t i = 0; i < 4; i++) {
            child_join(racers[i]);
            EQ(ids[i], ids[0]);
        }
        OK(rr_remove("one"));
    }
}

static bool fork_once(void *child, const char *reason, int64_t waited_ns)
{
    (void)reason, (void)waited_ns;
    *(pid_t *)child = fork();
    return *(pid_t *)child != 0;
}

static void fork_in_a_wait(void *unused)
{
    (void)unused;
    rr_follower *waiter = new_follower(table, NULL);
    pid_t child = -1;
    rr_set_wait_hook(fork_once, &child);
    int status = try_read(waiter, follower_batch(waiter, 1), RR_FOREVER);
    FAILS(status, child ? RR_INTERRUPTED : RR_CLOSED, child ? "waiting" : "fork");
    if (child)
        child_join(child);
    release_since(0);
}

TEST(fork, a_child_that_is_forked_in_a_wait_does_not_finish_the_call)
{
    table = row_table(4, NULL);
    child_join(child_start(fork_in_a_wait, NULL));
}
