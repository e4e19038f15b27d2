/* How much memory a new table could have, and how much the library may take beside it. */
#ifndef RR_OS_ROOM_H
#define RR_OS_ROOM_H

#include "base/base.h"

enum rri_limit {
    RRI_LIMIT_FILESYSTEM,
    RRI_LIMIT_MEMORY,
    RRI_LIMIT_CGROUP,
    RRI_LIMITS,
};

struct rri_room {
    uint64_t left[RRI_LIMITS]; /* what each limit leaves; UINT64_MAX for one that is not set */
    enum rri_limit limit;      /* the tightest */
    uint64_t bytes;            /* what that one leaves */
};

/* Under the last two limits fallocate() does not fail: it wakes the OOM killer. So ask first.
 * A margin is left, for page tables, for a save's buffers, and for the process to go on living. */
int rri_room(struct rri_room *room);

/* The same for another tmpfs. */
int rri_room_in(const char *directory, struct rri_room *room);

/* Names a limit, to go before "has 1 GiB free". */
const char *rri_limit_name(enum rri_limit limit);

/* What can be taken before somebody is killed, for work on a table that exists. A slow save is
 * better than none, so this counts swap and part of that margin, and ignores `memory.high`. */
void rri_working_room(struct rri_room *room);

/* Spares a look at the room for each small step, where much memory is taken. It starts zeroed. */
struct rri_allowance {
    uint64_t bytes;
};

/* To be called before `bytes` of memory are touched, and `later` more are bound to be. It gives
 * RR_NO_SPACE, saying that `what` needs them, if they do not fit the working room. */
int rri_spend(struct rri_allowance *allowance, uint64_t bytes, uint64_t later, const char *what);

#endif
