/* How far a follower is behind, worked out from outside, so that a hung one shows too. */
#ifndef RR_INSPECT_LAG_H
#define RR_INSPECT_LAG_H

#include "table/table.h"

struct rri_lag {
    bool known;    /* false for a slot that no follower holds */
    uint64_t rows; /* between its cursors and the heads, evicted ones included */
    /* What it has counted, and the least that it will find evicted at its next read. That is exact
     * unless only some of its rings have lapped it. */
    uint64_t lost;
};

struct rri_lag rri_lag_of(const rr_table *table, uint32_t slot_index);

#endif
