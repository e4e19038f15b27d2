/* What must hold in a manifest, whoever made it. A checksum shows only that it is unchanged. */
#ifndef RR_CHECKPOINT_VALIDATE_H
#define RR_CHECKPOINT_VALIDATE_H

#include "checkpoint/manifest.h"

/* Checks all but the table's config, which config_codec.h checks as it decodes it. It leaves the
 * pieces in the order of their segments and offsets. */
int rri_manifest_validate(struct rri_manifest *manifest);

#endif
