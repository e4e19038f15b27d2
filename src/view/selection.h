/* The rings that a sampler or a follower reads. */
#ifndef RR_VIEW_SELECTION_H
#define RR_VIEW_SELECTION_H

#include "table/table.h"

struct rri_selection {
    uint32_t *rings; /* in rising order; for free(), also after a failure */
    uint32_t count;
    uint32_t seats;   /* as in struct rri_wait */
    uint64_t largest; /* capacity */
};

/* Selects the rings of some writers, or of all if `writers` is NULL. With `local`, only those that
 * are on the calling thread's NUMA node. */
int rri_select_rings(const rr_table *table, const uint32_t *writers, size_t writer_count,
                     bool local, struct rri_selection *selection);

#endif
