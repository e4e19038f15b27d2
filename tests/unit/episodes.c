/* Episodes on one stream, with the values worked out by hand. */
#include "support/harness.h"

#define VIEWS(table, ...) every_view(table, new_sampler(table, SAMPLER(__VA_ARGS__)))

static rr_table *played(uint64_t capacity, int first, int last, ending end, rr_writer **writer)
{
    rr_table *table = episode_table(capacity, NULL);
    *writer = new_writer(table, NULL);
    play(*writer, first, last, end);
    return table;
}

TEST(episodes, a_time_limit_keeps_the_last_observation_and_the_discount)
{
    for (ending end = TERMINATED; end <= BOTH_ENDINGS; end++) {
        rr_writer *writer;
        rr_table *table = played(32, 10, 13, end, &writer);
        play(writer, 100, 101, GOES_ON);
        batch *views = VIEWS(table, .gamma = 0.9);
        HOLDS(views, "obs", 10, 11, 12, 100);
        HOLDS(views, "next_obs", 11, 12, 13, 101);
        HOLDS(views, "action", -11, -12, -13, -101);
        HOLDS(views, "terminated", 0, 0, end != TRUNCATED, 0);
        HOLDS(views, "truncated", 0, 0, end == TRUNCATED, 0);
        HOLDS(views, "discount", 0.9, 0.9, end == TRUNCATED ? 0.9 : 0, 0.9);
    }
}

TEST(episodes, the_newest_row_starts_no_step)
{
    rr_writer *writer;
    rr_table *table = played(32, 1, 1, GOES_ON, &writer);
    EQ(VIEWS(table)->count, 0);
    int64_t ids[4];
    for (int i = 0; i < 4; i++)
        OK(try_step(writer, (float)i + 2, 1, GOES_ON, WRITE(.ids = &ids[i])));
    batch *views = VIEWS(table);
    HOLDS(views, "obs", 1, 2, 3, 4);
    HOLDS(views, "next_obs", 2, 3, 4, 5);
    CHECK(memcmp(views->ids, ids, sizeof ids) == 0);
    EQ(views->output_count, 6);
}

TEST(episodes, a_return_stops_at_a_truncation)
{
    rr_writer *writer;
    rr_table *table = played(32, 0, 1, GOES_ON, &writer);
    OK(try_step(writer, 2, 2, TRUNCATED, NULL));
    OK(try_reset(writer, 50, NULL));
    OK(try_step(writer, 51, 100, GOES_ON, NULL));
    batch *views = VIEWS(table, .n_step = 3, .gamma = 0.5);
    HOLDS(views, "reward", 2, 2);
    HOLDS(views, "discount", 0.25, 0.5);
    HOLDS(views, "next_obs", 2, 2);
}

TEST(episodes, windows_shorten_at_an_episodes_end)
{
    rr_writer *writer;
    rr_table *table = played(32, 0, 4, TRUNCATED, &writer);
    play(writer, 10, 14, TERMINATED);
    batch *views = VIEWS(table, .n_step = 3, .gamma = 0.9);
    HOLDS(views, "reward", 2.71, 2.71, 1.9, 1, 2.71, 2.71, 1.9, 1);
    HOLDS(views, "discount", 0.729, 0.729, 0.81, 0.9, 0.729, 0, 0, 0);
    HOLDS(views, "steps", 3, 3, 2, 1, 3, 3, 2, 1);
    HOLDS(views, "action", -1, -2, -3, -4, -11, -12, -13, -14);
}

TEST(episodes, the_newest_steps_wait_for_their_successors_unless_partial)
{
    rr_writer *writer;
    rr_table *table = played(32, 0, 4, GOES_ON, &writer);
    HOLDS(VIEWS(table, .n_step = 3, .gamma = 1), "obs", 0, 1);
    batch *views = VIEWS(table, .n_step = 3, .gamma = 1, .partial = true);
    HOLDS(views, "reward", 3, 3, 2, 1);
    HOLDS(views, "truncated", 0, 0, 0, 0);
}

TEST(episodes, an_early_reset_or_a_close_truncates)
{
    rr_writer *writer;
    rr_table *table = played(32, 0, 2, GOES_ON, &writer);
    rr_sampler *sampler = new_sampler(table, SAMPLER(.n_step = 3, .gamma = 1));
    EQ(every_view(table, sampler)->count, 0);
    play(writer, 10, 11, GOES_ON);
    HOLDS(every_view(table, sampler), "truncated", 1, 1);
    release(writer);
    HOLDS(every_view(table, sampler), "next_obs", 2, 2, 11);
    writer = new_writer(table, NULL);
    FAILS(try_step(writer, 12, 1, GOES_ON, NULL), RR_INVALID, "reset");
    OK(try_transition(writer, 11, 12, GOES_ON, NULL));
    HOLDS(VIEWS(table), "truncated", 0, 1, 1, 0);
}

