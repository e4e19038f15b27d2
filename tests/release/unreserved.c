/* Preloaded, this lets a build of the library create a table of any size, as a sparse file.
 * It hides every limit on memory from that one process, and makes reserving do nothing. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

int fallocate64(int fd, int mode, off64_t offset, off64_t bytes)
{
    (void)fd, (void)mode, (void)offset, (void)bytes;
    return 0;
}

/* A tmpfs with no size limit reports no blocks at all. */
int statvfs64(const char *path, struct statvfs64 *filesystem)
{
    (void)path;
    memset(filesystem, 0, sizeof *filesystem);
    return 0;
}

int openat64(int directory, const char *path, int flags, ...)
{
    if (strcmp(path, "/proc/meminfo") == 0 || strcmp(path, "/proc/self/cgroup") == 0) {
        errno = ENOENT;
        return -1;
    }
    va_list rest;
    va_start(rest, flags);
    bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = creates ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return (int)syscall(SYS_openat, directory, path, flags, mode);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
