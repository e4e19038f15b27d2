/* The selector for weighted draws: a sampler's own account of what can be drawn, and of what each
 * view weighs.
 *
 * It is derived from the rings and the shared priorities, so a kill can leave nothing of it half
 * done for others. A leaf is 0 where no view can be drawn, and -0 where one weighs nothing.
 *
 * Catching up needs no pin. It can misjudge only a row that was evicted meanwhile, and the next
 * catch-up clears that. So after one under a pin, all that it holds can be read under that pin.
 * A catch-up by the table's digest may leave a ring out, so its picks are checked one by one. */
#ifndef RR_SAMPLE_INDEX_H
#define RR_SAMPLE_INDEX_H

#include "sample/tree.h"
#include "table/digest.h"
#include "view/picks.h"
#include "view/selection.h"

/* A ring's newest views, as sums of the tree's leaves. They may wrap round the ring's leaves. */
struct rri_window {
    uint64_t rank; /* how many the windows before it hold */
    uint64_t start;
    uint64_t ring_start;
    uint64_t ring_end;
};

struct rri_index {
    const struct rri_view *view;
    const struct rri_selection *selection;
    struct rri_bounds *bounds;  /* as of the last catch-up, for each of the table's rings */
    uint64_t *log_positions;    /* per slot; NULL if all views weigh the same */
    struct rri_window *windows; /* per selected ring, unless `log_positions` is there */
    uint64_t ring_leaves;       /* of each ring, if all have as many; else 0 */
    double alpha;
    double epsilon;
    uint64_t drawable;
    bool damaged;
    bool committed; /* the tree has its memory */
    struct rri_tree tree;

    /* For a prioritized table with a digest. */
    bool by_digest;
    uint64_t era;
    uint32_t band_changes[RRI_BANDS];    /* as of the last catch-up */
    uint32_t band_starts[RRI_BANDS + 1]; /* in the selection */
    uint32_t quick_looks;                /* since the last look at every ring */

    /* Leaves whose priorities wait to be raised to `alpha`. */
    size_t unweighed;
    uint64_t leaves[RRI_MOST_WEIGHED];
    double values[RRI_MOST_WEIGHED];
};

/* The index starts zeroed, and is to be closed also after a failure. Without a positive `alpha` all
 * views weigh the same. */
int rri_index_open(struct rri_index *index, const struct rri_view *view,
                   const struct rri_selection *selection, double alpha, double epsilon);
void rri_index_close(struct rri_index *index);

/* Takes the tree's memory, unless it has it, or gives RR_NO_SPACE. Left to the first touch of each
 * page, that could wake the OOM killer. */
int rri_index_commit(struct rri_index *index);

/* Commits, and catches up on updated priorities and on the rings. This may take long: call it with
 * no pin. Unless it is `thorough`, it may miss the last call of a writer that is killed or stopped.
 */
int rri_index_catch_up(struct rri_index *index, bool thorough);

/* What narrows a choice. */
struct rri_among {
    const struct rri_ring *only; /* or NULL */
    uint64_t newest;             /* as in rr_sample_opts */
};

/* Picks `count` views at random, each by its share of the total weight, and gives their weights.
 * Call it under a pin. */
enum rri_outcome rri_index_choose(struct rri_index *index, struct rri_among among, uint64_t *state,
                                  struct rri_picks *picks, size_t count, double *weights);

#endif
