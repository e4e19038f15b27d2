#include "disk.h"

#include <errno.h>
#include <liburing.h>
#include <stdarg.h>

struct disk disk;

/* The linker sends each call to its wrapper, and the `__real_` name to the C library. */
#define WRAP(type, name, parameters)                                                               \
    type __real_##name parameters; /* NOLINT(bugprone-macro-parentheses) */                        \
    type __wrap_##name parameters; /* NOLINT(bugprone-macro-parentheses) */                        \
    type __wrap_##name parameters

static bool fails(enum disk_call call, int fd)
{
    int (*before)(enum disk_call, int) = disk.before;
    if (!before)
        return false;
    disk.before = NULL;
    int error = before(call, fd);
    disk.before = before;
    if (error)
        errno = error;
    return error;
}

static size_t shortened(size_t bytes)
{
    return disk.most_bytes && disk.most_bytes < bytes ? disk.most_bytes : bytes;
}

WRAP(int, openat64, (int directory, const char *name, int flags, ...))
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    /* A checkpoint's files are opened through its directory. */
    return directory != AT_FDCWD && fails(DISK_OPEN, directory)
               ? -1
               : __real_openat64(directory, name, flags, mode);
}

/* The library passes an argument in each of its calls. */
WRAP(int, fcntl64, (int fd, int command, ...))
{
    va_list rest;
    va_start(rest, command);
    long argument = va_arg(rest, long);
    va_end(rest);
    if (command == F_SETFL && argument & O_DIRECT && disk.direct_error) {
        errno = disk.direct_error;
        return -1;
    }
    return __real_fcntl64(fd, command, argument);
}

WRAP(ssize_t, pread64, (int fd, void *data, size_t bytes, off_t offset))
{
    return fails(DISK_READ, fd) ? -1 : __real_pread64(fd, data, shortened(bytes), offset);
}

WRAP(ssize_t, pwrite64, (int fd, const void *data, size_t bytes, off_t offset))
{
    return fails(DISK_WRITE, fd) ? -1 : __real_pwrite64(fd, data, shortened(bytes), offset);
}

WRAP(int, ftruncate64, (int fd, off_t bytes))
{
    return fails(DISK_TRUNCATE, fd) ? -1 : __real_ftruncate64(fd, bytes);
}

WRAP(int, fsync, (int fd))
{
    return fails(DISK_SYNC, fd) ? -1 : __real_fsync(fd);
}

WRAP(int, renameat, (int from, const char *old_name, int to, const char *new_name))
{
    if (fails(DISK_RENAME, from) || __real_renameat(from, old_name, to, new_name) < 0)
        return -1;
    if (disk.rename_error)
        errno = disk.rename_error;
    return disk.rename_error ? -1 : 0;
}

WRAP(int, unlinkat, (int directory, const char *name, int flags))
{
    return fails(DISK_REMOVE, directory) ? -1 : __real_unlinkat(directory, name, flags);
}

WRAP(int, io_uring_queue_init, (unsigned entries, struct io_uring *ring, unsigned flags))
{
    return disk.setup_error ? -disk.setup_error : __real_io_uring_queue_init(entries, ring, flags);
}

/* A request that is to fail gets no descriptor, so the kernel itself completes it with an error. */
WRAP(int, io_uring_submit, (struct io_uring * ring))
{
    if (disk.submit_error && disk.submissions_left-- <= 0)
        return -disk.submit_error;
    struct io_uring_sqe *entry = &ring->sq.sqes[(ring->sq.sqe_tail - 1) & *ring->sq.kring_mask];
    if (fails(entry->opcode == IORING_OP_WRITE ? DISK_WRITE : DISK_READ, entry->fd))
        entry->fd = -1;
    entry->len = (uint32_t)shortened(entry->len);
    unsigned in_flight = ring->sq.sqe_tail - *ring->cq.khead;
    if (in_flight > disk.most_in_flight)
        disk.most_in_flight = in_flight;
    return __real_io_uring_submit(ring);
}
