/* How long a table has gone without an insert.
 *
 * Writers read no clock, which would cost as much as a row. So samplers keep the time: about once a
 * second each counts the inserts, and records a count that is new along with the time. If the count
 * is still the same when somebody looks, nothing has been added since. A stale record only hides an
 * idle table, and never makes a busy one look idle. */
#ifndef RR_TABLE_IDLE_H
#define RR_TABLE_IDLE_H

#include "table/table.h"

/* `last_second` is the caller's own, and starts at 0. */
void rri_watch_inserts(const rr_table *table, uint32_t *last_second);

/* Nothing has been added for at least this long. 0 if no sampler has seen the present count. */
double rri_idle_seconds(const rr_table *table);

#endif
