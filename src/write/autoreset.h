/* What a tick means around an episode's end, which depends on the writer's autoreset mode.
 *
 * The mode is the caller's word, and a wrong one would store steps that never happened. So whatever
 * a mode has no use for is still looked at here, and gives a warning if it speaks against the mode.
 *
 * Each function returns the moves of the tick's entry at `position`, or an error. */
#ifndef RR_WRITE_AUTORESET_H
#define RR_WRITE_AUTORESET_H

#include "write/tick.h"

/* For rr_vector_step(), where the stream's episode has ended, or ends with this tick. */
int rri_step_moves(rr_writer *writer, const struct rri_stream *stream, const struct rri_tick *tick,
                   size_t position);

/* For a transition in a stream whose episode has ended. Its `start` has been checked. */
int rri_transition_moves(rr_writer *writer, const struct rri_stream *stream,
                         const struct rri_tick *tick, size_t position);

#endif
