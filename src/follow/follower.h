/* A follower: a cursor in each of its rings. What reading and leasing share. */
#ifndef RR_FOLLOW_FOLLOWER_H
#define RR_FOLLOW_FOLLOWER_H

#include "ring/wait.h"
#include "view/gather.h"
#include "view/selection.h"

/* What a follower shares with its leases, which may outlive it. */
struct rri_reader {
    rr_table *table;
    struct rri_view *view;
    struct rri_claim claim;
    _Atomic size_t references;
};

void rri_reader_release(struct rri_reader *reader);

/* Where a follower is in one of its rings. */
struct rri_position {
    const struct rri_ring *ring;
    uint64_t cursor;    /* the next row to read */
    uint64_t passed;    /* the rows, or for episodes the steps, before that */
    uint64_t successor; /* the row after the last that was delivered; 0 before the first */
};

struct rr_follower {
    struct rri_reader *reader;
    const rr_table *table;
    const struct rri_view *view;
    struct rri_slot *slot;
    struct rri_position *positions;
    uint32_t position_count;
    uint32_t next_position; /* the one that is looked at first next time */
    uint64_t lost;

    /* Of a named consumer. */
    int consumer; /* -1 for any other follower */
    bool unacknowledged;
    struct rri_lock name;
};

/* Refuses NULL, and a follower that came through a fork. */
RRI_INLINE int rri_check_follower(const rr_follower *follower)
{
    RRI_REQUIRE(follower);
    return rri_lock_is_ours(&follower->reader->claim.lock) ? RR_OK : rri_fail_inherited("follower");
}

RRI_INLINE bool rri_has_rows(const struct rri_position *position)
{
    return rri_ring_head(position->ring) > position->cursor;
}

/* The next position that has rows, going round them all so that none starves. NULL if none has. */
struct rri_position *rri_next_position(rr_follower *follower);

/* The first row at or after a position that can still be read. If a writer has overtaken many tries
 * at the old end of the ring, it is the newest row, so that the follower gets something. */
uint64_t rri_first_readable(const rr_follower *follower, const struct rri_position *position,
                            const struct rri_bounds *bounds, const struct rri_wait *wait);

/* Moves a position on to a new `cursor` and `passed`. Of the rows or steps that it passes, the
 * caller has got `delivered`, and the others count as lost. */
void rri_advance(rr_follower *follower, struct rri_position *position, uint64_t cursor,
                 uint64_t passed, uint64_t delivered);

/* Acknowledges, then calls `take` until it gives 1 or an error; 0 if the timeout passes first. */
int rri_follow(rr_follower *follower, int64_t timeout_ns,
               int (*take)(rr_follower *, struct rri_wait *, void *), void *context);

/* A wait for new rows by the owner of this slot, whose timeout is no error. */
struct rri_wait rri_wait_for_rows(const rr_table *table, struct rri_slot *slot, int64_t timeout_ns);

#endif
