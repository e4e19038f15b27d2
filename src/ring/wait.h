/* Waiting. The caller owns the condition and the loop:
 *
 *     while (!ready)
 *         RRI_TRY(rri_await(&wait, bell, reason));
 *     rri_wait_end(&wait);
 *
 * Each call is one pause. The first ones spin, if spinning has lately paid in this thread, and
 * later ones sleep. A sleep lasts one slice at most, since a peer that has died wakes nobody.
 *
 * Every loop that can go on for long has a wait, also one that only tries again. So this is the one
 * place that heeds the timeout, the wait hook, a shutdown, and a fork in the middle of the call. */
#ifndef RR_RING_WAIT_H
#define RR_RING_WAIT_H

#include "base/error.h"
#include "ring/outcome.h"

/* Counts the tries that have failed in a row. It starts zeroed. */
struct rri_retry_budget {
    uint32_t failures;
    int64_t since;
};

/* Records a failure. True once there have been many, over a long time. */
RRI_COLD bool rri_retries_are_spent(struct rri_retry_budget *retries);

/* The slice that follows an arming, given the bell as that left it, and the slice after one. */
int64_t rri_first_slice(uint64_t bell);
int64_t rri_next_slice(int64_t slice);

/* The same for a waiter that nobody wakes. Its first nap follows one of 0. */
int64_t rri_next_nap(int64_t nap);

/* A waiter for some seats can still be woken by others: seats share flags, and writers of the first
 * release wake everybody. If that happens too fast, it takes a nap that nobody can end. */
#define RRI_DEAF_NAP (2 * RRI_MILLISECOND)

struct rri_noise {
    int64_t armed_at;
    uint32_t wakes; /* for nothing, each soon after the arming */
};

/* Records a wake-up for nothing. True if the waiter should take that nap. */
bool rri_is_noisy(struct rri_noise *noise, int64_t now);

struct rri_wait {
    /* Set by the caller. The rest starts zeroed. */
    const struct rri_shared_words *shared; /* of the table whose shutdown ends the wait, or NULL */
    struct rri_owner *owner;               /* where stats see the wait, or NULL */
    int64_t timeout_ns;
    /* Appends what is waited for, to follow "waiting for". */
    void (*explain)(const struct rri_wait *wait, char *text, size_t size);
    const void *context; /* for `explain` */
    bool quiet;          /* a timeout leaves no message */
    uint32_t seats;      /* the bell's flags for the seats that it waits for; 0 for any seat */

    enum rri_reason reason; /* of the last pause */
    bool shown;             /* in the owner's words */
    bool armed;             /* the bell */
    bool sleeps;            /* the spinning is over */
    bool saw_shutdown;
    uint8_t wasted_spins; /* of this thread, before this wait */
    bool timed_out;
    uint32_t spins;
    uint32_t bell; /* as the arming left it */
    struct rri_noise noise;
    unsigned generation; /* of the process, when the wait began */
    uint32_t setbacks;   /* tries that failed, less those that succeeded since */
    int64_t first_setback;
    struct rri_retry_budget retries;
    int64_t began;
    int64_t hooked; /* when the wait hook was last called */
    int64_t slice;
};

/* One pause, which ends early when somebody rings the bell. RR_OK: look again. */
int rri_await(struct rri_wait *wait, _Atomic uint32_t *bell, enum rri_reason reason);

/* One pause of a few milliseconds at most, for what rings no bell or would ring it too often. */
int rri_nap(struct rri_wait *wait, enum rri_reason reason);

RRI_COLD int rri_retry(struct rri_wait *wait, enum rri_outcome outcome);

/* Takes the outcome of one try to read. An error if the call must fail, or must not try again. */
RRI_INLINE int rri_check_outcome(struct rri_wait *wait, enum rri_outcome outcome)
{
    if (outcome == RRI_SUCCEEDED) {
        wait->retries.failures = 0;
        wait->setbacks -= wait->setbacks > 0;
    }
    return outcome < RRI_OVERTAKEN ? RR_OK : rri_retry(wait, outcome);
}

/* Calls `try_lock` until it gives 1 or an error, with naps between. RR_BUSY after the timeout. */
int rri_await_lock(struct rri_wait *wait, int (*try_lock)(void *argument), void *argument);

/* A pause that fails has done this already. The wait can go on later, under the same deadline. */
RRI_INLINE void rri_wait_end(struct rri_wait *wait)
{
    /* An earlier call that timed out may have left its reason too. */
    if (wait->owner && RRI_UNLIKELY(RRI_PEEK(&wait->owner->reason)) && !wait->timed_out) {
        RRI_POKE(&wait->owner->reason, RRI_NOT_WAITING);
        wait->shown = false;
    }
}

#endif
