/* The demo's producers and consumers. Every value in a row follows from its serial number. */
#ifndef COMMAND_DEMO_WORKERS_H
#define COMMAND_DEMO_WORKERS_H

#include "replayring.h"

#include <stdatomic.h>

/* In memory that the demo shares with its processes. */
struct scoreboard {
    atomic_bool stop;
    _Atomic int64_t verified, wrong;
};

int create_demo_table(int producers, rr_table **table);

/* Each runs until it is told to stop, and returns a status of the library's. */
int produce(rr_table *table, struct scoreboard *board);
int consume(rr_table *table, struct scoreboard *board);

#endif
