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

RRI_COLD int rri_fail_outcome(const struct rri_shared_words *shared, enum rri_outcome outcome);

#endif
