/* Input that speaks against a writer's autoreset mode, and the counts of how episodes end. */
#include "support/harness.h"
#include "support/warnings.h"

static rr_table *table;
static rr_writer *writer;
static int64_t id;

static struct warnings *start(rr_autoreset mode)
{
    table = episode_table(64, CREATE(.prioritized = true));
    writer = new_writer(table, WRITER(.autoreset = mode));
    return catch_warnings();
}

static int step(float next_obs, float reward, bool ends, const float *final_obs)
{
    int32_t action = 0;
    return rr_vector_step(writer, BUFS(BUF(next_obs), BUF(action), BUF(reward)), 3, &ends,
                          &(bool){false}, final_obs ? BUFS(BUF(*final_obs)) : NULL, 1,
                          WRITE(.ids = &id));
}

static void transition(float obs, float next_obs, float reward, bool ends)
{
    int32_t action = 0;
    OK(rr_vector_transition(writer, BUFS(BUF(obs)), 1,
                            BUFS(BUF(next_obs), BUF(action), BUF(reward)), 3, &ends, &(bool){false},
                            WRITE(.ids = &id)));
}

static batch *steps_held(void)
{
    return every_view(table, new_sampler(table, NULL));
}

TEST(autoreset, a_final_obs_that_differs_warns_once_in_the_modes_that_do_not_use_it)
{
    const rr_autoreset modes[] = {RR_AUTORESET_NEXT_STEP, RR_AUTORESET_DISABLED};
    for (size_t i = 0; i < COUNT(modes); i++) {
        struct warnings *warnings = start(modes[i]);
        OK(try_reset(writer, 0, NULL));
        OK(step(1, 1, false, &(float){99}));
        OK(step(2, 1, true, &(float){2}));
        EQ(warnings->count, 0);
        for (int episode = 0; episode < 2; episode++) {
            OK(try_reset(writer, 0, NULL));
            OK(step(100, 1, true, &(float){1}));
        }
        EQ(warnings->count, 1);
        CHECK(warnings->kind == RR_WARN_FINAL_OBS && strstr(warnings->message, "same_step"));
    }
}

TEST(autoreset, a_hook_can_refuse_the_call_each_time_and_nothing_is_stored)
{
    start(RR_AUTORESET_NEXT_STEP)->refuses = true;
    OK(try_reset(writer, 0, NULL));
    for (int i = 0; i < 2; i++)
        FAILS(step(100, 1, true, &(float){1}), RR_INTERRUPTED, "same_step");
    EQ(rr_size(table), 0);
    OK(step(1, 1, true, NULL));
    HOLDS(steps_held(), "next_obs", 1);
}

TEST(autoreset, a_resetting_tick_with_a_reward_or_a_flag_warns)
{
    for (int sign = 0; sign < 3; sign++) {
        struct warnings *warnings = start(RR_AUTORESET_NEXT_STEP);
        OK(try_reset(writer, 0, NULL));
        OK(step(1, 1, true, NULL));
        OK(step(100, sign == 1, sign == 2, NULL));
        EQ(id, -1);
        EQ(warnings->count, sign != 0);
        CHECK(sign == 0 || warnings->kind == RR_WARN_RESET_TICK);
    }
}

TEST(autoreset, a_transition_that_is_the_resetting_tick_stores_no_step)
{
    struct warnings *warnings = start(RR_AUTORESET_NEXT_STEP);
    transition(0, 1, 1, true);
    transition(1, 100, 0, false);
    EQ(id, -1);
    transition(100, 101, 1, false);
    HOLDS(steps_held(), "obs", 0, 100);
    HOLDS(steps_held(), "next_obs", 1, 101);
    EQ(warnings->count, 0);
}

TEST(autoreset, a_caller_who_leaves_the_resetting_tick_out_loses_nothing)
{
    struct warnings *warnings = start(RR_AUTORESET_NEXT_STEP);
    transition(0, 1, 0, true);
    transition(100, 101, 0, true);
    EQ(warnings->count, 0);
    transition(101, 102, 0, false);
    HOLDS(steps_held(), "obs", 0, 100, 101);
    CHECK(warnings->count == 1 && warnings->kind == RR_WARN_EPISODE_END);
}

