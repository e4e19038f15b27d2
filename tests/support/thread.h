/* Threads. A check that fails in one ends the process. */
#ifndef TESTS_THREAD_H
#define TESTS_THREAD_H

#include "check.h"

typedef struct thread thread;

/* A `stack_bytes` of 0 is the default. The stack is never smaller than the system allows. */
thread *thread_start(void (*run)(void *), void *argument, size_t stack_bytes);
void thread_join(thread *started);

#endif
