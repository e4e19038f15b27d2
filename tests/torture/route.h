/* A route: a checked table whose rows travel in parcels to a far table.
 *
 * The channel is a pair of sockets that outlives the actors. Whoever sends on it loses, repeats,
 * delays and damages some messages. A row holds its id at the source, so a reader of the far table
 * checks it against that id, and so also that the rows of one view were neighbours there. */
#ifndef TESTS_ROUTE_H
#define TESTS_ROUTE_H

#include "actor.h"

/* What happens half way through a round. */
enum upset {
    NO_UPSET,
    OLDER_CHECKPOINT, /* the far table is replaced by its last checkpoint */
    NEW_SOURCE,       /* the near table's second seat replaces its first */
};

struct route {
    struct checked_table far;
    enum upset upset;
    bool may_lose; /* rows; if not, each has the same number in both tables */
    uint32_t seat; /* of the near table, that is being sent */
    int near_end, far_end;
    const char *checkpoint;
};

/* Makes a config one for the near table, and chooses the rest. The caller then creates that. */
void route_open(struct route *route, struct table_config *near, uint64_t *random);
void route_close(struct route *route);

/* As actors_cast(). */
size_t route_cast(const struct table_config *near, struct actor *actors);

/* These two are for when no actor is alive. The second checks that all rows arrive or are counted.
 */
void route_upset(struct route *route);
void route_check_remains(struct route *route, const struct checked_table *near);

/* Checks all that a far table holds, and that its links name the right rows. Nobody writes to it.
 */
uint64_t arrivals_check_all(const struct route *route, const struct checked_table *near,
                            rr_table *far);

#endif
