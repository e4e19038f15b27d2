/* A follower's cursors: finding, moving and showing them. */
#ifndef RR_FOLLOW_POSITION_H
#define RR_FOLLOW_POSITION_H

#include "follow/follower.h"

/* How many rows, steps or unrolls there are to read from a position on. If it has been lapped, and
 * the table has `stacked` fields, a few of those may turn out to lack their history. */
uint64_t rri_count_ready(const rr_follower *follower, const struct rri_position *position);

RRI_INLINE bool rri_has_rows(const rr_follower *follower, const struct rri_position *position)
{
    return rri_ring_head(position->ring) > position->cursor &&
           (RRI_LIKELY(!follower->unroll) || rri_count_ready(follower, position) > 0);
}

/* The next position that has rows, going round them all so that none starves. NULL if none has. */
struct rri_position *rri_next_position(rr_follower *follower);

/* The first row that a follower can start from, in a ring whose oldest row is this. */
RRI_INLINE uint64_t rri_first_start(const rr_table *table, uint64_t oldest)
{
    return oldest ? oldest + rri_rows_behind(&table->config) : 0;
}

/* The first row at or after a position that can still be read. If a writer has overtaken many tries
 * at the old end of the ring, it is the newest row or unroll, so that the follower gets something.
 */
uint64_t rri_first_readable(const rr_follower *follower, const struct rri_position *position,
                            const struct rri_bounds *bounds, const struct rri_wait *wait);

/* Puts a position as near to the row `wanted` as its ring allows. It takes no pin. */
int rri_put_near(const rr_follower *follower, struct rri_position *position, uint64_t wanted);

/* Shows monitors where the follower is, after its positions were put anywhere. */
void rri_show_positions(const rr_follower *follower);

/* Moves a position on to a new `cursor` and `passed`. Of the rows or steps that it passes, the
 * caller has got `delivered`, and the others count as lost. */
void rri_advance(rr_follower *follower, struct rri_position *position, uint64_t cursor,
                 uint64_t passed, uint64_t delivered);

/* A wait for new rows by the owner of this slot, whose timeout is no error. */
struct rri_wait rri_wait_for_rows(const rr_table *table, struct rri_slot *slot, int64_t timeout_ns);

#endif
