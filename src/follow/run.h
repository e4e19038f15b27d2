/* Copying one run of one ring's rows for a follower, under one pin. */
#ifndef RR_FOLLOW_RUN_H
#define RR_FOLLOW_RUN_H

#include "follow/position.h"

struct rri_run_of_rows {
    /* Set by the caller. */
    struct rri_position position; /* it is moved past the run, if that succeeds */
    size_t count;                 /* the most cells to pick, and then how many it has */
    bool only_looks;              /* it copies nothing */

    bool skipped; /* some rows after the position could not be read */
};

/* The cells go to `picks->at`. The follower itself does not move. */
enum rri_outcome rri_copy_run(rr_follower *follower, const struct rri_wait *wait,
                              struct rri_picks *picks, struct rri_run_of_rows *run);

#endif
