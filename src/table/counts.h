/* How much a table holds. No pin is taken, so a monitor can count too. */
#ifndef RR_TABLE_COUNTS_H
#define RR_TABLE_COUNTS_H

#include "format/row.h"
#include "table/table.h"

/* In rows; for episodes, in steps. */
struct rri_counts {
    uint64_t held;
    uint64_t inserted;
};

struct rri_counts rri_count_rings(const rr_table *table, const struct rri_ring *rings,
                                  uint32_t count);

/* Of the whole table. It reads no row, so it is faster, but a writer's death can leave it one step
 * short. */
uint64_t rri_inserted(const rr_table *table);

/* The first of a ring's newest `count` steps or rows, or else its oldest row. If a writer
 * overwrites the rows that it looks at, that is some row within the bounds. */
uint64_t rri_start_of_newest(const rr_table *table, const struct rri_ring *ring,
                             const struct rri_bounds *bounds, uint64_t count);

/* The views that all samplers have ever drawn. */
uint64_t rri_sampled(const rr_table *table);

/* How many steps a ring of episodes had taken once it had this row. The row holds the low bits, and
 * the ring's present count is near enough to give the rest. */
RRI_INLINE uint64_t rri_steps_through(const struct rri_ring *ring, const char *row)
{
    uint32_t low = rri_row_steps(row);
    uint64_t near = RRI_PEEK(&ring->words->steps);
    return near + (uint64_t)(int64_t)(int32_t)(low - (uint32_t)near);
}

#endif