TEST(episodes, stacks_are_padded_at_an_episodes_start)
{
    rr_writer *writer;
    rr_table *table = played(32, 1, 2, TRUNCATED, &writer);
    play(writer, 7, 8, GOES_ON);
    batch *repeated = VIEWS(table, .stack = 3);
    HOLDS(repeated, "obs", 1, 1, 1, 7, 7, 7);
    HOLDS(repeated, "next_obs", 1, 1, 2, 7, 7, 8);
    batch *zeroed = VIEWS(table, .stack = 3, .pad = RR_PAD_ZERO);
    HOLDS(zeroed, "obs", 0, 0, 1, 0, 0, 7);
    HOLDS(zeroed, "next_obs", 0, 1, 2, 0, 7, 8);
}

TEST(episodes, evicted_history_is_never_padded)
{
    rr_writer *writer;
    rr_table *table = played(8, 1, 11, GOES_ON, &writer);
    HOLDS(VIEWS(table, .stack = 4), "obs", 4, 5, 6, 7, 5, 6, 7, 8, 6, 7, 8, 9, 7, 8, 9, 10);
}

TEST(episodes, sequences_keep_their_period_and_mask_their_padding)
{
    rr_writer *writer;
    rr_table *table = played(32, 1, 6, TERMINATED, &writer);
    play(writer, 11, 12, GOES_ON);
    batch *whole = VIEWS(table, .length = 3, .period = 2);
    HOLDS(whole, "obs", 1, 2, 3, 3, 4, 5);
    HOLDS(whole, "first", 1, 0, 0, 0, 0, 0);
    HOLDS(whole, "terminated", 0, 0, 0, 0, 0, 1);
    batch *padded = VIEWS(table, .length = 3, .period = 4, .partial = true);
    HOLDS(padded, "next_obs", 2, 3, 4, 6, 0, 0, 12, 0, 0);
    HOLDS(padded, "mask", 1, 1, 1, 1, 0, 0, 1, 0, 0);
}

TEST(episodes, transition_continues_only_from_the_last_observation)
{
    rr_table *table = episode_table(32, NULL);
    rr_writer *writer = new_writer(table, NULL);
    OK(try_transition(writer, 1, 2, GOES_ON, NULL));
    OK(try_transition(writer, 2, 3, GOES_ON, NULL));
    OK(try_transition(writer, 7, 8, TERMINATED, NULL));
    OK(try_transition(writer, 8, 9, GOES_ON, NULL));
    OK(try_step(writer, 10, 1, GOES_ON, NULL));
    batch *views = VIEWS(table, .length = 1);
    HOLDS(views, "obs", 1, 2, 7, 8, 9);
    HOLDS(views, "first", 1, 0, 1, 1, 0);
    HOLDS(views, "truncated", 0, 1, 0, 0, 0);
}

TEST(episodes, calls_out_of_order_or_of_the_wrong_kind_write_nothing)
{
    rr_table *table = episode_table(32, NULL);
    rr_writer *writer = new_writer(table, NULL);
    FAILS(try_step(writer, 1, 1, GOES_ON, NULL), RR_INVALID, "reset");
    play(writer, 0, 1, TERMINATED);
    FAILS(try_step(writer, 2, 1, GOES_ON, NULL), RR_INVALID, "reset");
    play(writer, 5, 6, GOES_ON);
    float one = 1;
    double wide = 1;
    rr_buf *values = BUFS(BUF(one), BUF(one), BUF(one));
    FAILS(rr_add(writer, values, 3, NULL), RR_INVALID, "episodes");
    FAILS(rr_extend(writer, values, 3, 1, NULL), RR_INVALID, "episodes");
    FAILS(rr_reserve(writer, values, 3, NULL), RR_INVALID, "episodes");
    FAILS(rr_reset(writer, BUFS(BUF(wide)), 1, NULL), RR_INVALID, "obs", "8");
    FAILS(rr_reset(writer, values, 3, NULL), RR_INVALID, "3");
    values[2] = BUF(wide);
    FAILS(rr_step(writer, values, 3, false, false, NULL), RR_INVALID, "reward");
    FAILS(rr_transition(writer, values, 1, values, 3, false, false, NULL), RR_INVALID, "reward");
    OK(try_step(writer, 7, 1, GOES_ON, NULL));
    HOLDS(VIEWS(table), "truncated", 0, 0, 0);

    rr_writer *plain = new_writer(new_table(step_fields, STEP_FIELDS, 8, NULL), NULL);
    FAILS(try_reset(plain, 1, NULL), RR_INVALID, "episodes");
    FAILS(try_step(plain, 1, 1, GOES_ON, NULL), RR_INVALID, "episodes");
    FAILS(try_transition(plain, 1, 2, GOES_ON, NULL), RR_INVALID, "episodes");
}