TEST(autoreset, a_step_from_the_last_observation_is_kept_if_it_may_be_real)
{
    for (int why = 0; why < 3; why++) {
        check_context("reason %d", why);
        struct warnings *warnings = start(RR_AUTORESET_NEXT_STEP);
        /* The episode ends where it began; or the step has a reward; or it has a flag. */
        transition(why == 0 ? 5 : 0, 1, 0, false);
        transition(1, 5, 0, true);
        transition(5, 6, why == 1, why == 2);
        HOLDS(steps_held(), "next_obs", 1, 5, 6);
        EQ(warnings->count, 1);
    }
}

TEST(autoreset, discrete_observations_are_stored_with_a_warning_and_images_are_not_discrete)
{
    const int64_t sizes[] = {1, 84 * 84};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const rr_field fields[] = {{"obs", RR_UINT8, .ndim = 1, .shape = {sizes[i]}},
                                   step_fields[2]};
        table = new_table(fields, 2, 64, CREATE(.episodes = true));
        writer = new_writer(table, WRITER(.autoreset = RR_AUTORESET_NEXT_STEP));
        struct warnings *warnings = catch_warnings();
        uint8_t *frames = new_zeroed(3, (size_t)sizes[i]);
        frames[sizes[i]] = 1;
        frames[2 * sizes[i]] = 2;
        float reward = 0;
        for (int tick = 0; tick < 2; tick++) {
            rr_buf obs = {frames + tick * sizes[i], (size_t)sizes[i]};
            rr_buf next = {frames + (tick + 1) * sizes[i], (size_t)sizes[i]};
            OK(rr_transition(writer, &obs, 1, BUFS(next, BUF(reward)), 2, tick == 0, false, NULL));
        }
        EQ(rr_size(table), i == 0 ? 2 : 1);
        EQ(warnings->count, i == 0);
    }
}

TEST(autoreset, same_step_transitions_warn_of_a_reset_observation_given_as_the_last)
{
    struct warnings *warnings = start(RR_AUTORESET_SAME_STEP);
    transition(0, 1, 1, true);
    transition(100, 200, 1, true);
    EQ(warnings->count, 0);
    transition(200, 201, 1, false);
    CHECK(warnings->count == 1 && strstr(warnings->message, "final_obs"));
    EQ(rr_size(table), 3);
}

TEST(autoreset, the_id_and_the_priority_of_a_resetting_tick_are_passed_over)
{
    start(RR_AUTORESET_NEXT_STEP);
    transition(0, 1, 1, true);
    int64_t ids[] = {id, 0};
    float zero = 0;
    OK(rr_vector_step(writer, BUFS(BUF(zero), BUF(zero), BUF(zero)), 3, &(bool){false},
                      &(bool){false}, NULL, 0,
                      WRITE(.ids = ids + 1, .priorities = &(double){1000}, .priority_count = 1)));
    size_t updated;
    OK(rr_update_priorities(table, ids, (double[]){2, 500}, 2, &updated));
    EQ(updated, 1);
    EQ(stat_number(table, "priorities.max"), 2);
    EQ(stat_number(table, "priorities.late"), 0);
}

static void die_in_an_episode(void *unused)
{
    (void)unused;
    play(new_writer(table, NULL), 0, 2, GOES_ON);
}

TEST(autoreset, stats_count_how_episodes_end)
{
    start(RR_AUTORESET_UNSET);
    const ending endings[] = {TERMINATED, TRUNCATED, GOES_ON, BOTH_ENDINGS, TRUNCATED, GOES_ON};
    for (size_t i = 0; i < COUNT(endings); i++)
        play(writer, 0, 2, endings[i]);
    release(writer);
    child_join(child_start(die_in_an_episode, NULL));
    /* A reset with no step is no episode. */
    writer = new_writer(table, NULL);
    OK(try_reset(writer, 0, NULL));
    OK(try_reset(writer, 0, NULL));
    release(writer);
    SAME_TEXT(stat_text(table, "endings"),
              "{\"episodes\":7,\"terminated\":2,\"truncated\":2,\"cut\":3,\"both_flags\":1}");
}
