/* A table's recent past, from which rates come. */
#ifndef COMMAND_HISTORY_H
#define COMMAND_HISTORY_H

#include "monitor/snapshot.h"

#define HISTORY_LENGTH 120

struct series {
    double rates[HISTORY_LENGTH]; /* the newest is last */
    int count;
};

/* How a seat's writer has been getting on. */
struct progress {
    double busy_at;       /* when it was last seen to add a row or to wait */
    double longest_pause; /* of those that have ended */
};

/* Starts zeroed. */
struct history {
    json_t *stats, *previous;
    double time, elapsed;
    struct series inserted, sampled;
    struct progress *seats;
};

/* Takes a reference to `stats`, and adds a finding to them if a writer has fallen idle. Another
 * table under the same name starts a history of its own. */
void history_record(struct history *history, json_t *stats, double time);
void history_clear(struct history *history);

/* These are negative until there are two snapshots to compare. */
double latest_rate(const struct series *series);
double writer_rate(const struct history *history, const json_t *writer);
double reader_rate(const struct history *history, const json_t *reader);
double updater_rate(const struct history *history);

#endif
