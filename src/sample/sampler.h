/* A sampler's handle. */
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
    uint64_t inserts;        /* as last counted, for pacing */
    uint32_t watched_second; /* for rri_watch_inserts() */
    bool paced;
    bool weighted;

    struct rri_uniform uniform;
    struct rri_index index; /* open unless every live row is a view and none has a weight */
};

/* Refuses NULL, and a sampler that came through a fork. */
RRI_INLINE int rri_check_sampler(const rr_sampler *sampler)
{
    RRI_REQUIRE(sampler);
    return rri_lock_is_ours(&sampler->claim.lock) ? RR_OK : rri_fail_inherited("sampler");
}

#endif
