/* Writing episodes. Include <replayring.h>, which has the rules that all calls share. */
#ifndef REPLAYRING_EPISODES_H
#define REPLAYRING_EPISODES_H

#include "write.h"

RR_BEGIN

/* `obs` has one buffer per observation field. `values` has one per field of the table, where the
 * observation is the one that the step led to.
 *
 * A call is all or nothing. So if it meets a reader's pin between two of its rows, it waits no
 * longer than its own timeout and then revokes the pin, whatever the stall timeout. */

/* Starts an episode, and cuts the stream's last one if that is still open. */
RR_API int rr_reset(rr_writer *writer, const rr_buf *obs, size_t obs_count,
                    const rr_write_opts *opts);

/* Adds a step to the open episode. RR_INVALID if there is none. */
RR_API int rr_step(rr_writer *writer, const rr_buf *values, size_t field_count, bool terminated,
                   bool truncated, const rr_write_opts *opts);

/* Adds a step from `obs`: to the open episode if that stands at `obs`, else to a new one. */
RR_API int rr_transition(rr_writer *writer, const rr_buf *obs, size_t obs_count,
                         const rr_buf *values, size_t field_count, bool terminated, bool truncated,
                         const rr_write_opts *opts);

/* The vector calls take a leading axis, one entry per stream, in every buffer and array.
 * They check every stream before they write to any. */

/* `mask`, if not NULL, says which streams to reset. */
RR_API int rr_vector_reset(rr_writer *writer, const rr_buf *obs, size_t obs_count, const bool *mask,
                           const rr_write_opts *opts);

/* RR_AUTORESET_NEXT_STEP: the tick after an episode's end is a reset, and its id is -1.
 * RR_AUTORESET_SAME_STEP: where an episode ends, `values` holds the next one's first observation
 * and `final_obs` the true last one; its other entries are not read. `final_obs` may be NULL
 * when no episode ends, and in the other modes. */
RR_API int rr_vector_step(rr_writer *writer, const rr_buf *values, size_t field_count,
                          const bool *terminated, const bool *truncated, const rr_buf *final_obs,
                          size_t obs_count, const rr_write_opts *opts);

RR_API int rr_vector_transition(rr_writer *writer, const rr_buf *obs, size_t obs_count,
                                const rr_buf *values, size_t field_count, const bool *terminated,
                                const bool *truncated, const rr_write_opts *opts);

RR_END

#endif
