/* How much memory a new table could have. */
#ifndef RR_OS_ROOM_H
#define RR_OS_ROOM_H

#include "os/base.h"

enum rri_limit {
    RRI_LIMIT_FILESYSTEM,
    RRI_LIMIT_MEMORY,
    RRI_LIMIT_CGROUP,
    RRI_LIMITS,
};

struct rri_room {
    uint64_t bytes;
    enum rri_limit limit; /* the tightest */
};

/* Under the last two limits fallocate() does not fail: it wakes the OOM killer. So ask first. */
int rri_room(struct rri_room *room);

/* What each limit leaves by itself; UINT64_MAX for one that is not set. */
int rri_rooms(uint64_t rooms[RRI_LIMITS]);

#endif
