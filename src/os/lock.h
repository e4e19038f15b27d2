/* Liveness locks: an open-file-description lock on one byte of a table's file.
 *
 * The kernel drops such a lock when its owner dies and keeps it while the owner is stopped,
 * whatever the pid namespace. Nobody ever waits on one.
 *
 * A lock lives as long as any descriptor or mapping of its description, also in a forked child.
 * So each owner locks through a fresh description that is never mapped, and a child closes them
 * all as it starts. */
#ifndef RR_OS_LOCK_H
#define RR_OS_LOCK_H

#include "base/error.h"

struct rri_lock {
    int fd;
    unsigned generation; /* of the process that opened it; 0 when it is not open */
    struct rri_lock *previous, *next;
};

/* Grows by one in each forked child. */
extern unsigned rri_generation;

/* Whether this process opened the lock, rather than an ancestor. */
RRI_INLINE bool rri_lock_is_ours(const struct rri_lock *lock)
{
    return lock->generation == rri_generation;
}

/* For a handle, or a call, that a child has from its parent. */
#define rri_fail_inherited(what)                                                                   \
    rri_fail(RR_CLOSED, "this %s came through a fork; open another in the child", what)

/* Opens a fresh description of `file`. The lock must not move until it is closed. */
int rri_lock_open(struct rri_lock *lock, int file);

/* The same for a description that `opener` makes, such as a directory's. */
int rri_lock_open_with(struct rri_lock *lock, int (*opener)(const void *what, int *fd),
                       const void *what);

/* Drops every byte that it holds. Does nothing to a lock that is zeroed or inherited. */
void rri_lock_close(struct rri_lock *lock);

/* 1 if the byte is now held through `fd`, 0 if another holds it, or an error. */
int rri_lock_try(int fd, uint64_t byte);
int rri_lock_try_shared(int fd, uint64_t byte);
int rri_lock_try_range(int fd, uint64_t byte, uint64_t count);
int rri_lock_share_range(int fd, uint64_t byte, uint64_t count);
void rri_lock_drop(int fd, uint64_t byte);

/* Whether a description other than `fd`'s holds the byte. In doubt, it does. */
bool rri_lock_is_held(int fd, uint64_t byte);

/* The same for any of several bytes. The second passes over shared locks. */
bool rri_lock_any_held(int fd, uint64_t start, uint64_t count);
bool rri_lock_any_exclusive(int fd, uint64_t start, uint64_t count);

/* Calls `visit` for each run of the bytes in [from, to) that other descriptions hold, in no order.
 */
void rri_lock_each_held(int fd, uint64_t from, uint64_t to,
                        void (*visit)(void *context, uint64_t from, uint64_t to), void *context);

/* Finds one of the `count` bytes from `start` on that another description holds. In doubt, none. */
bool rri_lock_find(int fd, uint64_t start, uint64_t count, uint64_t *byte);

#endif
