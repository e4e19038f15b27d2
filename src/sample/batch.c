#include "sample/batch.h"

#include "ring/epoch.h"
#include "view/ahead.h"
#include "view/gather.h"

#include <math.h>

/* In place of a ring's index. */
#define ANY_RING UINT32_MAX

/* A ring that its writer laps during every single read cannot be had. After this many tries in a
 * row, its view comes from any ring. */
#define TRIES_IN_ONE_RING 16

/* A view's odds are its probability times the number of views that can be drawn. */
struct batch {
    rr_sampler *sampler;
    const rr_sample_opts *opts;
    struct rri_wait *wait;
    bool by_index;
    bool lacks_room;
    double reference; /* the odds that the importance weights so far are relative to */

    /* Of the group in hand. */
    size_t start; /* its first view's position in the batch */
    bool whole[RRI_GROUP];
    uint32_t owed_to[RRI_GROUP]; /* for a view that was overtaken: its ring */
    double odds[RRI_GROUP];
    struct rri_picks picks;
};

static enum rri_outcome draw_uniformly(struct batch *batch, size_t count, uint32_t ring)
{
    rr_sampler *sampler = batch->sampler;
    struct rri_uniform uniform = sampler->uniform;
    struct rri_selection one = {.rings = &ring, .count = 1};
    if (ring != ANY_RING)
        uniform.selection = &one;
    struct rri_survey survey = {.newest = batch->opts->newest};
    for (size_t drawn = 0; drawn < count;) {
        size_t end = count;
        enum rri_outcome outcome =
            rri_uniform_choose(&uniform, &survey, &sampler->state, &batch->picks, drawn, &end);
        if (outcome != RRI_SUCCEEDED)
            return outcome;
        rri_read_ahead(sampler->view, &batch->picks, drawn, end);
        drawn = rri_gather(sampler->view, uniform.bounds, &batch->picks, drawn, end);
    }
    return RRI_SUCCEEDED;
}

static enum rri_outcome draw_by_index(struct batch *batch, size_t first, size_t count,
                                      uint32_t ring)
{
    rr_sampler *sampler = batch->sampler;
    struct rri_index *index = &sampler->index;
    double weights[RRI_GROUP];
    struct rri_among among = {ring == ANY_RING ? NULL : &sampler->table->rings[ring],
                              batch->opts->newest};
    enum rri_outcome outcome =
        rri_index_choose(index, among, &sampler->state, &batch->picks, count, weights);
    if (outcome != RRI_SUCCEEDED)
        return outcome;
    rri_read_ahead(sampler->view, &batch->picks, 0, count);
    /* The index holds a view that cannot be drawn only if the pin was revoked. */
    if (rri_gather(sampler->view, index->bounds, &batch->picks, 0, count) != count)
        return RRI_OVERTAKEN;
    double total = rri_tree_total(&index->tree);
    double *probabilities = batch->opts->probabilities;
    for (size_t i = 0; probabilities && i < count; i++)
        probabilities[batch->start + first + i] = weights[i] / total;
    double scale = (double)index->drawable / total;
    for (size_t i = 0; i < count; i++)
        batch->odds[first + i] = weights[i] * scale;
    return RRI_SUCCEEDED;
}

/* After a revoked pin: marks the picks that survived as whole, and returns how many did. */
static size_t find_survivors(struct batch *batch, size_t first, size_t count)
{
    const struct rri_view *view = batch->sampler->view;
    bool *whole = batch->whole + first;
    if (batch->sampler->selection.count > 1)
        memcpy(batch->owed_to + first, batch->picks.rings, count * sizeof *batch->owed_to);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        /* Variable-length values lie one after another, so none can be kept after a gap. */
        whole[i] = (kept == i || !view->variable) && rri_pick_survived(view, &batch->picks, i);
        kept += whole[i];
    }
    /* There is no telling whether the value that failed was of a torn row or of a whole one. */
    if (batch->picks.decoded != RRI_SUCCEEDED && kept < count) {
        memset(whole, false, count);
        kept = 0;
    }
    rri_tally(&batch->sampler->claim.slot->redrawn, count - kept);
    return kept;
}

/* Draws `count` views from `first` on in the group, under one pin, and marks those that are whole.
 * It has succeeded if any is, and takes their number from `missing`. */
static enum rri_outcome draw_run(struct batch *batch, size_t first, size_t count, uint32_t ring,
                                 size_t *missing)
{
    rr_sampler *sampler = batch->sampler;
    struct rri_picks *picks = &batch->picks;
    picks->at = batch->start + first;
    rri_pin_claim(&sampler->table->shared, &sampler->claim);
    enum rri_outcome outcome = batch->by_index ? draw_by_index(batch, first, count, ring)
                                               : draw_uniformly(batch, count, ring);
    bool held = rri_pin_held(&sampler->claim);
    if (picks->damaged || (outcome == RRI_NOTHING_TO_READ && !held && !sampler->claim.unpinned))
        return rri_outcome_of(picks, false);
    if (outcome != RRI_SUCCEEDED)
        return outcome;

    if (picks->decoded == RRI_NO_ROOM && batch->opts->keep_draw) {
        batch->lacks_room = true;
        picks->decoded = RRI_SUCCEEDED;
    }
    if (batch->opts->ids) {
        int64_t *ids = batch->opts->ids + picks->at;
        uint32_t ring_bits = sampler->table->ring_bits;
        for (size_t i = 0; i < count; i++)
            ids[i] = (int64_t)((picks->seqs[i] << ring_bits | picks->rings[i]) & INT64_MAX);
    }
    memset(batch->whole + first, true, count);
    size_t kept = held ? count : find_survivors(batch, first, count);
    *missing -= kept;
    return rri_outcome_of(picks, kept > 0);
}

