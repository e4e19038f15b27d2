/* Reading a checkpoint's segments, and verifying each stripe before any of it is used. */
#ifndef RR_CHECKPOINT_SCAN_H
#define RR_CHECKPOINT_SCAN_H

#include "checkpoint/job.h"

/* Takes some bytes of a piece, which are at `position` in its lane. They come in any order. */
typedef int (*rri_sink)(void *context, const struct rri_piece *piece, uint64_t position,
                        const char *data, uint64_t bytes);

/* Reads the stripes that the job's pieces lie in; with no sink, every stripe. */
int rri_scan_segments(struct rri_job *job, rri_sink sink, void *context);

#endif
