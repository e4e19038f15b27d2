/* Filling a batch: a piece under each pin, and drawing again what a writer overtook. */
#include "ring/epoch.h"
#include "sample/random.h"
#include "sample/sampler.h"
#include "table/wait.h"

#include <math.h>

struct batch {
    rr_sampler *sampler;
    const rr_sample_opts *opts;
    bool by_index;
    double reference; /* the odds that the weights so far are relative to */

    /* Of the piece in hand. A view's odds are its probability times the number available. */
    size_t start;
    bool whole[RRI_PIECE];
    double odds[RRI_PIECE];
    struct rri_picks picks;
};

static enum rri_drawn draw_by_index(struct batch *batch, size_t first, size_t count)
{
    rr_sampler *sampler = batch->sampler;
    struct rri_index *index = &sampler->index;
    rri_index_follow_rings(index);
    double total = rri_tree_total(&index->tree);
    if (!(total > 0))
        return RRI_NOTHING_TO_DRAW;
    double *odds = batch->odds + first;
    uint64_t state = sampler->state;
    for (size_t i = 0; i < count; i++)
        odds[i] = rri_random_fraction(&state);
    sampler->state = state;
    if (!rri_index_pick(index, odds, &batch->picks, count))
        return RRI_MISJUDGED;
    double *probabilities = batch->opts->probabilities;
    for (size_t i = 0; probabilities && i < count; i++)
        probabilities[batch->start + first + i] = odds[i] / total;
    double scale = (double)index->drawable / total;
    for (size_t i = 0; i < count; i++)
        odds[i] *= scale;
    return RRI_DRAWN;
}

/* Draws `count` views from `first` on in the piece, under one pin, and marks those that are whole.
 * Sets `kept` to how many those are. */
static enum rri_drawn draw_run(struct batch *batch, size_t first, size_t count, size_t *kept)
{
    rr_sampler *sampler = batch->sampler;
    struct rri_picks *picks = &batch->picks;
    struct rri_slot *slot = sampler->claim.slot;
    picks->at = batch->start + first;
    rri_pin(&sampler->table->commons, slot);
    enum rri_drawn drawn = batch->by_index
                               ? draw_by_index(batch, first, count)
                               : rri_uniform_draw(&sampler->uniform, &sampler->state, picks, count);
    bool held = rri_unpin(slot);
    *kept = 0;
    if (drawn != RRI_DRAWN)
        return drawn == RRI_NOTHING_TO_DRAW && !held ? RRI_MISJUDGED : drawn;

    if (batch->opts->ids) {
        int64_t *ids = batch->opts->ids + batch->start + first;
        uint32_t ring_bits = sampler->table->ring_bits;
        for (size_t i = 0; i < count; i++)
            ids[i] = (int64_t)((picks->seqs[i] << ring_bits | picks->rings[i]) & INT64_MAX);
    }
    if (held) {
        memset(batch->whole + first, true, count);
        *kept = count;
        return RRI_DRAWN;
    }
    for (size_t i = 0; i < count; i++) {
        bool in_order = *kept == i || !sampler->view->variable;
        batch->whole[first + i] = in_order && rri_pick_is_live(sampler->view, picks, i);
        *kept += batch->whole[first + i];
    }
    /* There is no telling which view the trouble was with. */
    if (picks->trouble && *kept < count) {
        memset(batch->whole + first, false, count);
        *kept = 0;
    }
    rri_tally(&slot->redrawn, count - *kept);
    return RRI_DRAWN;
}

static int fill_piece(struct batch *batch, size_t count)
{
    struct rri_patience patience = {0};
    memset(batch->whole, false, count);
    size_t longest = count;
    for (size_t first = 0, missing = count; missing > 0;) {
        while (batch->whole[first])
            first++;
        size_t run = rri_min(longest, count - first);
        const bool *next = missing == count ? NULL : memchr(batch->whole + first, true, run);
        size_t kept;
        enum rri_drawn drawn =
            draw_run(batch, first, next ? (size_t)(next - batch->whole) - first : run, &kept);
        RRI_TRY(rri_check_picks(batch->sampler->view, &batch->picks, kept > 0));
        if (drawn == RRI_NOTHING_TO_DRAW)
            return 0;
        missing -= kept;
        if (kept) {
            patience.failures = 0;
        } else if (drawn == RRI_TOO_SPARSE) {
            batch->by_index = true;
            rri_index_catch_up(&batch->sampler->index);
        } else {
            /* A shorter pin has a better chance. */
            longest = rri_divide_up(longest, 2);
            if (rri_out_of_patience(&patience))
                return rri_fail_overtaken(batch->sampler->table);
        }
    }
    return 1;
}

/* The odds that give a weight of 1, as far as is known after this piece. */
static double reference_odds(struct batch *batch, size_t count)
{
    struct rri_index *index = &batch->sampler->index;
    if (batch->opts->normalize == RR_NORMALIZE_NONE)
        return 1;
    double least = batch->reference;
    for (size_t i = 0; i < count; i++)
        least = batch->odds[i] < least ? batch->odds[i] : least;
    if (batch->opts->normalize == RR_NORMALIZE_BATCH)
        return least;
    double odds =
        rri_tree_least(&index->tree) * ((double)index->drawable / rri_tree_total(&index->tree));
    return odds < least ? odds : least;
}

static void weigh_piece(struct batch *batch, size_t count)
{
    const struct rri_kernels *kernels = batch->sampler->index.tree.kernels;
    float *weights = batch->opts->weights;
    double beta = batch->opts->beta;
    double reference = reference_odds(batch, count);
    if (batch->start && reference < batch->reference && beta > 0) {
        double change = reference / batch->reference;
        kernels->power(&change, 1, beta);
        for (size_t i = 0; i < batch->start; i++)
            weights[i] = (float)(weights[i] * change);
    }
    batch->reference = reference;
    for (size_t i = 0; i < count; i++)
        batch->odds[i] = beta > 0 ? reference / batch->odds[i] : 1;
    kernels->power(batch->odds, count, beta);
    for (size_t i = 0; i < count; i++)
        weights[batch->start + i] = (float)batch->odds[i];
}

int rri_draw_batch(rr_sampler *sampler, size_t count, const rr_buf *out, const rr_sample_opts *opts)
{
    /* Its arrays are large, and are set before they are read. */
    struct batch batch;
    batch.sampler = sampler;
    batch.opts = opts;
    batch.by_index = sampler->weighted;
    batch.reference = INFINITY;
    rri_picks_begin(&batch.picks, out, count);
    if (batch.by_index)
        rri_index_catch_up(&sampler->index);
    for (batch.start = 0; batch.start < count; batch.start += sampler->view->piece) {
        size_t piece = rri_min(sampler->view->piece, count - batch.start);
        int status = fill_piece(&batch, piece);
        if (status <= 0)
            return status;
        if (opts->weights)
            weigh_piece(&batch, piece);
    }
    return 1;
}
