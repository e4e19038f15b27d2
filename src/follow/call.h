/* What each call of a follower does around its look for rows: acknowledging, and waiting. */
#ifndef RR_FOLLOW_CALL_H
#define RR_FOLLOW_CALL_H

#include "follow/position.h"

/* 1 if it found what it looks for, 0 if that is not there, or an error. */
typedef int (*rri_look)(rr_follower *follower, struct rri_wait *wait, void *context);

/* Calls `look` until it gives 1 or an error; 0 if the timeout passes first. */
int rri_await_rows(rr_follower *follower, int64_t timeout_ns, rri_look look, void *context);

/* What a read begins with. It acknowledges the last one, unless only rr_ack() may. */
int rri_acknowledge_last_read(rr_follower *follower);

/* Does both, for a `look` that takes the rows that it finds. */
int rri_take_rows(rr_follower *follower, int64_t timeout_ns, rri_look look, void *context);

#endif
