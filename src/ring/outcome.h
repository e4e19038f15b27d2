/* How one try to read rows ended. Samplers, followers, leases and `latest` all report it this way.
 */
#ifndef RR_RING_OUTCOME_H
#define RR_RING_OUTCOME_H

#include "ring/shared.h"

enum rri_outcome {
    RRI_SUCCEEDED,
    RRI_NOTHING_TO_READ,
    RRI_TOO_SPARSE, /* nearly every row that was tried could not be drawn */

    /* Worth another try, for a while. */
    RRI_OVERTAKEN, /* the writer evicted the rows while they were read */
    RRI_NO_LEASE,  /* every lease is held */

    /* The call fails. */
    RRI_NO_ROOM,   /* in the caller's buffer, for a variable-length value */
    RRI_BAD_VALUE, /* a value in a heap is impossible */
    RRI_DAMAGED,   /* a ring's words are */
};

/* Counts the tries that have failed since the last success. It starts zeroed. */
struct rri_retry_budget {
    uint32_t failures;
    int64_t since;
};

/* Records a failure. True once there have been many, over a long time. */
RRI_COLD bool rri_retries_are_spent(struct rri_retry_budget *retries);

RRI_COLD int rri_fail_outcome(const struct rri_shared_words *shared, enum rri_outcome outcome);

/* An error if the call must fail after this outcome, or has tried for long enough. */
RRI_INLINE int rri_check_outcome(const struct rri_shared_words *shared, enum rri_outcome outcome,
                                 struct rri_retry_budget *retries)
{
    if (outcome == RRI_SUCCEEDED)
        retries->failures = 0;
    if (outcome < RRI_OVERTAKEN || (outcome < RRI_NO_ROOM && !rri_retries_are_spent(retries)))
        return 0;
    return rri_fail_outcome(shared, outcome);
}

#endif
