/* Named consumers: a cursor per ring that outlives its process, and that writers do not overtake.
 */
#ifndef RR_FLOW_CONSUMER_H
#define RR_FLOW_CONSUMER_H

#include "table/table.h"

/* The first row that the consumer has not acknowledged. */
RRI_INLINE _Atomic uint64_t *rri_cursor(const rr_table *table, uint32_t consumer, uint32_t ring)
{
    return &table->cursors[(size_t)consumer * table->config.layout.cursors_per_consumer + ring];
}

/* Acknowledges a ring's rows before `cursor`, unless that was done. Only for the name's holder, who
 * then rings the bell of room. */
void rri_consumer_advance(const rr_table *table, uint32_t consumer, const struct rri_ring *ring,
                          uint64_t cursor);

/* The head that a ring may reach without evicting a row that a consumer needs. If a consumer is
 * what limits it, `slowest` gets its index. */
uint64_t rri_consumer_limit(const rr_table *table, const struct rri_ring *ring, uint32_t *slowest);

/* RR_BUSY if a named consumer has not acknowledged all of a ring's rows before `end`. */
int rri_check_consumed(const rr_table *table, const struct rri_ring *ring, uint64_t end);

uint64_t rri_consumer_lag(const rr_table *table, uint32_t consumer);
struct rri_owner_status rri_consumer_owner(const rr_table *table, uint32_t consumer);

/* Takes a consumer's name through `lock`, which is zeroed, and to be closed also after a failure.
 * Returns the consumer's index. */
int rri_consumer_hold(const rr_table *table, const char *name, int64_t timeout_ns,
                      struct rri_lock *lock);

/* Appends what the writer of this ring waits for. */
void rri_explain_consumer(const rr_table *table, const struct rri_ring *ring, char *text,
                          size_t size);

#endif
