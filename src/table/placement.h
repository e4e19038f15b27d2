/* Which NUMA nodes a table's memory is on.
 *
 * A policy holds only for pages that are reserved after it, and pages that several processes map
 * cannot be moved without privilege. So memory is placed once, at creation, and from then on
 * writers and samplers go to the memory. */
#ifndef RR_TABLE_PLACEMENT_H
#define RR_TABLE_PLACEMENT_H

#include "table/json.h"
#include "table/table.h"

/* Checks what can be checked on any host. */
int rri_check_placement(const rr_create_opts *opts);

/* Sets the policy that the options ask for, calls `reserve`, and checks where the pages went.
 * From then on the table's options do not speak of placement. */
int rri_place(rr_table *table, int (*reserve)(rr_table *table));

/* The calling thread's node if the table's seats have nodes, and otherwise RR_NO_NODE. So it equals
 * rr_writer_node() for just the seats that are no further away than any other. */
int rri_callers_node(const rr_table *table);

/* Lists those of some seats (NULL: all) that are on the caller's node. `local` has room for all
 * the table's. RR_INVALID if there are none. */
int rri_local_seats(const rr_table *table, const uint32_t *seats, size_t count, uint32_t *local,
                    size_t *local_count);

/* The members "placement" of a table's stats, and "node" of a writer's. */
void rri_put_placement(struct rri_json *json, const rr_table *table);
void rri_put_writer_node(struct rri_json *json, const rr_table *table, uint32_t seat);

#endif
