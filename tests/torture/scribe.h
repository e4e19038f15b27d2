/* Writes a story into one seat's rings, by every call that can. */
#ifndef TESTS_SCRIBE_H
#define TESTS_SCRIBE_H

#include "content.h"

#define MOST_EXTENDED 16

struct thread_of_story {
    struct moment last; /* the newest row; before the first, its `seq` is -1 */
    uint64_t serials;
    enum {
        NO_EPISODE,
        IN_EPISODE,
        EPISODE_ENDED
    } phase;
};

struct scribe {
    const struct story *story;
    uint32_t seat;
    rr_autoreset autoreset;
    int64_t timeout_ns;
    /* If not NULL, hears of each row once its call has returned. */
    void (*wrote)(void *context, struct moment row);
    void *context;

    rr_writer *writer;
    struct thread_of_story streams[MOST_STREAMS];
    uint64_t *frames; /* room for three observations of each row of a call */

    /* Of the last call: the rows that each stream had to have room for, to take any. */
    uint32_t needed[MOST_STREAMS];
};

/* The members above `writer` are set, and the seat's last holder is gone. Checks that no row was
 * lost with it. */
void scribe_open(struct scribe *scribe);
void scribe_close(struct scribe *scribe);

/* Makes the call that `choice` picks, and returns its status, which is RR_OK or RR_TIMEOUT.
 * Adds the serials that it wrote to `written`. */
int scribe_write(struct scribe *scribe, uint16_t choice, uint64_t *written);

#endif
