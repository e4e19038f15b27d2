#include "os/lock.h"

#include "base/error.h"
#include "os/shm.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

unsigned rri_generation = 1;

/* Held across fork(), so that a child finds every open description in the list. */
static pthread_mutex_t list_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct rri_lock list = {.previous = &list, .next = &list};

static void lock_list(void)
{
    pthread_mutex_lock(&list_mutex);
}

static void unlock_list(void)
{
    pthread_mutex_unlock(&list_mutex);
}

static void forget_locks_in_child(void)
{
    for (struct rri_lock *lock = list.next; lock != &list; lock = lock->next)
        close(lock->fd);
    list.previous = list.next = &list;
    rri_generation++;
    unlock_list();
}

static pthread_once_t watch_once = PTHREAD_ONCE_INIT;
static int watch_error;

static void watch_forks(void)
{
    watch_error = pthread_atfork(lock_list, unlock_list, forget_locks_in_child);
}

int rri_lock_open_with(struct rri_lock *lock, int (*opener)(const void *what, int *fd),
                       const void *what)
{
    pthread_once(&watch_once, watch_forks);
    if (watch_error)
        return rri_fail_memory();
    lock_list();
    int status = opener(what, &lock->fd);
    if (status == RR_OK) {
        lock->generation = rri_generation;
        lock->previous = &list;
        lock->next = list.next;
        list.next->previous = lock;
        list.next = lock;
    }
    unlock_list();
    return status;
}

static int reopen(const void *file, int *fd)
{
    return rri_shm_reopen(*(const int *)file, fd);
}

int rri_lock_open(struct rri_lock *lock, int file)
{
    return rri_lock_open_with(lock, reopen, &file);
}

static int set_lock(int fd, short type, uint64_t start, off_t length)
{
    struct flock range = {
        .l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)start, .l_len = length};
    return fcntl(fd, F_OFD_SETLK, &range);
}

void rri_lock_close(struct rri_lock *lock)
{
    if (!rri_lock_is_ours(lock))
        return;
    lock_list();
    /* Closing alone is not enough: a child that has not run yet still has the description. */
    (void)set_lock(lock->fd, F_UNLCK, 0, 0);
    rri_close(lock->fd);
    lock->previous->next = lock->next;
    lock->next->previous = lock->previous;
    lock->generation = 0;
    unlock_list();
}

static int try_lock(int fd, short type, uint64_t byte, uint64_t count)
{
    if (set_lock(fd, type, byte, (off_t)count) == 0)
        return 1;
    if (errno == EAGAIN || errno == EACCES)
        return 0;
    return rri_fail_system("cannot take a liveness lock");
}

int rri_lock_try(int fd, uint64_t byte)
{
    return try_lock(fd, F_WRLCK, byte, 1);
}

int rri_lock_try_shared(int fd, uint64_t byte)
{
    return try_lock(fd, F_RDLCK, byte, 1);
}

int rri_lock_try_range(int fd, uint64_t byte, uint64_t count)
{
    return try_lock(fd, F_WRLCK, byte, count);
}

int rri_lock_share_range(int fd, uint64_t byte, uint64_t count)
{
    return try_lock(fd, F_RDLCK, byte, count);
}

void rri_lock_drop(int fd, uint64_t byte)
{
    (void)set_lock(fd, F_UNLCK, byte, 1);
}

static bool would_conflict(int fd, short type, uint64_t start, uint64_t count)
{
    struct flock range = {
        .l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)start, .l_len = (off_t)count};
    return fcntl(fd, F_OFD_GETLK, &range) < 0 || range.l_type != F_UNLCK;
}

bool rri_lock_is_held(int fd, uint64_t byte)
{
    return would_conflict(fd, F_WRLCK, byte, 1);
}

bool rri_lock_any_held(int fd, uint64_t start, uint64_t count)
{
    return would_conflict(fd, F_WRLCK, start, count);
}

bool rri_lock_any_exclusive(int fd, uint64_t start, uint64_t count)
{
    return would_conflict(fd, F_RDLCK, start, count);
}

/* The kernel names any one lock in a range, which leaves a part on either side of it. Only the
 * shorter part takes a call of its own, so the calls nest at most 64 deep. */
/* NOLINTNEXTLINE(misc-no-recursion) */
void rri_lock_each_held(int fd, uint64_t from, uint64_t to,
                        void (*visit)(void *context, uint64_t from, uint64_t to), void *context)
{
    while (from < to) {
        struct flock range = {.l_type = F_WRLCK,
                              .l_whence = SEEK_SET,
                              .l_start = (off_t)from,
                              .l_len = (off_t)(to - from)};
        if (fcntl(fd, F_OFD_GETLK, &range) < 0 || range.l_type == F_UNLCK)
            return;
        uint64_t start = rri_max(from, (uint64_t)range.l_start);
        uint64_t end = range.l_len ? rri_min(to, (uint64_t)(range.l_start + range.l_len)) : to;
        visit(context, start, end);
        if (start - from < to - end) {
            rri_lock_each_held(fd, from, start, visit, context);
            from = end;
        } else {
            rri_lock_each_held(fd, end, to, visit, context);
            to = start;
        }
    }
}

bool rri_lock_find(int fd, uint64_t start, uint64_t count, uint64_t *byte)
{
    struct flock range = {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = (off_t)start, .l_len = (off_t)count};
    /* A lock on more than one byte is not ours: some filesystems show a flock as one. */
    if (fcntl(fd, F_OFD_GETLK, &range) < 0 || range.l_type == F_UNLCK || range.l_len != 1)
        return false;
    *byte = (uint64_t)range.l_start;
    return true;
}
