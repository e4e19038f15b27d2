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
    uint32_t n_step; /* these two as it was opened, since a call may give the view others */
    double gamma;
    char *zeros; /* for a view that had none of its own, or NULL */

    struct rri_uniform uniform;
    struct rri_index index; /* open unless every live row is a view and none has a weight */
};

/* Refuses NULL, and a sampler that came through a fork. */
RRI_INLINE int rri_check_sampler(const rr_sampler *sampler)
{
    RRI_REQUIRE(sampler);
    return rri_lock_is_ours(&sampler->claim.lock) ? RR_OK : rri_fail_inherited("sampler");
}

RRI_COLD int rri_change_horizon(rr_sampler *sampler, uint32_t n_step, const double *gamma);

/* Sets the view's `n_step` and `gamma` for one call. 0 and NULL are the sampler's own. */
RRI_INLINE int rri_set_horizon(rr_sampler *sampler, uint32_t n_step, const double *gamma)
{
    sampler->view->n_step = sampler->n_step;
    sampler->view->gamma = sampler->gamma;
    return n_step || gamma ? rri_change_horizon(sampler, n_step, gamma) : RR_OK;
}

#endif
