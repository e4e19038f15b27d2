/* On a disk, a store to a page that is not in memory first reads that page. So a writer blanks a
 * chunk, a block or boxes as it takes them. To readers that is like any other overwriting. */
#ifndef RR_WRITE_BLANK_H
#define RR_WRITE_BLANK_H

#include "write/writer.h"

/* Of the chunk or the block that has just been opened. A failure is left for the stores to meet, or
 * for the sync at the end. */
void rri_blank_chunk(const rr_writer *writer, const struct rri_fill *fill);
void rri_blank_boxes(const rr_writer *writer, const struct rri_fill *fill);

#endif
