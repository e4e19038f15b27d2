/* A table's fields and options, on their way into a manifest and out of it. */
#ifndef RR_CHECKPOINT_OUTLINE_H
#define RR_CHECKPOINT_OUTLINE_H

#include "checkpoint/manifest.h"
#include "table/table.h"

/* Starts a zeroed manifest with what never changes in a table, and room for its rings' state. */
int rri_outline_table(struct rri_manifest *manifest, const rr_table *table);

/* Gives a handle with no file yet, for the manifest's table as `opts` change it.
 * RR_CORRUPT: no table is like the manifest's. RR_INVALID: the changes are at fault. */
int rri_design_saved(const struct rri_manifest *manifest, const rr_load_opts *opts,
                     rr_table **table);

#endif