TEST(episodes, a_view_that_can_never_be_drawn_is_refused)
{
    rr_table *table = episode_table(8, NULL);
    rr_sampler *sampler = NULL;
#define REFUSED(word, ...)                                                                         \
    FAILS(rr_sampler_open(table, SAMPLER(__VA_ARGS__), &sampler), RR_INVALID, word)
    REFUSED("8", .length = 8);
    REFUSED("stack", .stack = RR_MAX_STACK + 1);
    REFUSED("stack", .stacks = (uint32_t[]){2, 2}, .stack_count = 2);
    REFUSED("gamma", .n_step = 2);
    REFUSED("n_step", .n_step = 0);
    REFUSED("gamma", .gamma = 1.5);
    REFUSED("gamma", .gamma = NAN);
    REFUSED("pad", .stack = 2, .pad = 5);
    REFUSED("", .length = UINT32_MAX, .stack = 2);
    REFUSED("", .n_step = UINT32_MAX, .gamma = 1, .stack = 2);
    play(new_writer(table, NULL), 0, 20, GOES_ON);
    EQ(VIEWS(table, .length = 7)->count, 1);
}

TEST(episodes, nested_observations_stack_by_field_and_extras_come_back)
{
    const rr_field fields[] = {{"obs" RR_KEY "pixels", RR_UINT8, .ndim = 1, .shape = {2}},
                               {.name = "obs" RR_KEY "speed", .dtype = RR_FLOAT64},
                               {"reward", RR_FLOAT64, .ndim = 1, .shape = {2}},
                               {.name = "log_prob", .dtype = RR_FLOAT64}};
    rr_table *table = new_table(fields, 4, 16, CREATE(.episodes = true));
    rr_writer *writer = new_writer(table, NULL);
    for (uint8_t t = 1; t <= 3; t++) {
        uint8_t pixels[] = {t, 10 * t};
        double numbers[] = {t / 2.0, -t};
        rr_buf *values = BUFS(BUF(pixels), BUF(numbers[0]), BUF(numbers), BUF(numbers[1]));
        OK(t == 1 ? rr_reset(writer, values, 2, NULL)
                  : rr_step(writer, values, 4, false, false, NULL));
    }
    batch *views =
        VIEWS(table, .stacks = (uint32_t[]){2, 0}, .stack_count = 2, .n_step = 2, .gamma = 0.5);
    HOLDS(views, "obs" RR_KEY "pixels", 1, 10, 1, 10);
    HOLDS(views, "next_obs" RR_KEY "pixels", 2, 20, 3, 30);
    HOLDS(views, "next_obs" RR_KEY "speed", 1.5);
    HOLDS(views, "reward", 1.75, -3.5);
    HOLDS(views, "log_prob", -2);
    EQ(VIEWS(table, .fields = NAMES("next_obs", "truncated"), .field_count = 2)->output_count, 3);
}

static int push_stack(rr_writer *writer, bool reset, uint8_t a, uint8_t b, uint8_t c)
{
    uint8_t stack[] = {a, b, c};
    float reward = c;
    rr_buf *values = BUFS(BUF(stack), BUF(reward));
    return reset ? rr_reset(writer, values, 1, NULL) : rr_step(writer, values, 2, 0, 0, NULL);
}

TEST(episodes, stacked_observations_come_back_as_they_arrived)
{
    const rr_field fields[] = {{"obs", RR_UINT8, .ndim = 1, .shape = {3}, .stacked = 3},
                               step_fields[2]};
    rr_table *table = new_table(fields, 2, 9, CREATE(.episodes = true));
    rr_writer *writer = new_writer(table, NULL);
    OK(push_stack(writer, true, 1, 2, 3));
    OK(push_stack(writer, false, 2, 3, 4));
    FAILS(push_stack(writer, false, 9, 4, 5), RR_INVALID, "obs", "stack");
    FAILS(push_stack(writer, false, 3, 9, 5), RR_INVALID, "obs", "stack");
    OK(push_stack(writer, false, 3, 4, 5));
    OK(push_stack(writer, true, 0, 0, 7));
    OK(push_stack(writer, false, 0, 7, 8));
    batch *views = VIEWS(table);
    HOLDS(views, "obs", 1, 2, 3, 2, 3, 4, 0, 0, 7);
    HOLDS(views, "next_obs", 2, 3, 4, 3, 4, 5, 0, 7, 8);
    HOLDS(views, "truncated", 0, 1, 0);
    OK(push_stack(writer, false, 7, 8, 9));
    HOLDS(VIEWS(table), "reward", 5, 8, 9);
}

