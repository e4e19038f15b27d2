/* Writing episodes. Include <replayring.h>, which has the rules that all calls share. */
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

RR_END

#endif
