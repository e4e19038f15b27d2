/* Finding a row by bisection, while the writer goes on. It takes no pin: after each look it asks
 * whether the row was whole, as ring/read.h explains. */
#ifndef RR_FOLLOW_SEARCH_H
#define RR_FOLLOW_SEARCH_H

#include "table/table.h"

/* Each row has a rank, which must never decrease along a ring. It is a field's value, as a number
 * that sorts alike, or with no field the ring's count of steps. Rows of resets have none. */
struct rri_search {
    const rr_table *table;
    const rr_field *field;
    uint64_t at_least;
};

/* Checks the field and the value. */
int rri_search_for_value(const rr_table *table, const char *name, rr_buf value,
                         struct rri_search *search);

/* Gives the first row of at least that rank, or the head. The row may be evicted by then. */
int rri_search_ring(const struct rri_search *search, const struct rri_ring *ring, uint64_t *seq);

#endif
