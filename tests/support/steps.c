#include "steps.h"

const rr_field step_fields[STEP_FIELDS] = {
    {.name = "obs", .dtype = RR_FLOAT32},
    {.name = "action", .dtype = RR_INT32},
    {.name = "reward", .dtype = RR_FLOAT32},
};

rr_table *episode_table(uint64_t capacity, const rr_create_opts *opts)
{
    rr_create_opts with_episodes = opts ? *opts : *CREATE();
    with_episodes.episodes = true;
    return new_table(step_fields, STEP_FIELDS, capacity, &with_episodes);
}

int try_reset(rr_writer *writer, float obs, const rr_write_opts *opts)
{
    return rr_reset(writer, BUFS(BUF(obs)), 1, opts);
}

int try_step(rr_writer *writer, float next_obs, float reward, ending end, const rr_write_opts *opts)
{
    int32_t action = -(int32_t)next_obs;
    return rr_step(writer, BUFS(BUF(next_obs), BUF(action), BUF(reward)), STEP_FIELDS,
                   end & TERMINATED, end & TRUNCATED, opts);
}

int try_transition(rr_writer *writer, float obs, float next_obs, ending end,
                   const rr_write_opts *opts)
{
    int32_t action = -(int32_t)next_obs;
    float reward = 1;
    return rr_transition(writer, BUFS(BUF(obs)), 1, BUFS(BUF(next_obs), BUF(action), BUF(reward)),
                         STEP_FIELDS, end & TERMINATED, end & TRUNCATED, opts);
}

void play(rr_writer *writer, int first, int last, ending end)
{
    OK(try_reset(writer, (float)first, NULL));
    for (int obs = first + 1; obs <= last; obs++)
        OK(try_step(writer, (float)obs, 1, obs == last ? end : GOES_ON, NULL));
}
