#include "sample/sampler.h"

#include "os/text.h"
#include "sample/random.h"
#include "table/census.h"
#include "table/heap.h"
#include "table/options.h"
#include "table/pace.h"
#include "table/placement.h"
#include "table/wait.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* So that no power of a float32 overflows a sum of doubles, or vanishes. */
#define MAX_ALPHA 6

static int check_weighting(const rr_table *table, const rr_sampler_opts *opts)
{
    if (opts->alpha == RR_UNSET)
        return RR_OK;
    if (!rri_opts_of(table)->prioritized)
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
    uint64_t rows = (uint64_t)rri_behind(view, UINT32_MAX) + (view->partial ? 1 : view->reach);
    if (rows > sampler->selection.largest)
        return rri_fail(RR_INVALID,
                        "this view can never be drawn: its stack, n_step and length take %s rows, "
                        "and a ring's capacity is %s",
                        rri_number(rows).text, rri_number(sampler->selection.largest).text);
    return RR_OK;
}

static int select_rings(rr_sampler *sampler, const rr_sampler_opts *opts)
{
    const rr_table *table = sampler->table;
    if (!opts->local)
        return rri_select_rings(table, opts->writers, opts->writer_count, &sampler->selection);
    uint32_t *seats = calloc(rri_opts_of(table)->writers, sizeof *seats);
    if (!seats)
        return rri_fail_memory();
    size_t count;
    int status = rri_local_seats(table, opts->writers, opts->writer_count, seats, &count);
    if (status == RR_OK)
        status = rri_select_rings(table, seats, count, &sampler->selection);
    free(seats);
    return status;
}

static int set_up(rr_sampler *sampler, const rr_sampler_opts *opts)
{
    rr_table *table = sampler->table;
    RRI_CHECK_RESERVED(opts);
    RRI_TRY(check_weighting(table, opts));
    RRI_TRY(rri_view_new(table, opts, &sampler->view));
    RRI_TRY(select_rings(sampler, opts));
    RRI_TRY(check_view_fits(sampler));
    sampler->paced = opts->paced && rri_is_paced(table);
    sampler->weighted = opts->alpha != RR_UNSET;
    RRI_TRY(rri_uniform_open(&sampler->uniform, sampler->view, &sampler->selection));
    if (sampler->weighted || !sampler->view->single)
        RRI_TRY(rri_index_open(&sampler->index, sampler->view, &sampler->selection, opts->alpha,
                               opts->epsilon));
    uint64_t seed = opts->seed;
    if (!opts->seeded)
        RRI_TRY(rri_entropy(&seed));
    sampler->state = rri_random(&seed);
    return rri_slot_claim(&table->commons, RRI_SAMPLER_SLOT, &sampler->claim);
}

int rr_sampler_open(rr_table *table, const rr_sampler_opts *opts, rr_sampler **sampler)
{
    RRI_REQUIRE(sampler);
    *sampler = NULL;
    RRI_TRY(rri_check_usable(table));
    RRI_TAKE_OPTS(opts, rr_sampler_opts, RR_SAMPLER_OPTS_INIT);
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
        rri_index_catch_up(&sampler->index);
        *count = sampler->index.drawable;
        return sampler->index.damaged ? rri_fail_damaged(sampler->table) : RR_OK;
    }
    for (uint32_t i = 0; i < sampler->selection.count; i++) {
        const struct rri_ring *ring = &sampler->table->rings[sampler->selection.rings[i]];
        *count += rri_count_rings(sampler->table, ring, 1).held;
    }
    return RR_OK;
}

/* Resets, `memory` and idle seats can each keep a table below its `min_size` for ever. */
static void explain_shortfall(const rr_table *table, char *text, size_t size)
{
    struct rri_census census = rri_count_rings(table, table->rings, rri_ring_count(table));
    if (census.inserted > census.held)
        rri_append(text, size, "it already evicts%s, so it may never hold that many; ",
                   rri_count_heaps(table).needed ? " for lack of `memory`" : "");
}

