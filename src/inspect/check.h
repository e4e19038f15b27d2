/* The parts of rr_check() that a save needs. Each gives RR_CORRUPT, with the first fault. */
#ifndef RR_INSPECT_CHECK_H
#define RR_INSPECT_CHECK_H

#include "table/table.h"

/* The file's size, its header and its control words. If they pass, the mapping is safe to read. */
int rri_check_file(const rr_table *table);

/* A ring's bounds, its directories, and its rows from `first_row` on. */
int rri_check_ring(const rr_table *table, const struct rri_ring *ring, uint64_t first_row);

#endif
