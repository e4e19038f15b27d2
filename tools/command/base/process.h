/* What any file may need of the process: memory, signals and time. */
#ifndef COMMAND_PROCESS_H
#define COMMAND_PROCESS_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Takes the result of an allocation, and returns it. If it is NULL, the process exits. */
void *allocated(void *memory);

/* After catch_interrupts(), SIGINT, SIGTERM, SIGHUP and SIGPIPE end a sleep and set `interrupted`.
 * `interrupted_again` says that somebody insists: a second SIGINT or SIGTERM has come, and not on
 * the heels of the first. */
extern volatile sig_atomic_t interrupted, interrupted_again;
void catch_interrupts(void);

/* False while a line would have to wait, as for a full pipe or a terminal after Ctrl-S. */
bool takes_output(int fd);

double monotonic_seconds(void);
void sleep_seconds(double seconds);

#endif
