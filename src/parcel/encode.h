/* Writing a ring's rows as a parcel has them. It takes no pin, so it is safe on any bytes, and the
 * caller finds out afterwards whether they were whole. */
#ifndef RR_PARCEL_ENCODE_H
#define RR_PARCEL_ENCODE_H

#include "table/table.h"

/* A parcel that is being made. It starts zeroed. */
struct rri_draft {
    char *bytes;
    size_t used;
    size_t room;
    const uint8_t **keys; /* by field: the last that the present run has sent, in the heap */
    char *box;            /* room for a copy of one */
    bool damaged;         /* something of a row was impossible */
};

/* The most that one of the table's rows can take. */
uint64_t rri_largest_sent_row(const rr_table *table);

/* Makes room for `bytes` more. */
int rri_draft_reserve(struct rri_draft *draft, uint64_t bytes);

/* Appends a row. The draft has room for the largest. */
void rri_encode_row(struct rri_draft *draft, const rr_table *table, const struct rri_ring *ring,
                    uint64_t seq);

#endif
