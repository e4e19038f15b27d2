/* A manifest's way to and from its file. */
#ifndef RR_CHECKPOINT_MANIFEST_FILE_H
#define RR_CHECKPOINT_MANIFEST_FILE_H

#include "checkpoint/manifest.h"
#include "os/file.h"

/* Writes and syncs a file that is empty. */
int rri_manifest_write(struct rri_manifest *manifest, struct rri_file *file);

/* Trusts nothing: afterwards every index and range in the manifest is sound. The manifest starts
 * zeroed, and is to be freed also after a failure.
 * RR_CORRUPT: it is damaged. RR_EXISTS: it is not ours, or it needs a later release. */
int rri_manifest_read(struct rri_manifest *manifest, struct rri_file *file);

#endif
