/* Tables with many rings, seats or slots, where calls do not look at them all. */
#include "support/harness.h"

#include <signal.h>
#include <sys/wait.h>

enum {
    SEATS = 10,
    STREAMS = 10,
    RINGS = SEATS * STREAMS,
    MANY = 80, /* more owners than have their locks looked up */
};

#define MANY_RINGS(...) CREATE(.writers = SEATS, .streams = STREAMS, __VA_ARGS__)

TEST(many, a_weighted_sampler_draws_as_one_that_has_just_read_every_ring)
{
    rr_table *table = row_table(8 * (uint64_t)RINGS, MANY_RINGS(.prioritized = true));
    const rr_sampler_opts *kinds[] = {
        SAMPLER(.alpha = 0.7), SAMPLER(.alpha = 1, .length = 3),
        SAMPLER(.alpha = 1, .writers = (uint32_t[]){0, 3, 4, 9}, .writer_count = 4)};
    rr_sampler *samplers[COUNT(kinds)];
    for (size_t i = 0; i < COUNT(kinds); i++)
        samplers[i] = new_sampler(table, kinds[i]);
    rr_writer *writers[SEATS];
    for (int32_t seat = 0; seat < SEATS; seat++)
        writers[seat] = new_writer(table, WRITER(.index = seat));
    uint64_t chance = chance_seed("a_weighted_sampler_draws_as_one_that_has_just_read_every_ring");
    uint64_t serials[RINGS] = {0};
    for (int turn = 0; turn < 150; turn++) {
        uint32_t ring = turn ? (uint32_t)chance_below(&chance, RINGS) : 0;
        size_t rows = 3 + chance_below(&chance, 10);
        double priority = 1 + (double)chance_below(&chance, 9);
        OK(try_extend(
            writers[ring / STREAMS], serials[ring], rows,
            WRITE(.stream = ring % STREAMS, .priorities = &priority, .priority_count = 1)));
        serials[ring] += rows;
        uint64_t mark = keep_mark();
        for (size_t i = 0; i < COUNT(kinds); i++)
            check_samplers_agree(table, samplers[i], kinds[i]);
        release_since(mark);
    }
}

TEST(many, a_weighted_sampler_sees_the_episode_that_a_leaving_writer_cuts)
{
    rr_table *table = episode_table(20 * (uint64_t)RINGS, MANY_RINGS(.prioritized = true));
    const rr_sampler_opts *opts = SAMPLER(.alpha = 1, .n_step = 3, .gamma = 0.5);
    rr_sampler *sampler = new_sampler(table, opts);
    rr_writer *writer = new_writer(table, NULL);
    play(writer, 0, 4, GOES_ON);
    check_samplers_agree(table, sampler, opts);
    release(writer);
    check_samplers_agree(table, sampler, opts);
    EQ(available(sampler), 4);
}

TEST(many, pacing_holds_every_writer_back_at_the_same_balance)
{
    rr_table *table =
        row_table(8 * (uint64_t)RINGS, MANY_RINGS(.samples_per_insert = 2, .error_buffer = 40));
    rr_writer *writers[SEATS];
    for (int32_t seat = 0; seat < SEATS; seat++)
        writers[seat] = new_writer(table, WRITER(.index = seat, .paced = seat != 0));
    rr_sampler *sampler = new_sampler(table, NULL);
    batch *drawn = sampler_batch(sampler, 16);
    uint64_t chance = chance_seed("pacing_holds_every_writer_back_at_the_same_balance");
    int balance = -2;
    for (uint64_t turn = 0; turn < 20000; turn++) {
        uint64_t seat = chance_below(&chance, SEATS);
        uint32_t stream = (uint32_t)chance_below(&chance, STREAMS);
        int status = try_add(writers[seat], turn, WRITE(.stream = stream, .timeout_ns = 0));
        EQ(status, balance <= 40 || seat == 0 ? RR_OK : RR_TIMEOUT);
        balance += status == RR_OK ? 2 : 0;
        if (chance_below(&chance, 9) == 0 && try_sample(sampler, drawn, 0) == RR_OK)
            balance -= 16;
    }
    EQ(stat_number(table, "pacing.balance"), balance);
}

TEST(many, pacing_counts_steps_and_not_resets)
{
    rr_table *table = episode_table(20 * (uint64_t)RINGS,
                                    MANY_RINGS(.samples_per_insert = 1, .error_buffer = 10));
    rr_writer *writer = new_writer(table, NULL);
    for (int episode = 0; episode < 12; episode++)
        OK(try_transition(writer, 0, 1, TERMINATED, WRITE(.timeout_ns = 0)));
    FAILS(try_transition(writer, 0, 1, TERMINATED, WRITE(.timeout_ns = 0)), RR_TIMEOUT, "pacing");
}

TEST(many, uniform_draws_are_even_when_nearly_all_rings_are_empty)
{
    rr_table *table = row_table(10 * 2000, CREATE(.streams = 2000));
    rr_writer *writer = new_writer(table, NULL);
    int64_t ids[12];
    OK(try_extend(writer, 0, 9, WRITE(.stream = 7, .ids = ids)));
    OK(try_extend(writer, 9, 3, WRITE(.stream = 1999, .ids = ids + 9)));
    check_draws(new_sampler(table, NULL), ids, NULL, COUNT(ids));
}

static void hold_a_seat_and_a_slot(void *table)
{
    new_writer(table, NULL);
    new_sampler(table, NULL);
    child_pause();
}

static pid_t fill_with_owners(rr_table *table)
{
    for (int i = 0; i < MANY; i++) {
        EQ(rr_writer_index(new_writer(table, NULL)), i);
        new_sampler(table, NULL);
    }
    return child_start_until_pause(hold_a_seat_and_a_slot, table);
}

TEST(many, a_dead_owner_s_place_is_taken_first_behind_many_that_live)
{
    rr_table *table = row_table(1000, CREATE(.writers = 100, .readers = 100));
    pid_t child = fill_with_owners(table);
    EQ(rr_writer_index(new_writer(table, NULL)), MANY + 1);
    child_kill(child);
    EQ(rr_writer_index(new_writer(table, NULL)), MANY);
    new_sampler(table, NULL);
    SAME_TEXT(stat_text(table, text("readers.%d.state", MANY)), "alive");
}

TEST(many, the_last_place_is_found_although_its_dead_owner_s_pid_lives_on)
{
    rr_table *table = row_table(1000, CREATE(.writers = MANY + 1, .readers = MANY + 1));
    pid_t child = fill_with_owners(table);
    CHECK(kill(child, SIGKILL) == 0);
    siginfo_t zombie;
    CHECK(waitid(P_PID, (id_t)child, &zombie, WEXITED | WNOWAIT) == 0);
    EQ(rr_writer_index(new_writer(table, WRITER(.timeout_ns = 0))), MANY);
    new_sampler(table, NULL);
    child_wait(child);
}

TEST(many, a_timeout_looks_past_dead_writers_but_not_at_all_that_live)
{
    rr_table *table = row_table(1000, CREATE(.writers = 100));
    pid_t dead = child_start_until_pause(hold_a_seat_and_a_slot, table);
    for (int i = 0; i < MANY; i++)
        new_writer(table, NULL);
    child_kill(dead);
    rr_sampler *sampler = new_sampler(table, NULL);
    FAILS(try_sample(sampler, sampler_batch(sampler, 1), 0), RR_TIMEOUT,
          "the first writers: 4 alive, 1 dead");
}
