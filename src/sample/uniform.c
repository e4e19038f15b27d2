#include "sample/uniform.h"

#include "sample/random.h"

#include <stdlib.h>

int rri_uniform_open(struct rri_uniform *uniform, const struct rri_view *view,
                     const struct rri_selection *selection)
{
    uniform->view = view;
    uniform->selection = selection;
    uniform->bounds = calloc(rri_ring_count(view->table), sizeof *uniform->bounds);
    uniform->starts = calloc(selection->count, sizeof *uniform->starts);
    return uniform->bounds && uniform->starts ? RR_OK : rri_fail_memory();
}

void rri_uniform_close(struct rri_uniform *uniform)
{
    free(uniform->bounds);
    free(uniform->starts);
}

static struct rri_survey take_survey(struct rri_uniform *uniform, uint64_t newest)
{
    struct rri_survey survey = {.done = true};
    const struct rri_ring *rings = uniform->view->table->rings;
    for (uint32_t i = 0; i < uniform->selection->count; i++) {
        uint32_t ring = uniform->selection->rings[i];
        struct rri_bounds bounds = rri_ring_bounds(&rings[ring]);
        if (newest)
            bounds.oldest = rri_max(bounds.oldest, rri_sub_sat(bounds.head, newest));
        uniform->bounds[ring] = bounds;
        uniform->starts[i] = survey.rows;
        survey.rows += bounds.head - bounds.oldest;
        survey.longest = rri_max(survey.longest, bounds.head - bounds.oldest);
    }
    return survey;
}

/* Each of these tries one position for each pick in [at, end), and returns where its picks end. */

static size_t propose_in_one(const struct rri_uniform *uniform, uint64_t *state,
                             struct rri_picks *picks, size_t at, size_t end)
{
    const struct rri_ring ring = uniform->view->table->rings[uniform->selection->rings[0]];
    const struct rri_bounds bounds = uniform->bounds[ring.index];
    uint64_t local = *state;
    for (; at < end; at++) {
        uint64_t bits = rri_random(&local);
        rri_pick(picks, at, &ring,
                 bounds.oldest + rri_take_below(&bits, bounds.head - bounds.oldest));
    }
    *state = local;
    return end;
}

/* Over a grid of rings by `span` rows. Before a survey it reads only the bounds that it lands on.
 */
RRI_INLINE size_t propose_in_grid(struct rri_uniform *uniform, uint64_t *state, uint64_t span,
                                  bool surveyed, struct rri_picks *picks, size_t at, size_t end)
{
    const struct rri_ring *rings = uniform->view->table->rings;
    const struct rri_selection selection = *uniform->selection;
    struct rri_bounds *bounds = uniform->bounds;
    uint64_t local = *state;
    size_t first = at;
    for (size_t tries = end - at; tries > 0; tries--) {
        uint64_t bits = rri_random(&local);
        uint32_t ring = selection.rings[rri_take_below(&bits, selection.count)];
        if (!surveyed)
            bounds[ring] = rri_ring_bounds(&rings[ring]);
        uint64_t seq = bounds[ring].oldest + rri_take_below(&bits, span);
        picks->seqs[at] = seq;
        picks->rings[at] = ring;
        at += seq < bounds[ring].head;
    }
    /* Apart, so that many reads of the directories are under way at once. */
    for (size_t i = first; i < at; i++)
        picks->rows[i] = rri_ring_row(&rings[picks->rings[i]], picks->seqs[i], &picks->damaged);
    *state = local;
    return at;
}

/* For rings of unequal fill, where too much of a grid would be empty. */
static size_t propose_by_size(const struct rri_uniform *uniform, uint64_t *state, uint64_t rows,
                              struct rri_picks *picks, size_t at, size_t end)
{
    for (; at < end; at++) {
        uint64_t bits = rri_random(state);
        uint64_t position = rri_take_below(&bits, rows);
        uint32_t found = 0;
        for (uint32_t left = uniform->selection->count; left > 1; left -= left / 2)
            found += uniform->starts[found + left / 2] <= position ? left / 2 : 0;
        uint32_t ring = uniform->selection->rings[found];
        rri_pick(picks, at, &uniform->view->table->rings[ring],
                 uniform->bounds[ring].oldest + position - uniform->starts[found]);
    }
    return end;
}

static size_t propose(struct rri_uniform *uniform, uint64_t *state, const struct rri_survey *survey,
                      struct rri_picks *picks, size_t at, size_t end)
{
    const struct rri_selection *selection = uniform->selection;
    if (!survey->done)
        return propose_in_grid(uniform, state, selection->largest, false, picks, at, end);
    if (selection->count == 1)
        return propose_in_one(uniform, state, picks, at, end);
    if (survey->rows >= survey->longest * selection->count / 8 * 7)
        return propose_in_grid(uniform, state, survey->longest, true, picks, at, end);
    return propose_by_size(uniform, state, survey->rows, picks, at, end);
}

enum rri_outcome rri_uniform_choose(struct rri_uniform *uniform, struct rri_survey *survey,
                                    uint64_t *state, struct rri_picks *picks, size_t from,
                                    size_t *end)
{
    /* Reading every head is worth it for few rings, or once that many tries have been spent. A try
     * costs about four heads, so it is also worth it if the tries to come would cost more. */
    size_t rings = uniform->selection->count;
    size_t tries_to_come = (*end - from) * survey->tried / (from + 1);
    if (!survey->done &&
        (survey->newest || rings <= survey->tried + *end / 2 + 1 || rings <= 4 * tries_to_come)) {
        *survey = take_survey(uniform, survey->newest);
        survey->tried = from;
        if (survey->rows == 0)
            return RRI_NOTHING_TO_READ;
    }
    if (survey->done && !uniform->view->single && survey->tried >= 128 && from < survey->tried / 16)
        return RRI_TOO_SPARSE;
    survey->tried += *end - from;
    *end = propose(uniform, state, survey, picks, from, *end);
    return RRI_SUCCEEDED;
}
