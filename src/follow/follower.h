/* A follower: a cursor in each of its rings.
 *
 * follower.c opens and closes one. read.c and lease.c take rows, each inside the loop of call.c,
 * which acknowledges and waits. run.c copies them. seek.c and state.c move a follower. position.c
 * keeps its cursors, and poll.c its descriptor. */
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
    struct rri_position *positions; /* in the order of their rings */
    uint32_t position_count;
    uint32_t next_position; /* the one that is looked at first next time */
    uint32_t seats;         /* as in struct rri_wait */
    uint32_t unroll;        /* its `length`, or 0 */
    uint64_t lost;
    struct rri_poll *poll; /* NULL until its descriptor is asked for */
    struct rri_warnings warnings;

    /* Of a named consumer. */
    int consumer; /* -1 for any other follower */
    bool manual_ack;
    bool unacknowledged; /* a cursor has moved, if only over resets */
    uint64_t holder;     /* the thread that got rows which are unacknowledged; 0 if none did */
    struct rri_lock name;
};

/* Refuses NULL, and a follower that came through a fork. */
RRI_INLINE int rri_check_follower(const rr_follower *follower)
{
    RRI_REQUIRE(follower);
    return rri_lock_is_ours(&follower->reader->claim.lock) ? RR_OK : rri_fail_inherited("follower");
}

#endif
