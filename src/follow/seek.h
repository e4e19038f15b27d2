/* Moving a follower, as a whole or not at all. */
#ifndef RR_FOLLOW_SEEK_H
#define RR_FOLLOW_SEEK_H

#include "follow/position.h"

/* Refuses what rri_check_follower() does, and a named consumer. */
int rri_check_movable(const rr_follower *follower);

/* Has `move` change a copy of each position, which it is given with its number. The copies take
 * effect once all have succeeded. */
typedef int (*rri_move)(const rr_follower *follower, uint32_t number, struct rri_position *position,
                        const void *context);
int rri_move_all(rr_follower *follower, rri_move move, const void *context);

#endif
