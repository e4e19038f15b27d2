/* Whether a save may replace the checkpoint that is there. No save leaves a worse one than it
 * found: not one of a table that has been succeeded, nor of a damaged table, nor one that writers
 * have left with few rows. In each call, `old` is zeroed if the directory has no checkpoint. */
#ifndef RR_CHECKPOINT_REPLACE_H
#define RR_CHECKPOINT_REPLACE_H

#include "checkpoint/directory.h"
#include "table/table.h"

/* Before the save has changed anything. RR_EXISTS or RR_CORRUPT. */
int rri_check_before_copy(const struct rri_checkpoint_dir *dir, const rr_table *table,
                          const struct rri_manifest *old);

/* What writers have left of one try to copy the table. */
enum rri_verdict {
    RRI_COPY_GOOD,
    RRI_COPY_POOR,    /* worth another try, but it may stand */
    RRI_COPY_USELESS, /* it must not stand */
};

/* `wanted` has the rows that each ring held when the try began. */
enum rri_verdict rri_judge_copy(const struct rri_manifest *copy, const uint64_t *wanted,
                                const rr_table *table, const struct rri_manifest *old);

/* Once the rows are copied, since damage may come at any time. `kept` is as in reuse.h. */
int rri_check_after_copy(const struct rri_checkpoint_dir *dir, const rr_table *table,
                         const struct rri_manifest *old, const struct rri_saved_ring *kept);

#endif
