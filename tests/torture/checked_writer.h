/* Writes a checked table into one seat's rings, by every call that can. */
#ifndef TESTS_CHECKED_WRITER_H
#define TESTS_CHECKED_WRITER_H

#include "content.h"

#define MOST_EXTENDED 16

struct written_stream {
    struct moment last; /* the newest row; before the first, its `seq` is -1 */
    uint64_t serials;
    enum {
        NO_EPISODE,
        IN_EPISODE,
        EPISODE_ENDED
    } phase;
};

struct checked_writer {
    const struct checked_table *checked;
    uint32_t seat;
    rr_autoreset autoreset;
    int64_t timeout_ns;
    /* If not NULL, hears of each row once its call has returned. */
    void (*wrote)(void *context, struct moment row);
    void *context;

    rr_writer *handle;
    struct written_stream streams[MOST_STREAMS];
    uint64_t *frames; /* room for three observations of each row of a call */
    unsigned warned;  /* a bit for each kind of warning that the handle has given */

    /* Of the last call: the rows that each stream had to have room for, to take any. */
    uint32_t needed[MOST_STREAMS];
};

/* The members above `handle` are set, and the seat's last owner is gone. Checks that no row was
 * lost with it. */
void checked_writer_open(struct checked_writer *writer);
void checked_writer_close(struct checked_writer *writer);

/* Makes the call that `choice` picks, and returns its status, which is RR_OK or RR_TIMEOUT.
 * Adds the serials that it wrote to `written`.
 *
 * Some choices first try the call in a way that must be refused, and must then have stored nothing:
 * with text that is not UTF-8, or with a warning that the hook refuses. */
int checked_writer_write(struct checked_writer *writer, uint16_t choice, uint64_t *written);

#endif
