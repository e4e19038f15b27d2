/* The selector for uniform draws, by rejection: any position in the rings is as likely as any
 * other, and those that hold no view are drawn again. Nothing is remembered from one draw to the
 * next, so the same state and the same rows give the same views. */
#ifndef RR_SAMPLE_UNIFORM_H
#define RR_SAMPLE_UNIFORM_H

#include "view/picks.h"
#include "view/selection.h"

struct rri_uniform {
    const struct rri_view *view;
    const struct rri_selection *selection;
    struct rri_bounds *bounds; /* for each of the table's rings, as of the last choice in it */
    uint64_t *starts;          /* for each selected ring: the live rows of those before it */
};

/* It starts zeroed, and is to be closed also after a failure. */
int rri_uniform_open(struct rri_uniform *uniform, const struct rri_view *view,
                     const struct rri_selection *selection);
void rri_uniform_close(struct rri_uniform *uniform);

/* What the choices under one pin have learnt. It starts zeroed. */
struct rri_survey {
    size_t tried; /* positions */
    bool done;    /* every selected ring's bounds were read, which gave these two */
    uint64_t rows;
    uint64_t longest;
    uint64_t newest; /* set by the caller, for single plain rows, as in rr_sample_opts */
};

/* Tries to fill the picks in [from, *end), and sets `end` to where its picks end. It reads no row,
 * so some may hold no view: the caller drops those, and calls again for the rest. */
enum rri_outcome rri_uniform_choose(struct rri_uniform *uniform, struct rri_survey *survey,
                                    uint64_t *state, struct rri_picks *picks, size_t from,
                                    size_t *end);

#endif
