/* How much a table holds. No pin is taken, so a monitor can count too. */
#ifndef RR_TABLE_CENSUS_H
#define RR_TABLE_CENSUS_H

#include "table/table.h"

/* In rows; for episodes, in steps. */
struct rri_census {
    uint64_t held;
    uint64_t inserted;
};

struct rri_census rri_count_rings(const rr_table *table, const struct rri_ring *rings,
                                  uint32_t count);

/* Faster, since it reads no row; after a writer's death it may be a step short. */
uint64_t rri_inserted(const rr_table *table);

/* Appends what state the writers are in, for one who waits for them. */
void rri_append_writers(char *text, size_t size, const rr_table *table);

#endif
