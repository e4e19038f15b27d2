/* On a disk, a store to a page that is not in memory first reads that page. So a writer blanks what
 * it is about to overwrite. To readers that is like any other overwriting. A failure is left for
 * the stores to meet, or for the sync at the end. */
#ifndef RR_WRITE_BLANK_H
#define RR_WRITE_BLANK_H

#include "write/writer.h"

/* The chunk that has just been opened, and its boxes. */
void rri_blank_chunk(const rr_writer *writer, const struct rri_fill *fill);

/* Before that: sends the chunk that has just been filled on its way to the disk, which then works
 * while the writer does, and leaves little for the sync at the end. */
void rri_send_chunk(const rr_writer *writer, const struct rri_fill *fill);

/* At least the next `bytes` of the heap's open block. A block can have 2 GiB, whose zeros would be
 * on the disk and out of memory again before their turn came, so it goes a little at a time. */
void rri_blank_heap(const rr_writer *writer, struct rri_stream *stream, uint64_t bytes);

#endif
