/* Processes that are killed or stopped wherever they happen to be. */
#include "support/harness.h"

#include <sched.h>

static rr_table *table;

struct worker {
    int32_t index;
    _Atomic uint64_t done;
};

/* Now and then, so that a few cores go round quickly and most signals still land mid-call. */
static void share_the_core(uint64_t done)
{
    if (done % 128 == 0)
        sched_yield();
}

static uint64_t inserted_by(int32_t seat)
{
    return (uint64_t)stat_number(table, seat ? "writers.1.inserted" : "writers.0.inserted");
}

static void keep_writing(void *argument)
{
    struct worker *self = argument;
    rr_writer *writer = new_writer(table, WRITER(.index = self->index));
    uint64_t serial = inserted_by(self->index);
    CHECKF(serial == self->done || serial == self->done + 1,
           "a row was lost, or came from nowhere");
    for (self->done = serial;; share_the_core(++self->done))
        add_with_priority(writer, self->done, 1 + self->done % 3);
}

static void keep_learning(void *argument)
{
    struct worker *self = argument;
    rr_sampler *sampler = new_sampler(table, SAMPLER(.alpha = self->index % 2 ? 1 : RR_UNSET));
    batch *drawn = sampler_batch(sampler, 8);
    for (;; share_the_core(++self->done)) {
        OK(try_sample(sampler, drawn, PATIENCE));
        check_whole(drawn);
        for (size_t i = 0; i < drawn->count; i++)
            drawn->probabilities[i] = (double)(1 + (self->done + i) % 4);
        OK(rr_update_priorities(table, drawn->ids, drawn->probabilities, drawn->count, NULL));
    }
}

static pid_t start_worker(struct worker *workers, size_t index)
{
    workers[index].index = (int32_t)index;
    return child_start(index < 2 ? keep_writing : keep_learning, &workers[index]);
}

static void await_progress(struct worker *workers, size_t except)
{
    uint64_t before[4];
    for (size_t i = 0; i < 4; i++)
        before[i] = workers[i].done;
    for (size_t i = 0; i < 4; i++)
        EVENTUALLY(i == except || workers[i].done > before[i] + 1);
}

static void strike_at_random(uint64_t chance, uint64_t rounds, bool kill)
{
    table = row_table(32, CREATE(.writers = 2, .prioritized = true, .readers = 8));
    rr_sampler *witness = new_sampler(table, SAMPLER(.alpha = 1));
    batch *drawn = sampler_batch(witness, 4);
    struct worker *workers = shared_memory(4 * sizeof *workers);
    pid_t pids[4];
    for (size_t i = 0; i < 4; i++)
        pids[i] = start_worker(workers, i);
    await_progress(workers, 4);
    for (uint64_t round = 0; round < rounds; round++) {
        size_t victim = chance_below(&chance, 4);
        (kill ? child_kill : child_stop)(pids[victim]);
        await_progress(workers, victim);
        OK(try_sample(witness, drawn, PATIENCE));
        check_whole(drawn);
        uint64_t before = workers[victim].done;
        if (kill)
            pids[victim] = start_worker(workers, victim);
        else
            child_resume(pids[victim]);
        EVENTUALLY(workers[victim].done > before + 1);
    }
    for (size_t i = 0; i < 4; i++)
        child_kill(pids[i]);
    check_samplers_agree(table, witness, SAMPLER(.alpha = 1));
}

TEST(kills, the_others_carry_on_and_the_seat_is_taken_again)
{
    strike_at_random(chance_seed("kills"), scaled(200), true);
    CHECK(stat_number(table, "takeovers") > 0);
}

TEST(kills, the_others_carry_on_past_a_stopped_process)
{
    strike_at_random(chance_seed("stops"), scaled(100), false);
    EQ(stat_number(table, "takeovers"), 0);
}

static void write_and_pause(void *unused)
{
    (void)unused;
    rr_writer *writer = new_writer(table, WRITER(.index = 1));
    add_rows(writer, 0, 3);
    child_pause();
}

TEST(kills, a_stopped_writer_keeps_its_seat_and_a_dead_ones_goes_first)
{
    table = row_table(16, CREATE(.writers = 2));
    pid_t child = child_start_until_pause(write_and_pause, NULL);
    SAME_TEXT(stat_text(table, "writers.1.state"), "stopped");
    FAILS(rr_writer_open(table, WRITER(.index = 1, .timeout_ns = 0), &(rr_writer *){NULL}), RR_BUSY,
          text("%d", child), "stopped");
    child_kill(child);
    SAME_TEXT(stat_text(table, "writers.1.state"), "dead");
    EQ(rr_writer_index(new_writer(table, NULL)), 1);
    EQ(stat_number(table, "writers.1.takeovers"), 1);
    check_table_holds(table, 0, 3);
}

static void sample_and_pause(void *unused)
{
    (void)unused;
    sample(new_sampler(table, NULL), 1);
    child_pause();
}

TEST(kills, a_pacing_timeout_says_that_the_other_side_is_dead)
{
    table = row_table(16, CREATE(.writers = 2, .samples_per_insert = 1, .error_buffer = 2));
    child_kill(child_start_until_pause(write_and_pause, NULL));
    child_kill(child_start_until_pause(sample_and_pause, NULL));
    rr_writer *writer = new_writer(table, WRITER(.index = 0));
    FAILS(try_extend(writer, 3, 8, WRITE(.timeout_ns = MILLISECOND)), RR_TIMEOUT, "dead");
    release(writer);
    rr_sampler *sampler = new_sampler(table, NULL);
    sample(sampler, 4);
    FAILS(try_sample(sampler, sample(sampler, 4), MILLISECOND), RR_TIMEOUT, "dead");
}

static void create_and_pause(void *unused)
{
    (void)unused;
    row_table(8, NULL);
    child_pause();
}

TEST(kills, gc_removes_an_orphan_and_keeps_a_live_table)
{
    pid_t living = child_start_until_pause(create_and_pause, NULL);
    child_kill(child_start_until_pause(create_and_pause, NULL));
    size_t removed = 0;
    OK(rr_gc(&removed));
    EQ(removed, 1);
    EQ(count_entries(scratch_dir()), 1);
    child_kill(living);
    OK(rr_gc(NULL));
    EQ(count_entries(scratch_dir()), 0);
}

static void consume_and_pause(void *unused)
{
    (void)unused;
    read_rows(new_follower(table, FOLLOWER(.consumer = "server")), 2);
    child_pause();
}

TEST(kills, a_dead_consumer_is_named_until_it_is_dropped)
{
    table = row_table(4, CREATE(.consumers = NAMES("server"), .consumer_count = 1));
    rr_writer *writer = new_writer(table, NULL);
    add_rows(writer, 0, 4);
    pid_t child = child_start_until_pause(consume_and_pause, NULL);
    child_kill(child);
    /* Also once another reader has its slot. */
    for (int readers = 0; readers < 2; readers++) {
        FAILS(try_add(writer, 4, WRITE(.timeout_ns = 0)), RR_TIMEOUT, "server", text("%d", child),
              "dead");
        SAME_TEXT(stat_text(table, "consumers.0.state"), "dead");
        new_sampler(table, NULL);
    }
    OK(rr_drop_consumer(table, "server"));
    OK(try_extend(writer, 4, 40, WRITE(.timeout_ns = 0)));
}
