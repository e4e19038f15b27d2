#include "sample/sampler.h"

#include "base/sized.h"
#include "base/text.h"
#include "base/warning.h"
#include "flow/pace.h"
#include "sample/random.h"
#include "table/counts.h"
#include "view/options.h"

#include <float.h>
#include <stdlib.h>

/* So that no power of a float32 overflows a sum of doubles, or vanishes. */
#define MAX_ALPHA 6

static int check_weighting(const rr_table *table, const rr_sampler_opts *opts)
{
    if (opts->alpha == RR_UNSET)
        return RR_OK;
    if (!rri_settings_of(table)->prioritized)
        return rri_fail(RR_INVALID, "`alpha` needs a table that was created with `prioritized`");
    if (!(opts->alpha >= 0 && opts->alpha <= MAX_ALPHA))
        return rri_fail(RR_INVALID, "`alpha` must be from 0 to %d, not %g", MAX_ALPHA, opts->alpha);
    if (!(opts->epsilon >= 0 && opts->epsilon <= FLT_MAX))
        return rri_fail(RR_INVALID, "`epsilon` must be finite and not negative, not %g",
                        opts->epsilon);
    return RR_OK;
}

static int check_view_fits(const rr_sampler *sampler)
{
    const struct rri_view *view = sampler->view;
    uint64_t rows =
        (uint64_t)rri_behind(view, UINT32_MAX) + (view->partial && !view->masks ? 1 : view->reach);
    if (rows > sampler->selection.largest)
        return rri_fail(RR_INVALID,
                        "this view can never be drawn: its %s take %s rows, and a ring's capacity "
                        "is %s",
                        view->masks ? "`offsets`" : "stack, n_step and length",
                        rri_number(rows).text, rri_number(sampler->selection.largest).text);
    return RR_OK;
}

static int set_up(rr_sampler *sampler, const rr_sampler_opts *opts)
{
    rr_table *table = sampler->table;
    RRI_CHECK_RESERVED(opts);
    RRI_TRY(check_weighting(table, opts));
    RRI_TRY(rri_view_new(table, opts, &sampler->view));
    sampler->n_step = opts->n_step;
    sampler->gamma = opts->gamma;
    RRI_TRY(rri_select_rings(table, opts->writers, opts->writer_count, opts->local,
                             &sampler->selection));
    RRI_TRY(check_view_fits(sampler));
    sampler->paced = opts->paced && rri_is_paced(table);
    sampler->weighted = opts->alpha != RR_UNSET;
    RRI_TRY(rri_uniform_open(&sampler->uniform, sampler->view, &sampler->selection));
    if (sampler->weighted || !sampler->view->single)
        RRI_TRY(rri_index_open(&sampler->index, sampler->view, &sampler->selection, opts->alpha,
                               opts->epsilon));
    /* Without weights the tree is seldom needed. */
    if (sampler->weighted)
        RRI_TRY(rri_index_commit(&sampler->index));
    uint64_t seed = opts->seed;
    if (seed && !opts->seeded)
        RRI_TRY(rri_warn(NULL, RR_WARN_UNUSED, "`seed` has no effect unless `seeded` is true"));
    if (opts->stack && opts->stacks)
        RRI_TRY(rri_warn(NULL, RR_WARN_UNUSED, "`stack` has no effect beside `stacks`"));
    if (!sampler->weighted && opts->epsilon != ((rr_sampler_opts)RR_SAMPLER_OPTS_INIT).epsilon)
        RRI_TRY(rri_warn(NULL, RR_WARN_UNUSED,
                         "`epsilon` has no effect without `alpha`, and draws are uniform"));
    if (!opts->seeded)
        RRI_TRY(rri_entropy(&seed));
    sampler->state = rri_random(&seed);
    return rri_slot_claim(&table->shared, RRI_SAMPLER_SLOT, &sampler->claim);
}

int rr_sampler_open(rr_table *table, const rr_sampler_opts *opts, rr_sampler **sampler)
{
    RRI_REQUIRE(sampler);
    *sampler = NULL;
    RRI_TRY(rri_check_usable(table));
    RRI_TAKE_OPTS(opts, rr_sampler_opts);
    rr_sampler *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return rri_fail_memory();
    fresh->table = rr_retain(table);
    int status = set_up(fresh, opts);
    if (status < 0)
        rr_sampler_close(fresh);
    else
        *sampler = fresh;
    return status;
}

void rr_sampler_close(rr_sampler *sampler)
{
    if (!sampler)
        return;
    rri_slot_release(&sampler->claim);
    rri_index_close(&sampler->index);
    rri_uniform_close(&sampler->uniform);
    free(sampler->selection.rings);
    free(sampler->zeros);
    free(sampler->view);
    rr_close(sampler->table);
    free(sampler);
}

const rr_field *rr_sampler_outputs(const rr_sampler *sampler, size_t *output_count)
{
    if (output_count)
        *output_count = sampler ? sampler->view->count : 0;
    return sampler ? sampler->view->outputs : NULL;
}

const rr_field *rr_sampler_masks(const rr_sampler *sampler, size_t *output_count)
{
    const rr_field *masks = sampler ? sampler->view->masks : NULL;
    if (output_count)
        *output_count = masks ? sampler->view->count : 0;
    return masks;
}

int rri_change_horizon(rr_sampler *sampler, uint32_t n_step, const double *gamma)
{
    if (sampler->gamma == RR_UNSET)
        return rri_fail(RR_INVALID,
                        "`%s` in a call needs a sampler that was opened with `gamma`, and with the "
                        "largest `n_step` that you will ask for",
                        n_step ? "n_step" : "gamma");
    if (n_step > sampler->n_step)
        return rri_fail(
            RR_INVALID,
            "an `n_step` of %u is more than the sampler's %u, which decides what can be "
            "drawn; open it with the largest that you will ask for",
            n_step, sampler->n_step);
    if (gamma)
        RRI_TRY(rri_check_gamma(*gamma));
    sampler->view->n_step = n_step ? n_step : sampler->n_step;
    sampler->view->gamma = gamma ? *gamma : sampler->gamma;
    return RR_OK;
}

uint64_t rr_sampler_state(const rr_sampler *sampler)
{
    return sampler ? sampler->state : 0;
}

void rr_sampler_set_state(rr_sampler *sampler, uint64_t state)
{
    if (sampler)
        sampler->state = state;
}

int rr_available(rr_sampler *sampler, uint64_t *count)
{
    RRI_TRY(rri_check_sampler(sampler));
    RRI_REQUIRE(count);
    *count = 0;
    if (!sampler->view->single) {
        RRI_TRY(rri_index_catch_up(&sampler->index, true));
        *count = sampler->index.drawable;
        return sampler->index.damaged ? rri_fail_damaged(sampler->table) : RR_OK;
    }
    for (uint32_t i = 0; i < sampler->selection.count; i++) {
        const struct rri_ring *ring = &sampler->table->rings[sampler->selection.rings[i]];
        *count += rri_count_rings(sampler->table, ring, 1).held;
    }
    return RR_OK;
}
