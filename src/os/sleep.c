#include "os/sleep.h"

#include "replayring.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now = {0};
    (void)clock_gettime(clock, &now);
    return now.tv_sec * RR_SECOND + now.tv_nsec;
}

int64_t rri_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t rri_wall_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t rri_coarse_wall_now(void)
{
    return read_clock(CLOCK_REALTIME_COARSE);
}

bool rri_sleep_on(const _Atomic uint32_t *word, uint32_t value, int64_t ns, uint32_t groups)
{
    int64_t end = read_clock(CLOCK_MONOTONIC) + ns;
    struct timespec until = {.tv_sec = end / RR_SECOND, .tv_nsec = end % RR_SECOND};
    return syscall(SYS_futex, word, FUTEX_WAIT_BITSET, value, &until, NULL, groups) < 0 &&
           errno == ETIMEDOUT;
}

void rri_wake(_Atomic uint32_t *word, uint32_t groups)
{
    /* Should this fail, sleepers still wake at the end of their slice. */
    (void)syscall(SYS_futex, word, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, groups);
}
