/* Uniform draws, by rejection: any position is as likely as any other, and those that hold no view
 * are drawn again. Nothing is remembered from one draw to the next, so the same state and the same
 * rows give the same views. */
#ifndef RR_SAMPLE_UNIFORM_H
#define RR_SAMPLE_UNIFORM_H

#include "sample/gather.h"

enum rri_drawn {
    RRI_DRAWN,
    RRI_NOTHING_TO_DRAW,
    RRI_TOO_SPARSE, /* nearly all positions fail: use the index */
    RRI_MISJUDGED,  /* the index held a view that cannot be drawn */
};

struct rri_uniform {
    const struct rri_view *view;
    const struct rri_selection *selection;
    struct rri_bounds *bounds; /* for each of the table's rings */
    uint64_t *starts;          /* for each selected ring: the live rows of those before it */
};

/* It starts zeroed, and is to be closed also after a failure. */
int rri_uniform_open(struct rri_uniform *uniform, const struct rri_view *view,
                     const struct rri_selection *selection);
void rri_uniform_close(struct rri_uniform *uniform);

/* Picks and gathers `count` views. Call it under a pin. */
enum rri_drawn rri_uniform_draw(struct rri_uniform *uniform, uint64_t *state,
                                struct rri_picks *picks, size_t count);

#endif
