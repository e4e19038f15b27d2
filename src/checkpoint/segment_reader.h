/* Reading a checkpoint's segments, and verifying each stripe before any of it is used. */
#ifndef RR_CHECKPOINT_SEGMENT_READER_H
#define RR_CHECKPOINT_SEGMENT_READER_H

#include "checkpoint/directory.h"

/* Takes some bytes of a piece, which are at `position` in its lane. They come in any order. */
typedef int (*rri_sink)(void *context, const struct rri_piece *piece, uint64_t position,
                        const char *data, uint64_t bytes);

/* Reads the stripes that the manifest's pieces lie in; with no sink, every stripe. */
int rri_read_segments(struct rri_checkpoint_dir *dir, rri_sink sink, void *context);

#endif
