/* Waiting. The caller owns the condition and the loop:
 *
 *     while (!ready)
 *         RRI_TRY(rri_await(&wait, bell, reason));
 *     rri_wait_end(&wait);
 *
 * Each call is one pause. The first ones spin, and later ones sleep. A sleep lasts one slice at
 * most, since a peer that has died wakes nobody. */
#ifndef RR_RING_WAIT_H
#define RR_RING_WAIT_H

#include "base/error.h"
#include "ring/shared.h"

struct rri_wait {
    /* Set by the caller. The rest starts zeroed. */
    const struct rri_shared_words *shared; /* of the table whose shutdown ends the wait, or NULL */
    struct rri_owner *owner;               /* where stats see the wait, or NULL */
    int64_t timeout_ns;
    /* Appends what is waited for, to follow "waiting for". */
    void (*explain)(const struct rri_wait *wait, char *text, size_t size);
    const void *context; /* for `explain` */
    bool quiet;          /* a timeout leaves no message */

    enum rri_reason reason; /* of the last pause */
    bool shown;             /* in the owner's words */
    bool armed;             /* the bell */
    bool sleeps;            /* the spinning is over */
    uint32_t spins;
    int64_t began;
    int64_t hooked; /* when the wait hook was last called */
    int64_t slice;
};

/* One pause, which ends early when somebody rings the bell. RR_OK: look again. */
int rri_await(struct rri_wait *wait, _Atomic uint32_t *bell, enum rri_reason reason);

/* One pause of a few milliseconds at most, for what rings no bell or would ring it too often. */
int rri_nap(struct rri_wait *wait, enum rri_reason reason);

/* Calls `try_lock` until it gives 1 or an error, with naps between. RR_BUSY after the timeout. */
int rri_await_lock(struct rri_wait *wait, int (*try_lock)(void *argument), void *argument);

/* A pause that fails has done this already. The wait can go on later, under the same deadline. */
RRI_INLINE void rri_wait_end(struct rri_wait *wait)
{
    if (RRI_UNLIKELY(wait->shown)) {
        RRI_POKE(&wait->owner->reason, RRI_NOT_WAITING);
        wait->shown = false;
    }
}

#endif
