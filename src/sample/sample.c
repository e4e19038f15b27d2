/* rr_sample(): waiting until a batch may be drawn, and saying why it may not. */
#include "base/sized.h"
#include "base/text.h"
#include "flow/pace.h"
#include "ring/wait.h"
#include "sample/batch.h"
#include "table/counts.h"
#include "table/heap.h"
#include "table/idle.h"

#include <math.h>

/* Small batches share one look at the clock among this many views. */
#define VIEWS_PER_WATCH 64

/* Resets, `memory` and idle seats can each keep a table below its `min_size` for ever. */
static void explain_shortfall(const rr_table *table, char *text, size_t size)
{
    struct rri_counts counts = rri_count_rings(table, table->rings, rri_ring_count(table));
    if (counts.inserted > counts.held)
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
    const char *unit = rri_settings_of(table)->episodes ? "steps" : "rows";
    uint64_t held = rr_size(table);
    if (wait->reason == RRI_FOR_MIN_SIZE)
        rri_append(text, size, "min_size: table \"%s\" holds %s of %s %s; ", table->name,
                   rri_number(held).text, rri_number(rri_settings_of(table)->min_size).text, unit);
    else if (held == 0)
        rri_append(text, size, "rows: table \"%s\" is empty; ", table->name);
    else
        rri_append(text, size, "rows: table \"%s\" holds %s %s, but %s; ", table->name,
                   rri_number(held).text, unit,
                   sampler->index.drawable == 0 ? "none of this sampler's views can be drawn"
                   : sampler->weighted          ? "every view's priority is 0"
                                       : "none of the `newest` can be drawn by this sampler");
    if (wait->reason == RRI_FOR_MIN_SIZE)
        explain_shortfall(table, text, size);
    rri_append_writers(text, size, table);
}

static int check_call(const rr_sampler *sampler, size_t count, const rr_sample_opts *opts)
{
    RRI_CHECK_RESERVED(opts);
    RRI_CHECK_ZERO(opts, reserved2);
    if (opts->newest && sampler->weighted)
        return rri_fail(RR_INVALID,
                        "`newest` draws uniformly, so it needs a sampler with no `alpha`");
    if (opts->masks)
        RRI_TRY(rri_check_masks(sampler->view, opts->masks, count));
    if ((opts->probabilities || opts->weights) && !sampler->weighted)
        return rri_fail(RR_INVALID, "probabilities and weights need a sampler with `alpha`");
    if (!(opts->beta >= 0 && isfinite(opts->beta)))
        return rri_fail(RR_INVALID, "`beta` must be finite and not negative, not %g", opts->beta);
    if ((unsigned)opts->normalize > RR_NORMALIZE_NONE)
        return rri_fail(RR_INVALID, "%d is no way to `normalize`", (int)opts->normalize);
    double error_buffer = rri_settings_of(sampler->table)->error_buffer;
    if (sampler->paced && (double)count > 2 * error_buffer)
        return rri_fail(
            RR_INVALID,
            "a batch of %zu is impossible under this pacing: it needs an `error_buffer` "
            "of at least half the batch, and the table's is %g",
            count, error_buffer);
    return rri_check_timeout(opts->timeout_ns);
}

/* As rri_draw_batch(). If the call must wait, `reason` says for what. */
static int try_batch(rr_sampler *sampler, size_t count, const rr_buf *out,
                     const rr_sample_opts *opts, struct rri_wait *wait, enum rri_reason *reason)
{
    rr_table *table = sampler->table;
    *reason = RRI_FOR_MIN_SIZE;
    if (!rri_has_reached_min_size(table))
        return 0;
    *reason = RRI_FOR_PACING;
    if (sampler->paced && !rri_may_sample(table, &sampler->inserts))
        return 0;
    *reason = RRI_FOR_ROWS;
    uint64_t state = sampler->state;
    int status = rri_draw_batch(sampler, count, out, opts, wait);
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
    RRI_TAKE_OPTS(opts, rr_sample_opts);
    RRI_TRY(check_call(sampler, count, opts));
    RRI_TRY(rri_set_horizon(sampler, opts->n_step, opts->has_gamma ? &opts->gamma : NULL));
    RRI_TRY(rri_check_outputs(sampler->view, out, output_count, count));
    if (count == 0)
        return RR_OK;
    const rr_table *table = sampler->table;
    struct rri_slot *slot = sampler->claim.slot;
    struct rri_wait wait = {.shared = &table->shared,
                            .owner = &slot->owner,
                            .timeout_ns = opts->timeout_ns,
                            .explain = explain_wait,
                            .context = sampler,
                            /* Pacing counts the rows of every seat. */
                            .seats = sampler->paced ? 0 : sampler->selection.seats};
    enum rri_reason reason;
    int status;
    while ((status = try_batch(sampler, count, out, opts, &wait, &reason)) == 0) {
        rri_watch_inserts(table, &sampler->watched_second);
        /* A bell would cost the writers a system call for each row on the way to min_size. */
        RRI_TRY(reason == RRI_FOR_MIN_SIZE
                    ? rri_nap(&wait, reason)
                    : rri_await(&wait, &table->shared.control->rows_bell, reason));
    }
    rri_wait_end(&wait);
    RRI_TRY(status);
    /* Before pacing lets writers on, since this shows them that `min_size` was reached. */
    rri_tally(&slot->sampled, count);
    rri_tally(&slot->taken, count);
    if ((RRI_PEEK(&slot->taken) - 1) % VIEWS_PER_WATCH < count)
        rri_watch_inserts(table, &sampler->watched_second);
    if (sampler->paced)
        rri_count_samples(table, count);
    return status == RRI_DRAWN ? RR_OK : rri_fail_outcome(&table->shared, RRI_NO_ROOM);
}
