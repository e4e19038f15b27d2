/* A table's config as part of a manifest. */
#ifndef RR_CHECKPOINT_CONFIG_CODEC_H
#define RR_CHECKPOINT_CONFIG_CODEC_H

#include "checkpoint/manifest.h"
#include "schema/config.h"

/* Starts a zeroed manifest with a table's config, and with room for the state of its rings. */
int rri_config_to_manifest(const struct rri_config *config, struct rri_manifest *manifest);

/* The config of the manifest's table, as it was saved. RR_CORRUPT: no table is like that. */
int rri_config_from_manifest(struct rri_config *config, const struct rri_manifest *manifest);

#endif
