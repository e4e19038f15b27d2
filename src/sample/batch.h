/* Filling a batch.
 *
 * Each group of views is read under one pin, in three steps: a selector chooses rows (uniform.h or
 * index.h), the gather copies them (view/gather.h), and the unpin tells whether they were whole.
 * What a writer overtook is drawn again, from the same ring. From any ring, those with a fast
 * writer would get less than their share. */
#ifndef RR_SAMPLE_BATCH_H
#define RR_SAMPLE_BATCH_H

#include "ring/wait.h"
#include "sample/sampler.h"

enum {
    RRI_DRAWN = 1,
    RRI_DRAWN_WITHOUT_ROOM, /* for its variable-length values, which `keep_draw` allows */
};

/* Draws a batch from the rows that are there. One of the above, 0 if there is nothing to draw, or
 * an error. Its tries count against `wait`. */
int rri_draw_batch(rr_sampler *sampler, size_t count, const rr_buf *out, const rr_sample_opts *opts,
                   struct rri_wait *wait);

#endif
