/* Filling a batch.
 *
 * Each group of views is read under one pin, in three steps: a selector chooses rows (uniform.h or
 * index.h), the gather copies them (view/gather.h), and the unpin tells whether they were whole.
 * What a writer overtook is drawn again. */
#ifndef RR_SAMPLE_BATCH_H
#define RR_SAMPLE_BATCH_H

#include "sample/sampler.h"

/* Draws a batch without waiting. 1 if it did, 0 if there is nothing to draw, or an error. */
int rri_draw_batch(rr_sampler *sampler, size_t count, const rr_buf *out,
                   const rr_sample_opts *opts);

#endif
