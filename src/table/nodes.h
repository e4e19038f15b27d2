/* Going to the NUMA nodes that a table's seats were placed on. */
#ifndef RR_TABLE_NODES_H
#define RR_TABLE_NODES_H

#include "table/table.h"

/* The calling thread's node if the table's seats have nodes, and otherwise RR_NO_NODE. So it equals
 * rr_writer_node() for just the seats that are no further away than any other. */
int rri_callers_node(const rr_table *table);

#endif
