/* A sum tree in private memory, a cache line to a node. A sum is always worked out anew from its
 * children, so it cannot drift, and it is positive exactly when one of them is. */
#ifndef RR_SAMPLE_TREE_H
#define RR_SAMPLE_TREE_H

#include "os/room.h"
#include "os/shm.h"
#include "sample/kernels.h"

#define RRI_TREE_LEVELS 22
#define RRI_TREE_STALE 512

struct rri_tree {
    const struct rri_kernels *kernels;
    struct rri_mapping memory;
    uint32_t height; /* level 0 is the leaves, and level `height` the root */
    uint64_t widths[RRI_TREE_LEVELS];
    double *sums[RRI_TREE_LEVELS];
    double *minima[RRI_TREE_LEVELS]; /* of the positive leaves below, or 0 */
    bool keeps_minima;
    size_t stale_count;
    uint64_t stale[RRI_TREE_STALE]; /* nodes of level 1 whose leaves have changed */
};

/* Reserves addresses, and takes no memory. */
int rri_tree_open(struct rri_tree *tree, uint64_t leaves, bool huge_pages);
void rri_tree_close(struct rri_tree *tree);

/* Takes the memory of `count` leaves from `first` on, and of the nodes above them, or gives
 * RR_NO_SPACE. The caller goes on to take that of `later` more leaves. */
int rri_tree_commit(struct rri_tree *tree, uint64_t first, uint64_t count, uint64_t later,
                    struct rri_allowance *allowance);

/* Brings the sums up to date. The calls below that read them need this first. */
void rri_tree_settle(struct rri_tree *tree);

RRI_INLINE double rri_tree_leaf(const struct rri_tree *tree, uint64_t leaf)
{
    return tree->sums[0][leaf];
}

/* Notes that a leaf has changed, which goes for the others of its node too. */
RRI_INLINE void rri_tree_touch(struct rri_tree *tree, uint64_t leaf)
{
    if (tree->stale_count && tree->stale[tree->stale_count - 1] == leaf / RRI_FANOUT)
        return;
    if (tree->stale_count == RRI_TREE_STALE)
        rri_tree_settle(tree);
    tree->stale[tree->stale_count++] = leaf / RRI_FANOUT;
}

RRI_INLINE void rri_tree_set(struct rri_tree *tree, uint64_t leaf, double weight)
{
    tree->sums[0][leaf] = weight;
    rri_tree_touch(tree, leaf);
}

RRI_INLINE double rri_tree_total(const struct rri_tree *tree)
{
    return tree->sums[tree->height][0];
}

/* The sum of the leaves before this one, which may be the number of leaves. */
double rri_tree_sum_before(const struct rri_tree *tree, uint64_t leaf);

/* The least positive leaf. The first call reads them all. */
double rri_tree_least(struct rri_tree *tree);

/* Finds the leaf at each target below the total, which is positive. Spoils the targets. */
void rri_tree_find(const struct rri_tree *tree, double *targets, uint64_t *leaves, size_t count);

#endif