static void explain_wait(const struct rri_wait *wait, char *text, size_t size)
{
    const rr_sampler *sampler = wait->context;
    const rr_table *table = sampler->table;
    if (wait->reason == RRI_FOR_PACING) {
        rri_explain_pacing(table, false, text, size);
        return;
    }
    const char *unit = rri_opts_of(table)->episodes ? "steps" : "rows";
    uint64_t held = rr_size(table);
    if (wait->reason == RRI_FOR_MIN_SIZE)
        rri_append(text, size, "min_size: table \"%s\" holds %s of %s %s; ", table->name,
                   rri_number(held).text, rri_number(rri_opts_of(table)->min_size).text, unit);
    else if (held == 0)
        rri_append(text, size, "rows: table \"%s\" is empty; ", table->name);
    else
        rri_append(text, size, "rows: table \"%s\" holds %s %s, but %s; ", table->name,
                   rri_number(held).text, unit,
                   sampler->index.drawable ? "every view's priority is 0"
                                           : "none of this sampler's views can be drawn");
    if (wait->reason == RRI_FOR_MIN_SIZE)
        explain_shortfall(table, text, size);
    rri_append_writers(text, size, table);
}

static int check_call(const rr_sampler *sampler, size_t count, const rr_sample_opts *opts)
{
    if (opts->reserved)
        return rri_fail(RR_INVALID, "the options' `reserved` must be zero");
    if ((opts->probabilities || opts->weights) && !sampler->weighted)
        return rri_fail(RR_INVALID, "probabilities and weights need a sampler with `alpha`");
    if (!(opts->beta >= 0 && isfinite(opts->beta)))
        return rri_fail(RR_INVALID, "`beta` must be finite and not negative, not %g", opts->beta);
    if ((unsigned)opts->normalize > RR_NORMALIZE_NONE)
        return rri_fail(RR_INVALID, "%d is no way to `normalize`", (int)opts->normalize);
    double error_buffer = rri_opts_of(sampler->table)->error_buffer;
    if (sampler->paced && (double)count > 2 * error_buffer)
        return rri_fail(
            RR_INVALID,
            "a batch of %zu is impossible under this pacing: it needs an `error_buffer` "
            "of at least half the batch, and the table's is %g",
            count, error_buffer);
    return rri_check_timeout(opts->timeout_ns);
}

/* 1 if the batch is drawn. 0 if it must wait, and then `reason` says for what. */
static int try_batch(rr_sampler *sampler, size_t count, const rr_buf *out,
                     const rr_sample_opts *opts, enum rri_reason *reason)
{
    const rr_table *table = sampler->table;
    uint64_t min_size = rri_opts_of(table)->min_size;
    /* Once is enough: resets make a full table's count of steps waver. */
    if (!sampler->reached_min_size)
        sampler->reached_min_size = min_size <= 1 || rr_size(table) >= min_size;
    *reason = RRI_FOR_MIN_SIZE;
    if (!sampler->reached_min_size)
        return 0;
    *reason = RRI_FOR_PACING;
    if (sampler->paced && !rri_may_sample(table, &sampler->inserts))
        return 0;
    *reason = RRI_FOR_ROWS;
    uint64_t state = sampler->state;
    int status = rri_draw_batch(sampler, count, out, opts);
    if (status <= 0)
        sampler->state = state;
    if (status == 0 && sampler->paced)
        rri_want_inserts(table);
    return status;
}

int rr_sample(rr_sampler *sampler, size_t count, const rr_buf *out, size_t output_count,
              const rr_sample_opts *opts)
{
    RRI_TRY(rri_check_sampler(sampler));
    RRI_TAKE_OPTS(opts, rr_sample_opts, RR_SAMPLE_OPTS_INIT);
    RRI_TRY(check_call(sampler, count, opts));
    RRI_TRY(rri_check_outputs(sampler->view, out, output_count, count));
    if (count == 0)
        return RR_OK;
    const rr_table *table = sampler->table;
    struct rri_slot *slot = sampler->claim.slot;
    struct rri_wait wait = {.table = table,
                            .holder = &slot->holder,
                            .timeout_ns = opts->timeout_ns,
                            .explain = explain_wait,
                            .context = sampler};
    enum rri_reason reason;
    int status;
    while ((status = try_batch(sampler, count, out, opts, &reason)) == 0) {
        /* A bell would cost the writers a system call for each row on the way to min_size. */
        RRI_TRY(reason == RRI_FOR_MIN_SIZE
                    ? rri_nap(&wait, reason)
                    : rri_await(&wait, &table->commons.control->rows_bell, reason));
    }
    rri_wait_end(&wait);
    RRI_TRY(status);
    if (sampler->paced)
        rri_count_samples(table, count);
    rri_tally(&slot->taken, count);
    rri_tally(&slot->sampled, count);
    return RR_OK;
}
