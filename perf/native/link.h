/* One end of a two-way channel that loses nothing. A process has at most one.
 * Each message is copied in by its sender and out by its receiver, unless the link is in place. */
#ifndef PERF_LINK_H
#define PERF_LINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct link {
    bool (*send)(void *message, size_t size);
    /* Waits for a message, and takes up to `most`. Returns how many, or 0 if it failed. */
    size_t (*receive)(void *messages, size_t size, size_t most);
    bool in_place; /* only the numbers at a message's two ends are written and read */
};

static inline void copy_ends(void *to, const void *from, size_t size)
{
    size_t last = size - sizeof(uint64_t);
    memcpy(to, from, sizeof(uint64_t));
    memcpy((char *)to + last, (const char *)from + last, sizeof(uint64_t));
}

#endif
