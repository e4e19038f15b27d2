/* Creating a table. Its file gets its name last, so nobody sees it before it is whole. */
#ifndef RR_TABLE_CREATE_H
#define RR_TABLE_CREATE_H

#include "table/arguments.h"
#include "table/table.h"

/* Puts rows in a new table, before it has its name. */
typedef int (*rri_filler)(void *context, rr_table *table);

/* Makes a table of a finished config, which it takes over and zeroes. The options were checked, and
 * `fill` may be NULL. Returns 1 if the table is new, and 0 if RR_IF_EXISTS_OPEN found one. */
int rri_table_create(struct rri_config *config, const struct rri_file_opts *opts, rri_filler fill,
                     void *context, rr_table **table);

#endif
