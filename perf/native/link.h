/* One end of a two-way channel that loses nothing. A process has at most one.
 * Each message is copied in by its sender and out by its receiver. */
#ifndef PERF_LINK_H
#define PERF_LINK_H

#include <stdbool.h>
#include <stddef.h>

struct link {
    bool (*send)(void *message, size_t size);
    /* Waits for a message, and takes up to `most`. Returns how many, or 0 if it failed. */
    size_t (*receive)(void *messages, size_t size, size_t most);
};

#endif
