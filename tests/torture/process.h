/* An actor as a process of its own. */
#ifndef TESTS_PROCESS_H
#define TESTS_PROCESS_H

#include "actor.h"

/* For child_start(), with an actor. It takes turns until it is killed, pausing at random
 * instructions and forking now and then. */
void actor_run_process(void *argument);

/* Makes the failed checks of this process and all later ones end in process_failure(). */
void process_collect_failures(void);

/* The message of the first check that has failed in any of them, or NULL. */
const char *process_failure(void);

#endif
