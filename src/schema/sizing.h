/* Choosing the chunks and the blocks of a new table.
 *
 * The file stores what was chosen. So unlike the arithmetic in format/, these rules can be tuned in
 * any release, and no stored table will notice. */
#ifndef RR_SCHEMA_SIZING_H
#define RR_SCHEMA_SIZING_H

#include "schema/config.h"

/* Sets the geometry, and `block_bytes` if that is 0, and finishes the config. The rings share
 * `capacity` rows evenly, unless `capacities` gives the rows of each seat. */
int rri_choose_sizes(struct rri_config *config, uint64_t capacity, const uint64_t *capacities);

#endif
