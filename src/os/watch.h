/* A descriptor that any process with a file can make readable, with no server and no second file.
 *
 * It is an epoll instance that holds an inotify watch on the file, and a timer. A read of one byte
 * of the file wakes every watch on it. */
#ifndef RR_OS_WATCH_H
#define RR_OS_WATCH_H

#include "base/base.h"

struct rri_watch {
    int fd;
    int timer;
    int events; /* -1 if there is only the timer */
};

/* With a `file` of -1 there is only the timer. The caller closes the watch, also after a failure.
 */
int rri_watch_open(struct rri_watch *watch, int file);
void rri_watch_close(const struct rri_watch *watch);

/* Forgets the reads of the file so far. True if there were any. */
bool rri_watch_drain(const struct rri_watch *watch);

/* While a watch is deaf, only its timer makes it readable. */
void rri_watch_set_deaf(const struct rri_watch *watch, bool deaf);

/* From this moment on, as rri_now() counts, the timer makes the watch readable, and not before. */
void rri_watch_set_timer(const struct rri_watch *watch, int64_t when);

/* Sets the timer to the past, and returns once that shows. */
void rri_watch_make_readable(const struct rri_watch *watch);

void rri_wake_watches(int file);

#endif
