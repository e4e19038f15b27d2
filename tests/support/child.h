/* Child processes, which die with their parent and report by exit status. */
#ifndef TESTS_CHILD_H
#define TESTS_CHILD_H

#include "check.h"

#include <sys/types.h>

/* The child exits with 0 when `run` returns, closing nothing, and with 1 if a check fails. */
pid_t child_start(void (*run)(void *), void *argument);

/* Waits for the child, which must succeed. */
void child_join(pid_t child);

/* Kills and reaps the child, which must not have ended by itself. */
void child_kill(pid_t child);

/* Returns once the child has stopped. */
void child_stop(pid_t child);
void child_resume(pid_t child);

/* Starts a child, and returns once it has called child_pause(). */
pid_t child_start_until_pause(void (*run)(void *), void *argument);

/* In a child: stops until the parent resumes it. */
void child_pause(void);

/* Waits until the child stops or ends, and returns its waitpid() status. */
int child_wait(pid_t child);

/* Zeroed memory that later children share. It lasts as long as the process. */
void *shared_memory(size_t size);

#endif
