/* A follower's descriptor.
 *
 * A read that finds nothing drains the descriptor, arms the table's bell for descriptors, and looks
 * once more. A writer that finds the bell armed wakes every descriptor on the table.
 *
 * The descriptor also has a timer, which does what slices do for a sleep. It covers a writer that
 * is killed or stopped before it has rung, and one of the first release, which never rings. A
 * monitor cannot arm the bell, and has only the timer. */
#ifndef RR_FOLLOW_POLL_H
#define RR_FOLLOW_POLL_H

#include "follow/follower.h"

/* After this, the descriptor is readable only once there may be something to read. */
void rri_poll_arm(rr_follower *follower);

/* These two ignore NULL. The first makes the descriptor readable. */
void rri_poll_wake(struct rri_poll *poll);
void rri_poll_close(struct rri_poll *poll);

#endif
