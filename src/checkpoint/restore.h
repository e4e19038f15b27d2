/* Filling a table that nobody else can see yet. */
#ifndef RR_CHECKPOINT_RESTORE_H
#define RR_CHECKPOINT_RESTORE_H

#include "checkpoint/job.h"
#include "table/table.h"

/* Drops from the manifest's rings the oldest rows and blocks that the table has no room for. */
int rri_fit_rings(struct rri_manifest *manifest, const rr_table *table);

/* Gives a new table the job's rows, priorities, counters and cursors. */
int rri_restore(struct rri_job *job, rr_table *table);

#endif
