/* A sampler, and one call of it. */
#ifndef RR_SAMPLE_SAMPLER_H
#define RR_SAMPLE_SAMPLER_H

#include "sample/index.h"
#include "sample/uniform.h"

struct rr_sampler {
    rr_table *table;
    struct rri_view *view;
    struct rri_selection selection;
    struct rri_claim claim;
    uint64_t state;
    uint64_t inserts; /* as last counted, for pacing */
    bool paced;
    bool weighted;
    bool reached_min_size;
    struct rri_uniform uniform;
    struct rri_index index; /* open unless every live row is a view and none has a weight */
};

/* Refuses NULL, and a sampler that came through a fork. */
RRI_INLINE int rri_check_sampler(const rr_sampler *sampler)
{
    RRI_REQUIRE(sampler);
    return rri_lock_is_ours(&sampler->claim.lock) ? RR_OK : rri_fail_inherited("sampler");
}

/* Draws a batch without waiting. 1 if it did, 0 if there is nothing to draw, or an error. */
int rri_draw_batch(rr_sampler *sampler, size_t count, const rr_buf *out,
                   const rr_sample_opts *opts);

#endif
