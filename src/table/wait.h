/* Waiting. The caller owns the condition and the loop:
 *
 *     while (!ready)
 *         RRI_TRY(rri_await(&wait, bell, reason));
 *     rri_wait_end(&wait);
 *
 * A turn spins at first, and later sleeps. It sleeps in slices, since a dead peer wakes nobody. */
#ifndef RR_TABLE_WAIT_H
#define RR_TABLE_WAIT_H

#include "table/table.h"

struct rri_wait {
    const rr_table *table;     /* whose shutdown ends the wait; may be NULL */
    struct rri_holder *holder; /* where stats see the wait; may be NULL */
    int64_t timeout_ns;
    /* Appends what is waited for, to follow "waiting for". */
    void (*explain)(const struct rri_wait *wait, char *text, size_t size);
    const void *context;
    bool quiet; /* a timeout leaves no message */

    enum rri_reason reason; /* of the last turn */
    bool shown;
    bool armed;
    bool sleeps;
    uint32_t turns;
    int64_t began;
    int64_t hooked;
    int64_t slice;
};

/* One turn, which ends early when somebody rings the bell. RR_OK: look again. */
int rri_await(struct rri_wait *wait, _Atomic uint32_t *bell, enum rri_reason reason);

/* One turn of a few milliseconds at most, for what rings no bell or would ring it too often. */
int rri_nap(struct rri_wait *wait, enum rri_reason reason);

/* A turn that fails has done this. The wait can go on later, under the same deadline. */
RRI_INLINE void rri_wait_end(struct rri_wait *wait)
{
    if (RRI_UNLIKELY(wait->shown)) {
        RRI_POKE(&wait->holder->reason, RRI_NOT_WAITING);
        wait->shown = false;
    }
}

/* Counts the tries that writers have overtaken since the last progress. */
struct rri_patience {
    uint32_t failures;
    int64_t since;
};

/* Records a failure. True once there have been many, over a long time. */
RRI_COLD bool rri_out_of_patience(struct rri_patience *patience);
RRI_COLD int rri_fail_overtaken(const rr_table *table);

#endif
