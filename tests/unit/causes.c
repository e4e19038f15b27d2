/* A refusal names the real cause, with its numbers and the way forward. */
#include "support/harness.h"

static int try_again(const rr_field *fields, uint64_t capacity, rr_create_opts *opts)
{
    rr_table *table = NULL;
    opts->name = "t";
    opts->if_exists = RR_IF_EXISTS_OPEN;
    int status = rr_create(fields, 1, capacity, opts, &table);
    rr_close(table);
    return status;
}

TEST(causes, a_table_that_differs_gives_both_values)
{
    const rr_field x = {.name = "x", .dtype = RR_INT8};
    OK(try_again(&x, 2000, CREATE(.writers = 2)));
    FAILS(try_again(&x, 3000, CREATE(.writers = 2)), RR_EXISTS, "capacity", "2,000", "3,000");
    FAILS(try_again(&x, 0, CREATE(.writers = 2, .capacities = (uint64_t[]){500, 1500})), RR_EXISTS,
          "1,000 for writer 0", "500");
    FAILS(try_again(&x, 2000, CREATE(.writers = 4)), RR_EXISTS, "writers: it has 2", "for 4");
    FAILS(try_again(&x, 2000, CREATE(.writers = 2, .stall_timeout_ns = RR_SECOND / 2)), RR_EXISTS,
          "stall_timeout", "0.5");
    FAILS(try_again(&(rr_field){.name = "x", .dtype = RR_INT16}, 2000, CREATE(.writers = 2)),
          RR_EXISTS, "\"x\" int8", "\"x\" int16");
}

/* Another release may choose other blocks for the same arguments. */
TEST(causes, a_block_size_that_the_caller_left_open_is_no_difference)
{
    const rr_field x = {.name = "x", .dtype = RR_INT8, .compress = true};
    OK(try_again(&x, 100, CREATE(.memory = 1 << 20, .block_bytes = 1 << 16)));
    OK(try_again(&x, 100, CREATE(.memory = 1 << 20)));
    FAILS(try_again(&x, 100, CREATE(.memory = 1 << 20, .block_bytes = 1 << 15)), RR_EXISTS,
          "block_bytes");
}

TEST(causes, a_seat_or_a_name_that_the_caller_holds_itself_is_said_to_be_its_own)
{
    rr_table *table = row_table(8, CREATE(.consumers = NAMES("log"), .consumer_count = 1));
    new_writer(table, NULL);
    new_follower(table, FOLLOWER(.consumer = "log"));
    rr_writer *writer;
    rr_follower *follower;
    FAILS(rr_writer_open(table, WRITER(.timeout_ns = 0), &writer), RR_BUSY, "this process",
          "close");
    FAILS(rr_writer_open(table, WRITER(.timeout_ns = 0, .index = 0), &writer), RR_BUSY,
          "this process", "close");
    FAILS(rr_follower_open(table, FOLLOWER(.consumer = "log", .timeout_ns = 0), &follower), RR_BUSY,
          "this process", "close");
}

static int try_id(rr_table *table, const rr_sampler_opts *opts, int64_t id)
{
    rr_sampler *sampler = new_sampler(table, opts);
    return try_get(sampler, &id, sampler_batch(sampler, 1));
}

TEST(causes, get_says_why_an_id_cannot_be_drawn)
{
    rr_table *table = episode_table(10, NULL);
    rr_writer *writer = new_writer(table, NULL);
    play(writer, 0, 6, TERMINATED); /* rows 0 to 6 */
    play(writer, 0, 4, GOES_ON);    /* rows 7 to 11, so 0 and 1 are evicted */
    FAILS(try_id(table, NULL, 2), RR_EVICTED, "was evicted");
    FAILS(try_id(table, SAMPLER(.stack = 3), 3), RR_EVICTED, "stack");
    FAILS(try_id(table, SAMPLER(.length = 3), 6), RR_EVICTED, "end first");
    FAILS(try_id(table, SAMPLER(.length = 2, .period = 2), 9), RR_EVICTED, "period");
    FAILS(try_id(table, NULL, 7), RR_EVICTED, "reset");
    FAILS(try_id(table, SAMPLER(.n_step = 3, .gamma = 1), 11), RR_EVICTED, "too new");
    FAILS(try_id(table, NULL, 12), RR_EVICTED, "never existed");
    FAILS(try_id(table, NULL, -1), RR_EVICTED, "resetting tick");
}

TEST(causes, a_reward_that_is_a_dict_is_told_to_be_an_array)
{
    const rr_field fields[] = {step_fields[0],
                               {.name = "reward" RR_KEY "red", .dtype = RR_FLOAT32}};
    rr_table *table;
    FAILS(rr_create(fields, 2, 8, CREATE(.episodes = true), &table), RR_INVALID, "reward/red",
          "array");
}

static int break_stack(rr_field obs, bool ends)
{
    rr_table *table = new_table((rr_field[]){obs, step_fields[2]}, 2, 64, CREATE(.episodes = true));
    rr_writer *writer = new_writer(table, NULL);
    size_t bytes = rr_field_bytes(&obs);
    rr_buf zeros = {new_zeroed(bytes, 1), bytes};
    rr_buf ones = {memset(new_zeroed(bytes, 1), 1, bytes), bytes};
    float reward = 0;
    OK(rr_reset(writer, &zeros, 1, NULL));
    return rr_step(writer, BUFS(ones, BUF(reward)), 2, ends, false, NULL);
}

TEST(causes, a_stack_that_does_not_continue_is_given_its_likely_cause)
{
    const rr_field last = {"obs", RR_UINT8, .ndim = 3, .shape = {8, 8, 4}, .stacked = 4};
    const rr_field first = {"obs", RR_UINT8, .ndim = 3, .shape = {4, 8, 8}, .stacked = 4};
    FAILS(break_stack(last, false), RR_INVALID, "last axis");
    FAILS(break_stack(first, true), RR_INVALID, "after a reset", "final_obs");
    FAILS(break_stack(first, false), RR_INVALID, "oldest frame");
}
