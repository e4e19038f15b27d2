/* Placing a new table's memory on NUMA nodes, and in huge pages.
 *
 * A policy holds only for pages that are reserved after it, and pages that several processes map
 * cannot be moved without privilege. So memory is placed once, at creation, and from then on
 * writers and samplers go to the memory: see nodes.h. */
#ifndef RR_TABLE_PLACE_H
#define RR_TABLE_PLACE_H

#include "table/arguments.h"
#include "table/table.h"

/* Sets the policy that the options ask for, calls `reserve`, and checks where the pages went. */
int rri_place(rr_table *table, const struct rri_file_opts *opts, int (*reserve)(rr_table *table));

#endif
