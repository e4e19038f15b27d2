/* Writing episodes, and looking at those that a table holds. Include <replayring.h>, which has the
 * rules that all calls share. */
#ifndef REPLAYRING_EPISODES_H
#define REPLAYRING_EPISODES_H

#include "write.h"

RR_BEGIN

/* In these calls, `obs` has one buffer for each field of the observation. `values` has one for each
 * field of the table, and its observation is the one that the step led to.
 *
 * An episode is open until a step is terminated or truncated. One that is left open is cut: it is
 * over, its last step reads as truncated, and it is never joined to the next.
 *
 * A table may have a float32 scalar named "discount": the environment's own discount for each step,
 * from 0 to 1. A step that terminates stores 0 there. A sampler with `gamma` multiplies that by it.
 *
 * A call writes all of its rows or none. So if a reader's pin is in its way between two rows, it
 * cannot give up. It waits no longer than its own timeout and then revokes the pin, even if the
 * stall timeout is longer. */

/* Starts an episode, and cuts the stream's last one if that is still open. */
RR_API int rr_reset(rr_writer *writer, const rr_buf *obs, size_t obs_count,
                    const rr_write_opts *opts);

/* Adds a step to the open episode. It gives RR_INVALID if there is none: call rr_reset() first. */
RR_API int rr_step(rr_writer *writer, const rr_buf *values, size_t field_count, bool terminated,
                   bool truncated, const rr_write_opts *opts);

/* Adds a step from `obs`, with no need for rr_reset(). It continues the open episode if `obs`
 * equals that episode's last observation, bit for bit. Otherwise it starts another.
 *
 * If the writer's `autoreset` is RR_AUTORESET_NEXT_STEP, the call after an episode's end may be the
 * environment's resetting tick. It is taken for one if it starts from that episode's last
 * observation and has no reward and no flag. It then stores no step, and its id is -1.
 *
 * That cannot be told from a real step where an episode may start where the last one ended, as with
 * discrete observations. There the call stores the step, and warns: see rr_set_warning_hook(). */
RR_API int rr_transition(rr_writer *writer, const rr_buf *obs, size_t obs_count,
                         const rr_buf *values, size_t field_count, bool terminated, bool truncated,
                         const rr_write_opts *opts);

/* Adds a whole episode, which ends as truncated unless it is `terminated`. The buffers of the
 * observation have `steps` + 1 values, and the others `steps`, as do priorities and ids.
 *
 * All is checked before anything is written. But as in rr_extend(), if a wait fails part of the
 * way, the steps so far stay. `written` says how many, and the episode is left open. */
RR_API int rr_add_episode(rr_writer *writer, const rr_buf *values, size_t field_count, size_t steps,
                          bool terminated, const rr_write_opts *opts);

/* In the vector calls, every buffer and array has a leading axis with one entry for each stream.
 * They check every stream before they write to any. */

/* Starts an episode in each stream, or if `mask` is not NULL, in those where it is true. */
RR_API int rr_vector_reset(rr_writer *writer, const rr_buf *obs, size_t obs_count, const bool *mask,
                           const rr_write_opts *opts);

/* Adds what one step of a vector environment returned. What happens at an episode's end depends on
 * the writer's `autoreset`. That must be the environment's own mode, or a reset could be stored as
 * a step from one episode into the next.
 *
 * With RR_AUTORESET_NEXT_STEP, the stream's next call is a reset. It stores no step, and its id is
 * -1. It warns if that tick has a reward or a flag, since a real one has neither.
 *
 * With RR_AUTORESET_SAME_STEP, `values` holds the first observation of the next episode, and
 * `final_obs` must hold the true last one of this episode. Its entries for the other streams are
 * not read. It may be NULL when no episode ends. The other modes do not need it, and warn if it is
 * given and differs from `values` where an episode ends.
 *
 * With RR_AUTORESET_DISABLED, call rr_vector_reset() for the streams that ended. */
RR_API int rr_vector_step(rr_writer *writer, const rr_buf *values, size_t field_count,
                          const bool *terminated, const bool *truncated, const rr_buf *final_obs,
                          size_t obs_count, const rr_write_opts *opts);

/* Does rr_transition() for each stream. */
RR_API int rr_vector_transition(rr_writer *writer, const rr_buf *obs, size_t obs_count,
                                const rr_buf *values, size_t field_count, const bool *terminated,
                                const bool *truncated, const rr_write_opts *opts);

/* The calls below hold up no writer, and work on a monitor's handle. They give RR_INVALID for an id
 * that this table could never give. They take -1 for a step that is not held. */

typedef struct rr_location {
    int64_t step;   /* its number in its episode, from 0; -1 if it is not found */
    int64_t before; /* how many steps of its episode are held before it, and after it */
    int64_t after;
    bool found;
    bool ended; /* its episode is over */
    uint8_t reserved[6];
} rr_location;

/* Says where in its episode each of these steps is. */
RR_API int rr_locate(const rr_table *table, const int64_t *ids, size_t count, rr_location *where);

/* Gives the id that is `steps[i]` later than each of these in its stream. That is -1 where the step
 * is not held, or is of another episode; for plain rows, of another writer's tenure. */
RR_API int rr_shift(const rr_table *table, const int64_t *ids, const int64_t *steps, size_t count,
                    int64_t *shifted);

/* Lists the steps of this step's episode that can be read as transitions, in order, for rr_get().
 * The caller frees the list. It gives RR_EVICTED if the step is not held. */
RR_API int rr_episode(const rr_table *table, int64_t id, int64_t **ids, size_t *count);

typedef struct rr_episode_summary {
    int64_t id;    /* of its first step that is held */
    int64_t steps; /* that are held */
    int32_t writer;
    int32_t stream;
    bool terminated;
    bool truncated; /* or cut */
    bool whole;     /* it is over, and none of it is evicted */
    uint8_t reserved[5];
} rr_episode_summary;

/* Lists the episodes that have a step in the table, ring by ring and oldest first. `rewards` gets
 * the sum of each one's rewards that are held: one number for each element of the field "reward".
 * The caller frees both lists. */
RR_API int rr_list_episodes(const rr_table *table, rr_episode_summary **episodes, double **rewards,
                            size_t *count);

RR_END

#endif
