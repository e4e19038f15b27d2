/* Where a ring stands in its source's rows, and what each further row does to that.
 *
 * Rows keep their order one for one, also at a gap. A step there would take the row before it for
 * its `obs`, so the first rows after a gap are written as the rows of a reset. Steps are numbered
 * by the rows before them here, and not by the source.
 *
 * Nothing here writes to the table, so a parcel's check can go the same way as its rows will. */
#ifndef RR_PARCEL_STANDING_H
#define RR_PARCEL_STANDING_H

#include "table/remote.h"

struct rri_standing {
    struct rri_link link;
    bool linked; /* to this source */
    bool open;   /* the source's next row can continue the newest one */
    uint64_t head;
    uint64_t expected;   /* the source's first row that has not arrived */
    uint32_t step;       /* the number of the newest row's */
    uint32_t resets_due; /* the reset's rows that must come before another step */
    bool ended;          /* the newest row ends its episode */
};

/* For the holder of the ring's seat, whose source has changed `changes` times. */
struct rri_standing rri_standing_of(const rr_table *table, const struct rri_ring *ring,
                                    uint64_t changes);

/* Goes on from the source's row `first`, which does not continue the ring's newest. True if that
 * takes a new link. The ring must then be cut, and get that link, before it gets the row. */
bool rri_relink(const rr_table *table, struct rri_standing *now, uint64_t changes, uint64_t first);

/* Whether the next row must be a reset's, or a plain row that continues no other. */
RRI_INLINE bool rri_must_restart(const rr_table *table, const struct rri_standing *now)
{
    return now->head - now->link.since < rri_max(rri_rows_behind(&table->config), 1);
}

/* Counts the next row, a step that must become a reset's row, as lost. True if that changes the
 * link, which the ring must then get before the row. */
bool rri_lose_step(struct rri_standing *now);

/* Moves past the next row, given the flags that it is written with. */
int rri_pass_row(const rr_table *table, struct rri_standing *now, unsigned flags);

#endif
