/* Filling a table that nobody else can see yet. */
#ifndef RR_CHECKPOINT_RESTORE_H
#define RR_CHECKPOINT_RESTORE_H

#include "checkpoint/directory.h"
#include "table/table.h"

/* Drops from the manifest's rings the oldest rows and blocks that the table has no room for. */
int rri_fit_rings(struct rri_manifest *manifest, const struct rri_config *config);

/* Gives a new table the checkpoint's rows, priorities, counters and cursors. */
int rri_restore(struct rri_checkpoint_dir *dir, rr_table *table);

#endif
