/* What must hold in a manifest, whoever made it. A checksum shows only that it is unchanged. */
#ifndef RR_CHECKPOINT_VALIDATE_H
#define RR_CHECKPOINT_VALIDATE_H

#include "checkpoint/manifest.h"

/* All but the fields and options, which go through rr_create()'s checks later. It leaves the pieces
 * in the order of their segments and offsets. */
int rri_manifest_validate(struct rri_manifest *manifest);

#endif
