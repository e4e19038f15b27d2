#include "os/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define LOWEST 3

void rri_hold_low_descriptors(struct rri_low_descriptors *low)
{
    /* One call tells which of the three are closed. */
    struct pollfd streams[LOWEST] = {{.fd = 0}, {.fd = 1}, {.fd = 2}};
    (void)poll(streams, LOWEST, 0);
    low->count = 0;
    for (int i = 0; i < LOWEST; i++) {
        /* Reading or writing an O_PATH descriptor fails, just as with a closed one. */
        if (streams[i].revents & POLLNVAL)
            low->held[low->count++] = open("/", O_PATH | O_CLOEXEC);
    }
}

int rri_release_low_descriptors(struct rri_low_descriptors *low, int fd)
{
    /* Another thread has closed one of the three meanwhile. */
    if (fd >= 0 && fd < LOWEST) {
        int moved = fcntl(fd, F_DUPFD_CLOEXEC, LOWEST);
        rri_close(fd);
        fd = moved;
    }
    while (low->count > 0)
        rri_close(low->held[--low->count]);
    return fd;
}

int rri_open_at(int directory, const char *path, int flags, uint32_t mode)
{
    struct rri_low_descriptors low;
    rri_hold_low_descriptors(&low);
    return rri_release_low_descriptors(&low, openat(directory, path, flags | O_CLOEXEC, mode));
}

void rri_close(int fd)
{
    int error = errno;
    if (fd >= 0)
        close(fd);
    errno = error;
}