/* How many of the `most` views from `first` on are missing, and owed to the same ring. */
static size_t run_length(const struct batch *batch, size_t first, size_t most)
{
    size_t run = 1;
    while (run < most && !batch->whole[first + run] &&
           batch->owed_to[first + run] == batch->owed_to[first])
        run++;
    return run;
}

/* 1 if all its `count` views are whole, 0 if there is nothing to draw, or an error. */
static int fill_group(struct batch *batch, size_t count)
{
    memset(batch->whole, false, count);
    memset(batch->owed_to, 0xff, count * sizeof *batch->owed_to);
    size_t longest = count;
    for (size_t first = 0, missing = count, tries = 0; missing > 0; tries++) {
        while (batch->whole[first])
            first++;
        size_t run = tries ? run_length(batch, first, rri_min(longest, count - first)) : count;
        if (batch->wait->retries.failures >= TRIES_IN_ONE_RING)
            batch->owed_to[first] = ANY_RING;
        uint32_t ring = batch->owed_to[first];
        enum rri_outcome outcome = draw_run(batch, first, run, ring, &missing);
        RRI_TRY(rri_check_outcome(batch->wait, outcome));
        if (outcome == RRI_NOTHING_TO_READ && ring == ANY_RING)
            return 0;
        if (outcome == RRI_NOTHING_TO_READ)
            batch->owed_to[first] = ANY_RING;
        if (outcome == RRI_TOO_SPARSE) {
            batch->by_index = true;
            RRI_TRY(rri_index_catch_up(&batch->sampler->index, false));
        }
        /* A shorter pin has a better chance. */
        if (outcome == RRI_OVERTAKEN)
            longest = rri_divide_up(longest, 2);
    }
    return 1;
}

/* The odds that give an importance weight of 1, as far as is known after this group. */
static double reference_odds(const struct batch *batch, size_t count)
{
    if (batch->opts->normalize == RR_NORMALIZE_NONE)
        return 1;
    double least = batch->reference;
    for (size_t i = 0; i < count; i++)
        least = batch->odds[i] < least ? batch->odds[i] : least;
    return least;
}

static void scale_weights(float *weights, size_t count, double factor)
{
    for (size_t i = 0; i < count; i++)
        weights[i] = (float)(weights[i] * factor);
}

/* Makes the weights relative to the table's least odds, in place of the batch's. Those odds can be
 * too small for a double although their power is not, so this works with their roots. */
static void normalize_by_table(struct batch *batch, size_t count)
{
    struct rri_index *index = &batch->sampler->index;
    double roots[] = {rri_tree_least(&index->tree),
                      (double)index->drawable / rri_tree_total(&index->tree), batch->reference};
    index->tree.kernels->power(roots, RRI_COUNT_OF(roots), 0.25);
    double factor = roots[0] * roots[1] / roots[2];
    index->tree.kernels->power(&factor, 1, 4 * batch->opts->beta);
    if (factor < 1 && batch->opts->beta > 0)
        scale_weights(batch->opts->weights, count, factor);
}

/* Gives the group its importance weights. If it lowers the reference, it mends the earlier ones. */
static void weigh_group(struct batch *batch, size_t count)
{
    const struct rri_kernels *kernels = batch->sampler->index.tree.kernels;
    float *weights = batch->opts->weights;
    double beta = batch->opts->beta;
    double reference = reference_odds(batch, count);
    if (batch->start && reference < batch->reference && beta > 0) {
        double change = reference / batch->reference;
        kernels->power(&change, 1, beta);
        scale_weights(weights, batch->start, change);
    }
    batch->reference = reference;
    double ratios[RRI_GROUP];
    for (size_t i = 0; i < count; i++)
        ratios[i] = beta > 0 ? reference / batch->odds[i] : 1;
    kernels->power(ratios, count, beta);
    for (size_t i = 0; i < count; i++)
        weights[batch->start + i] = (float)ratios[i];
}

int rri_draw_batch(rr_sampler *sampler, size_t count, const rr_buf *out, const rr_sample_opts *opts,
                   struct rri_wait *wait)
{
    /* Its arrays are large, and are set before they are read. */
    struct batch batch;
    batch.sampler = sampler;
    batch.opts = opts;
    batch.wait = wait;
    batch.by_index = sampler->weighted || (opts->newest && !sampler->view->single);
    batch.lacks_room = false;
    batch.reference = INFINITY;
    rri_picks_begin(&batch.picks, out, count);
    batch.picks.masks = opts->masks;
    if (batch.by_index)
        RRI_TRY(rri_index_catch_up(&sampler->index, false));
    for (batch.start = 0; batch.start < count; batch.start += sampler->view->group) {
        size_t views = rri_min(sampler->view->group, count - batch.start);
        int status = fill_group(&batch, views);
        if (status <= 0)
            return status;
        if (opts->weights)
            weigh_group(&batch, views);
    }
    if (opts->weights && opts->normalize == RR_NORMALIZE_TABLE)
        normalize_by_table(&batch, count);
    return batch.lacks_room ? RRI_DRAWN_WITHOUT_ROOM : RRI_DRAWN;
}
