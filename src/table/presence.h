/* Whether a table, and its writers, are still there. */
#ifndef RR_TABLE_PRESENCE_H
#define RR_TABLE_PRESENCE_H

#include "table/table.h"

/* Warns once if the table's name is another table's now. Asking takes a system call. So unless the
 * caller is `idle`, it asks only if the table's words hint that the name is gone. */
int rri_warn_if_replaced(const rr_table *table, struct rri_warnings *warnings, bool idle);

#endif