TEST(episodes, transitions_may_bring_stacks_of_different_depths)
{
    const rr_field fields[] = {{"obs" RR_ITEM "0", RR_UINT8, .ndim = 1, .shape = {4}, .stacked = 4},
                               {"obs" RR_ITEM "1", RR_UINT8, .ndim = 1, .shape = {2}, .stacked = 2},
                               step_fields[2]};
    rr_table *table = new_table(fields, 3, 12, CREATE(.episodes = true, .chunk_rows = 2));
    rr_writer *writer = new_writer(table, NULL);
    uint8_t film[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    float reward = 0;
#define STACKS(at) {film + (at), 4}, {film + (at) + 2, 2}
#define TRANSITION(from, to)                                                                       \
    rr_transition(writer, BUFS(STACKS(from)), 2, BUFS(STACKS(to), BUF(reward)), 3, 0, 0, NULL)
    FAILS(TRANSITION(0, 2), RR_INVALID, "stack");
    OK(TRANSITION(0, 1));
    OK(TRANSITION(1, 2));
    OK(TRANSITION(4, 5));
    batch *views = VIEWS(table);
    HOLDS(views, "obs" RR_ITEM "0", 1, 2, 3, 4, 2, 3, 4, 5, 5, 6, 7, 8);
    HOLDS(views, "next_obs" RR_ITEM "1", 4, 5, 5, 6, 8, 9);
    HOLDS(views, "truncated", 0, 1, 0);
    FAILS(rr_sampler_open(table, SAMPLER(.stacks = (uint32_t[]){2, 0}, .stack_count = 2),
                          &(rr_sampler *){NULL}),
          RR_INVALID, "stack");
}

TEST(episodes, returns_sum_rewards_of_any_dtype)
{
    const struct {
        uint64_t bits;
        double value;
    } rewards[] = {{1, 1},
                   {0xfe, -2},
                   {0xfffd, -3},
                   {0xfffffffc, -4},
                   {UINT64_MAX, -1},
                   {200, 200},
                   {60000, 60000},
                   {4000000000, 4e9},
                   {UINT64_C(1) << 63, 0x1p63},
                   {0xbe00, -1.5},
                   {0x4020, 2.5},
                   {0x3f000000, 0.5},
                   {UINT64_C(1) << 62, 2}};
    for (size_t i = 0; i < COUNT(rewards); i++) {
        const rr_field fields[] = {step_fields[0],
                                   {.name = "reward", .dtype = (rr_dtype)(RR_BOOL + i)}};
        check_context("%s", rr_dtype_name(fields[1].dtype));
        rr_table *table = new_table(fields, 2, 8, CREATE(.episodes = true));
        rr_writer *writer = new_writer(table, NULL);
        float obs = 0;
        rr_buf *values = BUFS(BUF(obs), {(void *)&rewards[i].bits, rr_field_bytes(&fields[1])});
        for (int step = 0; step < 2; step++)
            OK(rr_transition(writer, values, 1, values, 2, false, false, NULL));
        HOLDS(VIEWS(table, .n_step = 2, .gamma = 0.5), "reward", 1.5 * rewards[i].value);
    }
}

TEST(episodes, each_frame_is_stored_once)
{
    const rr_field fields[] = {{"obs", RR_UINT8, .ndim = 3, .shape = {4, 84, 84}, .stacked = 4},
                               step_fields[2]};
    rr_plan_result plan = {.size = sizeof plan};
    OK(rr_plan(fields, 2, 1000000, CREATE(.episodes = true), &plan));
    CHECK(plan.bytes / 1000000 < 84 * 84 * 105 / 100);
}

TEST(episodes, draws_are_uniform_when_little_can_be_drawn)
{
    rr_table *table = episode_table(20000, NULL);
    rr_writer *writer = new_writer(table, NULL);
    rr_sampler *sampler = new_sampler(table, SAMPLER(.length = 5));
    for (int lap = 0; lap < 3; lap++) {
        for (int episode = 0; episode < 5000; episode++)
            play(writer, 0, episode % 2000 == 700 ? 6 + lap : 3, TERMINATED);
        EQ(every_view(table, sampler)->count, 3 * (2 + lap));
    }
}
