/* Named consumers: a cursor per ring that outlives its process, and that writers do not overtake.
 */
#ifndef RR_TABLE_CONSUMER_H
#define RR_TABLE_CONSUMER_H

#include "table/table.h"

/* The first row that the consumer has not acknowledged. */
RRI_INLINE _Atomic uint64_t *rri_cursor(const rr_table *table, uint32_t consumer, uint32_t ring)
{
    return &table
                ->cursors[(size_t)consumer * table->description.layout.cursors_per_consumer + ring];
}

/* The rows before its own that a follower's view needs. */
RRI_INLINE uint64_t rri_rows_behind(const rr_table *table)
{
    return rri_opts_of(table)->episodes ? 1 + (uint64_t)rri_schema_of(table)->history : 0;
}

/* The head that a ring may reach, and the consumer that sets it if there is one. */
uint64_t rri_consumer_limit(const rr_table *table, const struct rri_ring *ring, uint32_t *slowest);

uint64_t rri_consumer_lag(const rr_table *table, uint32_t consumer);
struct rri_sighting rri_consumer_sight(const rr_table *table, uint32_t consumer);

/* Takes a consumer's name through `lock`, which is zeroed, and to be closed also after a failure.
 * Returns the consumer's index. */
int rri_consumer_hold(const rr_table *table, const char *name, int64_t timeout_ns,
                      struct rri_lock *lock);

/* Appends what the writer of this ring waits for. */
void rri_explain_consumer(const rr_table *table, const struct rri_ring *ring, char *text,
                          size_t size);

#endif
