/* Whether a table fits, and what would. */
#ifndef RR_TABLE_PLAN_H
#define RR_TABLE_PLAN_H

#include "os/room.h"
#include "table/arguments.h"

/* The room for a table with this name. */
int rri_room_for(const char *name, struct rri_room *room);

/* Names what limits that, to go before "has 1 GiB free". */
const char *rri_room_name(const char *name, const struct rri_room *room);

/* The same room, for a table that is to be made with these options. */
int rri_room_for_new(const struct rri_file_opts *opts, struct rri_room *room);

/* RR_NO_SPACE, with the numbers. It resizes the config in finding what would fit. */
RRI_COLD int rri_fail_no_room(struct rri_config *config, const char *name,
                              const struct rri_room *room);

/* The private memory of a sampler's sum tree: a double per leaf, and a seventh more for the sums
 * above them, and again for the minima. */
RRI_INLINE uint64_t rri_tree_bytes(uint64_t leaves)
{
    return (leaves + 2 * (leaves / 7) + 1024) * sizeof(double);
}

#endif
