/* Victims that write. */
#include "scenario.h"

enum {
    CAPACITY = 5,
    FIRST_ROWS = 3
};

static rr_table *table;
static rr_sampler *sampler;
static rr_follower *follower;
static uint64_t followed;
static pid_t pinned_reader, sleeper;

static uint64_t inserted(void)
{
    rr_counters counters = {.size = sizeof counters};
    OK(rr_count(table, &counters));
    EQ(counters.held + counters.evicted, counters.inserted);
    return counters.inserted;
}

static void check_inserted_is_what_returned(void)
{
    CHECK(inserted() >= progress->done && inserted() <= progress->begun);
}

static double priority_of(uint64_t serial)
{
    return (double)(1 + serial % 4);
}

static void write_ranked(rr_writer *writer, uint64_t first, size_t count)
{
    double priorities[32];
    for (size_t i = 0; i < count; i++)
        priorities[i] = priority_of(first + i);
    const rr_write_opts *opts =
        WRITE(.timeout_ns = 0, .priorities = priorities, .priority_count = count);
    progress->begun = first + count;
    OK(count == 1 ? try_add(writer, first, opts) : try_extend(writer, first, count, opts));
    progress->done = first + count;
}

static void sample_whole_rows(void *unused)
{
    (void)unused;
    check_whole(sample(new_sampler(table, NULL), 16));
}

static void wait_for_a_new_row(void *unused)
{
    (void)unused;
    rr_follower *waiter = new_follower(table, FOLLOWER(.start = RR_START_NEWEST));
    batch *row = follower_batch(waiter, 1);
    OK(try_read(waiter, row, RR_FOREVER));
    EQ(row->count, 1);
    check_whole(row);
}

/* The writer will have a pin to revoke, and a waiter to wake. */
static void prepare_rows(void)
{
    table = row_table(CAPACITY, CREATE(.prioritized = true, .chunk_rows = 2));
    sampler = new_sampler(table, SAMPLER(.alpha = 1, .epsilon = 0));
    follower = new_follower(table, NULL);
    followed = 0;
    rr_writer *writer = new_writer(table, NULL);
    write_ranked(writer, 0, FIRST_ROWS);
    release(writer);
    sample(sampler, 1);
    pinned_reader = start_until_point("pin.held", sample_whole_rows);
    sleeper = start_until_point("wait.armed", wait_for_a_new_row);
    child_resume(sleeper);
}

static void write_rows(void)
{
    rr_writer *writer = new_writer(table, NULL);
    for (uint64_t serial = FIRST_ROWS; serial < 10; serial++)
        write_ranked(writer, serial, 1);
    write_ranked(writer, 10, 7);
    release(writer);
}

static void check_rows(void)
{
    check_inserted_is_what_returned();
    uint64_t head = inserted();
    size_t held = head < CAPACITY ? head : CAPACITY;
    check_table_holds(table, head - held, held);
    double priorities[CAPACITY];
    for (size_t i = 0; i < held; i++)
        priorities[i] = priority_of(head - held + i);
    check_draws(sampler, held_ids(table, &held), priorities, held);
    batch *rows = read_rows(follower, CAPACITY);
    followed += rows->count;
    check_serials(rows, head - rows->count, rows->count);
    EQ(followed + rr_follower_lost(follower), head);
}

static void check_seat_is_kept_unless(bool dead)
{
    if (!dead)
        FAILS(rr_writer_open(table, WRITER(.timeout_ns = 0), &(rr_writer *){NULL}), RR_BUSY, NULL);
}

static void read_rows_meanwhile(bool dead)
{
    check_seat_is_kept_unless(dead);
    check_rows();
    CHECK(stat_is(table, "writers.0.state", "free") ||
          stat_is(table, "writers.0.state", dead ? "dead" : "stopped"));
}

static void succeed_the_writer(bool dead)
{
    (void)dead;
    uint64_t head = inserted();
    rr_writer *successor = new_writer(table, WRITER(.timeout_ns = 0));
    write_ranked(successor, head, 1);
    check_rows();
    batch *pairs = every_view(table, new_sampler(table, SAMPLER(.length = 2)));
    CHECK(serial_at(pairs, 2 * pairs->count - 1) < head);
    write_ranked(successor, head + 1, 4 * CAPACITY);
    check_rows();
    child_resume(pinned_reader);
    child_join(pinned_reader);
    child_join(sleeper);
}

const struct scenario writing_rows = {"writing rows", prepare_rows, write_rows, read_rows_meanwhile,
                                      succeed_the_writer};

