/* Dividing the option `memory` into each ring's blocks. */
#ifndef RR_TABLE_BUDGET_H
#define RR_TABLE_BUDGET_H

#include "table/blueprint.h"

/* Beside the blocks that a heap keeps: the one being filled, and one that readers may still be in.
 */
#define RRI_SPARE_BLOCKS 2

/* Checks `memory`, and sets `block_bytes` if that is 0. The rings have their shapes. */
int rri_choose_blocks(struct rri_blueprint *blueprint);

/* Of each heap of a seat, spares included. 0 if the table has no heaps. */
uint64_t rri_block_count(const struct rri_blueprint *blueprint, uint32_t seat);

#endif
