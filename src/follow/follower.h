/* A follower: a cursor in each of its rings. What reading and leasing share. */
#ifndef RR_FOLLOW_FOLLOWER_H
#define RR_FOLLOW_FOLLOWER_H

#include "sample/gather.h"
#include "table/wait.h"

/* What a follower's leases need of it, which may outlive it. */
struct rri_tenancy {
    rr_table *table;
    struct rri_view *view;
    struct rri_claim claim;
    _Atomic size_t references;
};

void rri_tenancy_release(struct rri_tenancy *tenancy);

struct rri_place {
    const struct rri_ring *ring;
    uint64_t cursor; /* the next row to read */
    uint64_t passed; /* the rows, or for episodes the steps, before that */
};

struct rr_follower {
    struct rri_tenancy *tenancy;
    const rr_table *table;
    const struct rri_view *view;
    struct rri_slot *slot;
    struct rri_place *places;
    uint32_t place_count;
    uint32_t turn; /* the place that is read first next time */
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
    return rri_lock_is_ours(&follower->tenancy->claim.lock) ? RR_OK
                                                            : rri_fail_inherited("follower");
}

RRI_INLINE bool rri_has_rows(const struct rri_place *place)
{
    return rri_ring_head(place->ring) > place->cursor;
}

/* The place whose turn it is, of those that have rows; it then goes last. NULL if none has. */
struct rri_place *rri_next_place(rr_follower *follower);

/* The first row of a place that can still be read. After many tries that a writer overtook at the
 * old end of the ring, it is the newest. */
uint64_t rri_first_readable(const rr_follower *follower, const struct rri_place *place,
                            const struct rri_bounds *bounds, const struct rri_patience *patience);

/* Moves a cursor on, having delivered `delivered` of the rows or steps up to `passed`. */
void rri_advance(rr_follower *follower, struct rri_place *place, uint64_t cursor, uint64_t passed,
                 uint64_t delivered);

/* Acknowledges, then calls `take` until it gives 1 or an error; 0 if the timeout passes first. */
int rri_follow(rr_follower *follower, int64_t timeout_ns, int (*take)(rr_follower *, void *),
               void *context);

/* For a wait whose table has no new rows. */
void rri_explain_no_new_rows(const struct rri_wait *wait, char *text, size_t size);

#endif