static void prepare_episodes(void)
{
    table = episode_table(2 * CAPACITY, CREATE(.streams = 2, .prioritized = true, .chunk_rows = 2));
    sampler = new_sampler(table, SAMPLER(.n_step = 2, .gamma = 1, .alpha = 1));
    follower = new_follower(table, NULL);
    followed = 0;
}

/* Observations count up by one, and an episode ends at one that ends in 3. */
static void write_episodes(void)
{
    rr_writer *writer = new_writer(table, WRITER(.autoreset = RR_AUTORESET_SAME_STEP));
    const float ticks[][2] = {{0, 101}, {1, 102}, {2, 110}, {10, 111}, {11, 112}};
    OK(rr_vector_reset(writer, BUFS(BUF(ticks[0])), 1, NULL, NULL));
    for (size_t tick = 1; tick < COUNT(ticks); tick++) {
        float final[] = {3, 103};
        int32_t actions[] = {0, 0};
        float rewards[] = {1, 1};
        progress->begun += 2;
        OK(rr_vector_step(writer, BUFS(BUF(ticks[tick]), BUF(actions), BUF(rewards)), STEP_FIELDS,
                          (bool[]){tick == 3, tick == 2}, (bool[]){false, false}, BUFS(BUF(final)),
                          1, NULL));
        progress->done += 2;
    }
    release(writer);
}

static batch *check_views(void)
{
    check_inserted_is_what_returned();
    batch *views = every_view(table, sampler);
    for (size_t i = 0; i < views->count; i++) {
        double next = element(views, "next_obs", i);
        EQ(next, element(views, "obs", i) + element(views, "steps", i));
        EQ(element(views, "terminated", i), (int)next % 10 == 3);
    }
    return views;
}

static batch *check_steps(void)
{
    followed += read_rows(follower, 2 * CAPACITY)->count;
    EQ(followed + rr_follower_lost(follower), inserted());
    return check_views();
}

static void read_steps_meanwhile(bool dead)
{
    check_steps();
    check_seat_is_kept_unless(dead);
}

static void check_episodes_are_cut(bool dead)
{
    (void)dead;
    uint64_t steps = inserted();
    rr_writer *successor = new_writer(table, WRITER(.timeout_ns = 0));
    EQ(inserted(), steps);
    /* No step waits for successors, since every episode is over. */
    EQ(check_steps()->count, rr_size(table));
    FAILS(try_step(successor, 901, 1, GOES_ON, NULL), RR_INVALID, "reset");
    play(successor, 900, 902, GOES_ON);
    progress->begun = progress->done = steps + 2;
    EQ(check_steps()->count, rr_size(table) - 1);
}

const struct scenario writing_episodes = {"writing episodes", prepare_episodes, write_episodes,
                                          read_steps_meanwhile, check_episodes_are_cut};

static void prepare_to_clear(void)
{
    table = episode_table(4 * CAPACITY, CREATE(.streams = 2, .prioritized = true, .chunk_rows = 2));
    sampler = new_sampler(table, SAMPLER(.n_step = 2, .gamma = 1, .alpha = 1));
    follower = new_follower(table, NULL);
    followed = 0;
}

static void write_and_clear(void)
{
    rr_writer *writer = new_writer(table, NULL);
    for (uint32_t stream = 0; stream < 2; stream++) {
        progress->begun += 3;
        OK(rr_add_episode(
            writer,
            BUFS(BUF(((float[]){0, 1, 2, 3})), BUF((int32_t[3]){0}), BUF(((float[]){1, 1, 1}))),
            STEP_FIELDS, 3, true, WRITE(.stream = stream)));
        progress->done += 3;
    }
    OK(rr_clear(writer));
    EQ(rr_size(table), 0);
    release(writer);
}

static void sample_meanwhile(bool dead)
{
    check_views();
    check_seat_is_kept_unless(dead);
}

static void clear_again(bool dead)
{
    (void)dead;
    rr_writer *successor = new_writer(table, WRITER(.timeout_ns = 0));
    EQ(check_views()->count, rr_size(table));
    OK(rr_clear(successor));
    EQ(check_views()->count, 0);
    progress->begun = progress->done = inserted() + 2;
    for (uint32_t stream = 0; stream < 2; stream++)
        OK(try_transition(successor, 2, 3, TERMINATED, WRITE(.stream = stream)));
    EQ(check_steps()->count, 2);
}

const struct scenario clearing = {"clearing", prepare_to_clear, write_and_clear, sample_meanwhile,
                                  clear_again};
