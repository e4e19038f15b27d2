/* The ranges within which a table's settings and sizes are safe to use.
 *
 * A new table, a table that is opened and a checkpoint all pass these same checks. Each gives
 * RR_INVALID, in the words of rr_create()'s arguments. */
#ifndef RR_FORMAT_LIMITS_H
#define RR_FORMAT_LIMITS_H

#include "format/columns.h"

#define RRI_MAX_BLOCK_BYTES (UINT64_C(1) << 31)

int rri_check_range(const char *option, uint64_t value, uint64_t least, uint64_t most);

/* Each setting by itself. The functions below need settings that passed. */
int rri_check_settings(const struct rri_settings *settings);

/* Whether a ring can have this capacity. */
int rri_check_ring_rows(const struct rri_settings *settings, const struct rri_row_layout *row,
                        uint64_t rows);

/* The rings of each seat, the heaps, and `min_size`. */
int rri_check_sizes(const struct rri_settings *settings, const struct rri_row_layout *row,
                    const struct rri_geometry *geometry);

/* The least that those checks allow. */
uint64_t rri_least_ring_rows(const struct rri_settings *settings, const struct rri_row_layout *row);
uint64_t rri_least_chunks(const struct rri_settings *settings, const struct rri_geometry *geometry);
uint64_t rri_least_block_bytes(const struct rri_settings *settings,
                               const struct rri_row_layout *row);
uint64_t rri_least_blocks(const struct rri_settings *settings, const struct rri_row_layout *row);

#endif
