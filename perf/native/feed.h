/* One end of a one-way feed of 64-byte messages, whose readers sleep. A process has at most one. */
#ifndef PERF_FEED_H
#define PERF_FEED_H

#include <stdbool.h>
#include <stdint.h>

struct message {
    int64_t sent_at;
    int64_t number;
    char rest[48];
};

struct feed {
    bool (*send)(const struct message *message);
    bool (*receive)(struct message *message); /* sleeps until there is one */
};

#endif
