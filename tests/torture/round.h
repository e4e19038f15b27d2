/* A round: one table, and actors that are killed, stopped and started again at random. */
#ifndef TESTS_ROUND_H
#define TESTS_ROUND_H

#include "checked_table.h"

struct totals {
    uint64_t rounds;
    uint64_t kills;
    uint64_t stops;
    uint64_t forks;
    uint64_t written;
    uint64_t verified;
    uint64_t revocations;
};

/* Adds to the totals. Returns NULL, or what went wrong; no process is left either way.
 * With `parcels`, the table's rows travel to another, where the readers are: see route.h. */
const char *round_run(const struct table_config *config, bool parcels, uint64_t faults,
                      int64_t longest_gap_ns, uint64_t *random, struct totals *totals);

#endif
