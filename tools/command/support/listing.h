/* Prints what a follower reads on the standard output, a line of JSON for each row. Lost rows and
 * the table's end are told on the standard error. */
#ifndef COMMAND_LISTING_H
#define COMMAND_LISTING_H

#include "replayring.h"

struct listing {
    rr_table *table;
    rr_follower *follower;
    bool with_ids;
};

/* Prints the rows that are there, but at most `most` of each ring. With `follow` it has no limit,
 * and goes on until the table is shut down or removed, or the output is closed.
 *
 * Returns the exit status. */
int list_rows(const struct listing *listing, uint64_t most, bool follow);

#endif
