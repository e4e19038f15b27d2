/* A table of episodes whose observations are single numbers. A step's action is minus the
 * observation that it led to. */
#ifndef TESTS_STEPS_H
#define TESTS_STEPS_H

#include "batch.h"

enum {
    STEP_FIELDS = 3
};

/* "obs": float32, "action": int32, "reward": float32. */
extern const rr_field step_fields[STEP_FIELDS];

typedef enum ending {
    GOES_ON,
    TERMINATED,
    TRUNCATED,
    BOTH_ENDINGS
} ending;

/* Sets `episodes` itself. NULL: the defaults. */
rr_table *episode_table(uint64_t capacity, const rr_create_opts *opts);

int try_reset(rr_writer *writer, float obs, const rr_write_opts *opts);
int try_step(rr_writer *writer, float next_obs, float reward, ending end,
             const rr_write_opts *opts);
int try_transition(rr_writer *writer, float obs, float next_obs, ending end,
                   const rr_write_opts *opts);

/* Resets to `first`, then steps by ones to `last` with rewards of 1. Only the last step ends. */
void play(rr_writer *writer, int first, int last, ending end);

#endif
