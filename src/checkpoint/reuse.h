/* What a new manifest keeps of the last one, and of what was written for it. */
#ifndef RR_CHECKPOINT_REUSE_H
#define RR_CHECKPOINT_REUSE_H

#include "checkpoint/spool.h"
#include "table/table.h"

/* Puts the old manifest's segments and pieces in the job's, as far as they are of use, and sets
 * each ring's entry in `kept`, which is zeroed, to the rows that need not be written again.
 * `saved_when` is the time of the old manifest's file. */
int rri_reuse(const struct rri_output *output, const rr_table *table,
              const struct rri_manifest *old, int64_t saved_when, struct rri_saved_ring *kept);

/* Cuts the pieces to the rings' bounds, and drops the segments that are left with none. */
int rri_trim(struct rri_manifest *manifest);

#endif
