/* Opening a table by its name, or by its file. */
#ifndef RR_TABLE_OPEN_H
#define RR_TABLE_OPEN_H

#include "table/table.h"

/* As rr_open(), for options of this library's size. With `recover`, it leaves the marks of other
 * boots to the caller. */
int rri_table_open(const char *name, const rr_open_opts *opts, rr_table **table);

#endif
