/* What a new checkpoint can keep of the last one, so that a save writes only what is new. */
#ifndef RR_CHECKPOINT_REUSE_H
#define RR_CHECKPOINT_REUSE_H

#include "checkpoint/segment_writer.h"
#include "table/table.h"

/* Puts the old manifest's segments and pieces in the new one, as far as they are of use, and sets
 * each ring's entry in `kept`, which is zeroed, to the rows that need not be written again.
 * `saved_when` is the time of the old manifest's file. Call it before the queue is opened. */
int rri_reuse(const struct rri_new_segments *segments, const rr_table *table,
              const struct rri_manifest *old, int64_t saved_when, struct rri_saved_ring *kept);

#endif
