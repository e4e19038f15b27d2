/* Counts the allocations and system calls of a function, and makes one of them fail.
 *
 * The program's own malloc() stands before the real one, and a seccomp filter hands each system
 * call to a supervisor. So calls that libc makes for the library count too, and a feature that
 * makes a new kind of call needs no change here. */
#ifndef TESTS_WATCH_H
#define TESTS_WATCH_H

#include "support/harness.h"

struct watch {
    /* Which of the allocations and fallible system calls is to fail, from 1; 0 for none. */
    uint64_t fail_at;
    int error; /* for a system call */

    uint64_t allocations;
    uint64_t system_calls;
    uint64_t fallible;
    int last_call;
    int64_t mapped_bytes; /* less those unmapped */

    _Atomic bool armed;
    _Atomic bool in_allocator; /* whose own system calls are let be */
};

/* Runs the function in a thread of its own. Skips the test if the host has no seccomp. */
void watch_run(struct watch *watch, void (*run)(void *), void *argument);

/* Counts one fallible call, and says whether it is the one to fail. */
static inline bool watch_strikes(struct watch *watch)
{
    return ++watch->fallible == watch->fail_at;
}

/* A sanitizer's malloc(), which may be linked into the program itself; NULL if there is none. */
void *__interceptor_malloc(size_t size) __attribute__((weak));

/* The calling thread's allocations go through this watch. NULL ends that. */
void allocator_watch(struct watch *watch);

/* Blocks allocated less blocks freed, by threads while they had a watch, armed or not. */
int64_t allocator_balance(void);

#endif
