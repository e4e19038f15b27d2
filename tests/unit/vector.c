/* Episodes of vector environments. */
#include "support/harness.h"

struct pair {
    rr_table *table;
    rr_writer *writer;
    int64_t ids[2];
};

static int reset_pair(struct pair *pair, float a, float b, const bool *mask)
{
    float obs[] = {a, b};
    return rr_vector_reset(pair->writer, BUFS(BUF(obs)), 1, mask, NULL);
}

static struct pair new_pair(rr_autoreset mode)
{
    struct pair pair = {.table = episode_table(64, CREATE(.streams = 2))};
    pair.writer = new_writer(pair.table, WRITER(.autoreset = mode));
    OK(reset_pair(&pair, 0, 100, NULL));
    return pair;
}

/* The first environment terminates, and the second is truncated. */
static int step_pair(struct pair *pair, const float *obs, const bool *ends, const float *final)
{
    int32_t actions[] = {1, 2};
    float rewards[] = {1, 1};
    return rr_vector_step(pair->writer, BUFS({(void *)obs, 8}, BUF(actions), BUF(rewards)), 3,
                          (bool[]){ends[0], false}, (bool[]){false, ends[1]},
                          final ? BUFS({(void *) final, 8}) : NULL, final ? 1 : 0,
                          WRITE(.ids = pair->ids));
}

#define TWO(a, b) ((const float[]){a, b})
#define ENDS(a, b) ((const bool[]){a, b})

/* For the last step of the second environment alone. */
static void step_second(struct pair *pair, float obs)
{
    int32_t action = 2;
    float reward = 1;
    OK(rr_vector_step(pair->writer, BUFS(BUF(obs), BUF(action), BUF(reward)), 3, &(bool){false},
                      &(bool){false}, NULL, 0,
                      WRITE(.streams = &(uint32_t){1}, .stream_count = 1)));
}

static void check_four_and_five_steps(const struct pair *pair)
{
    batch *views = every_view(pair->table, new_sampler(pair->table, NULL));
    HOLDS(views, "obs", 0, 1, 10, 11, 100, 101, 102, 110, 111);
    HOLDS(views, "next_obs", 1, 2, 11, 12, 101, 102, 103, 111, 112);
    HOLDS(views, "action", 1, 1, 1, 1, 2, 2, 2, 2, 2);
    HOLDS(views, "terminated", 0, 1, 0, 1, 0, 0, 0, 0, 0);
    HOLDS(views, "truncated", 0, 0, 0, 0, 0, 0, 1, 0, 0);
}

TEST(vector, next_step_mode_stores_no_step_for_the_resetting_tick)
{
    struct pair pair = new_pair(RR_AUTORESET_NEXT_STEP);
    const float obs[][2] = {{1, 101}, {2, 102}, {10, 103}, {11, 110}, {12, 111}, {20, 112}};
    for (size_t tick = 0; tick < COUNT(obs); tick++) {
        OK(step_pair(&pair, obs[tick], ENDS(tick % 3 == 1, tick == 2), NULL));
        EQ(pair.ids[0] == -1, tick % 3 == 2);
        EQ(pair.ids[1] == -1, tick == 3);
    }
    check_four_and_five_steps(&pair);
}

TEST(vector, same_step_mode_stores_the_same)
{
    struct pair pair = new_pair(RR_AUTORESET_SAME_STEP);
    OK(step_pair(&pair, TWO(1, 101), ENDS(0, 0), NULL));
    FAILS(step_pair(&pair, TWO(10, 102), ENDS(1, 0), NULL), RR_INVALID, "final_obs");
    OK(step_pair(&pair, TWO(10, 102), ENDS(1, 0), TWO(2, NAN)));
    FAILS(step_pair(&pair, TWO(11, 110), ENDS(0, 1), NULL), RR_INVALID, "final_obs");
    OK(step_pair(&pair, TWO(11, 110), ENDS(0, 1), TWO(NAN, 103)));
    OK(step_pair(&pair, TWO(20, 111), ENDS(1, 0), TWO(12, NAN)));
    HOLDS(get(new_sampler(pair.table, NULL), pair.ids, 2), "next_obs", 12, 111);
    step_second(&pair, 112);
    check_four_and_five_steps(&pair);
}

