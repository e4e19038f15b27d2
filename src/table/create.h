/* Creating a table in two steps, between which nobody else can see it. */
#ifndef RR_TABLE_CREATE_H
#define RR_TABLE_CREATE_H

#include "table/table.h"

/* Checks rr_create()'s arguments, and gives a handle that has no file yet. */
int rri_table_design(const rr_field *fields, size_t field_count, uint64_t capacity,
                     const rr_create_opts *opts, rr_table **table);

typedef int (*rri_filler)(void *context, rr_table *table);

/* Builds, fills (unless `fill` is NULL) and publishes a table that was designed, and gives another
 * handle on it. With RR_IF_EXISTS_OPEN that may be a handle on the table that has its name. */
int rri_table_establish(rr_table *fresh, rr_if_exists if_exists, rri_filler fill, void *context,
                        rr_table **table);

#endif
