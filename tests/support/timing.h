/* Clocks, and waiting for something that another thread or process does. */
#ifndef TESTS_TIMING_H
#define TESTS_TIMING_H

#include "check.h"

#define MILLISECOND (RR_SECOND / 1000)

/* For what must happen: long enough that only a hang runs it out on a busy machine. */
#define PATIENCE (20 * RR_SECOND)

int64_t now_ns(void);
int64_t thread_cpu_ns(void);
void sleep_ns(int64_t duration);

#define EVENTUALLY(condition)                                                                      \
    for (int64_t give_up = now_ns() + PATIENCE; !(condition); sleep_ns(MILLISECOND / 5))           \
    CHECKF(now_ns() < give_up, "never came true: %s", #condition)

#endif