TEST(vector, disabled_mode_stores_the_same)
{
    struct pair pair = new_pair(RR_AUTORESET_DISABLED);
    OK(step_pair(&pair, TWO(1, 101), ENDS(0, 0), NULL));
    OK(step_pair(&pair, TWO(2, 102), ENDS(1, 0), NULL));
    OK(reset_pair(&pair, 10, NAN, ENDS(1, 0)));
    OK(step_pair(&pair, TWO(11, 103), ENDS(0, 1), NULL));
    FAILS(step_pair(&pair, TWO(12, 111), ENDS(1, 0), NULL), RR_INVALID, "reset", "1");
    OK(reset_pair(&pair, NAN, 110, ENDS(0, 1)));
    OK(step_pair(&pair, TWO(12, 111), ENDS(1, 0), NULL));
    step_second(&pair, 112);
    check_four_and_five_steps(&pair);
}

TEST(vector, transitions_store_the_same_with_no_mode)
{
    struct pair pair = new_pair(RR_AUTORESET_UNSET);
    FAILS(step_pair(&pair, TWO(1, 101), ENDS(0, 0), NULL), RR_INVALID, "autoreset");
    const float obs[][2] = {{0, 100}, {1, 101}, {10, 102}, {11, 110}};
    for (size_t tick = 0; tick < COUNT(obs); tick++) {
        float next[] = {obs[tick][0] + 1, obs[tick][1] + 1};
        int32_t actions[] = {1, 2};
        OK(rr_vector_transition(pair.writer, BUFS(BUF(obs[tick])), 1,
                                BUFS(BUF(next), BUF(actions), BUF(next)), 3, ENDS(tick % 2, 0),
                                ENDS(0, tick == 2), NULL));
    }
    float last = 112;
    int32_t action = 2;
    OK(rr_step(pair.writer, BUFS(BUF(last), BUF(action), BUF(last)), 3, false, false,
               WRITE(.stream = 1)));
    check_four_and_five_steps(&pair);
}

TEST(vector, a_reset_takes_the_place_of_a_pending_autoreset)
{
    struct pair pair = new_pair(RR_AUTORESET_NEXT_STEP);
    OK(step_pair(&pair, TWO(1, 101), ENDS(1, 0), NULL));
    OK(reset_pair(&pair, 10, 110, NULL));
    OK(step_pair(&pair, TWO(11, 111), ENDS(0, 0), NULL));
    batch *views = every_view(pair.table, new_sampler(pair.table, NULL));
    HOLDS(views, "obs", 0, 10, 100, 110);
    HOLDS(views, "truncated", 0, 0, 1, 0);
}

TEST(vector, a_step_needs_a_first_reset_in_every_mode)
{
    for (rr_autoreset mode = RR_AUTORESET_NEXT_STEP; mode <= RR_AUTORESET_DISABLED; mode++) {
        struct pair pair = {.table = episode_table(64, CREATE(.streams = 2))};
        pair.writer = new_writer(pair.table, WRITER(.autoreset = mode));
        OK(reset_pair(&pair, 0, 0, ENDS(1, 0)));
        FAILS(step_pair(&pair, TWO(1, 1), ENDS(0, 0), NULL), RR_INVALID, "reset");
        EQ(rr_size(pair.table), 0);
    }
}

TEST(vector, a_bad_value_in_the_last_stream_stops_them_all)
{
    const rr_field fields[] = {
        {"obs", RR_FLOAT32, .ndim = 1, .shape = {2}, .stacked = 2, .finite = true}, step_fields[2]};
    rr_table *table = new_table(fields, 2, 64, CREATE(.streams = 2, .episodes = true));
    rr_writer *writer = new_writer(table, WRITER(.autoreset = RR_AUTORESET_SAME_STEP));
    float obs[] = {1, 2, 5, 6};
    float rewards[] = {0, 0};
    rr_buf *values = BUFS(BUF(obs), BUF(rewards));
    OK(rr_vector_reset(writer, values, 1, NULL, NULL));

    const bool *none = ENDS(0, 0);
    memcpy(obs, (float[]){2, 3, 7, 7}, sizeof obs);
    FAILS(rr_vector_step(writer, values, 2, none, none, NULL, 0, NULL), RR_INVALID, "stack");
    FAILS(rr_vector_step(writer, values, 2, NULL, none, NULL, 0, NULL), RR_INVALID, "terminated");
    float final[] = {NAN, NAN, 6, INFINITY};
    FAILS(rr_vector_step(writer, values, 2, ENDS(0, 1), none, BUFS(BUF(final)), 1, NULL),
          RR_INVALID, "obs");
    EQ(rr_size(table), 0);
    final[3] = 9;
    OK(rr_vector_step(writer, values, 2, ENDS(0, 1), none, BUFS(BUF(final)), 1, NULL));
    HOLDS(every_view(table, new_sampler(table, NULL)), "next_obs", 2, 3, 6, 9);
}
