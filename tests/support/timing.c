#include "timing.h"

#include <errno.h>
#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * RR_SECOND + time.tv_nsec;
}

int64_t now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t thread_cpu_ns(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void sleep_ns(int64_t duration)
{
    struct timespec left = {duration / RR_SECOND, duration % RR_SECOND};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}
