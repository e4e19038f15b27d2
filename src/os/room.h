/* How much memory a new table could have. */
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

/* Under the last two limits fallocate() does not fail: it wakes the OOM killer. So ask first. */
int rri_room(struct rri_room *room);

#endif
