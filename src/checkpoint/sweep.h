/* Deleting the files that a checkpoint does not need, and no others. */
#ifndef RR_CHECKPOINT_SWEEP_H
#define RR_CHECKPOINT_SWEEP_H

#include "checkpoint/manifest.h"
#include "os/file.h"

/* Makes the directory's names durable, since until then an older manifest could come back. Then
 * deletes the drafts, and the segments that `manifest` does not list. It may be zeroed. */
int rri_sweep(const struct rri_directory *directory, const struct rri_manifest *manifest);

#endif
