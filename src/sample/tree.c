#include "sample/tree.h"

#include "table/plan.h"

#define COMMITTED_AT_ONCE (UINT64_C(1) << 15)

int rri_tree_open(struct rri_tree *tree, uint64_t leaves, bool huge_pages)
{
    RRI_TRY(rri_map_private(rri_tree_bytes(leaves), huge_pages, &tree->memory));
    tree->kernels = rri_kernels_for(rri_simd());
    tree->widths[0] = leaves;
    do {
        tree->widths[tree->height + 1] = rri_divide_up(tree->widths[tree->height], RRI_FANOUT);
    } while (tree->widths[++tree->height] > 1);
    double *next = (double *)tree->memory.at;
    for (uint32_t level = 0; level <= tree->height; level++) {
        tree->sums[level] = next;
        next += rri_round_up(tree->widths[level], RRI_FANOUT);
    }
    tree->minima[0] = tree->sums[0];
    for (uint32_t level = 1; level <= tree->height; level++) {
        tree->minima[level] = next;
        next += rri_round_up(tree->widths[level], RRI_FANOUT);
    }
    return RR_OK;
}

void rri_tree_close(struct rri_tree *tree)
{
    rri_unmap(&tree->memory);
}

static void prefault(double *nodes, uint64_t first, uint64_t last)
{
    rri_prefault(&(struct rri_mapping){(char *)(nodes + first), (last - first) * sizeof *nodes},
                 true);
    rri_prefault(&(struct rri_mapping){(char *)(nodes + last), sizeof *nodes}, true);
}

int rri_tree_commit(struct rri_tree *tree, uint64_t first, uint64_t count, uint64_t later,
                    struct rri_allowance *allowance)
{
    for (uint64_t end = first + count; first < end; first += COMMITTED_AT_ONCE) {
        uint64_t last = rri_min(first + COMMITTED_AT_ONCE, end) - 1;
        RRI_TRY(rri_spend(allowance, rri_tree_bytes(last + 1 - first),
                          rri_tree_bytes(end - 1 - last + later), "a sampler's sum tree"));
        uint64_t node = first;
        for (uint32_t level = 0; level <= tree->height; level++) {
            prefault(tree->sums[level], node, last);
            prefault(tree->minima[level], node, last);
            node /= RRI_FANOUT;
            last /= RRI_FANOUT;
        }
    }
    return RR_OK;
}

RRI_INLINE double sum_of(const double *c)
{
    return ((c[0] + c[1]) + (c[2] + c[3])) + ((c[4] + c[5]) + (c[6] + c[7]));
}

RRI_INLINE double least_of(const double *children)
{
    double least = __builtin_inf();
    for (size_t i = 0; i < RRI_FANOUT; i++) {
        double child = children[i] > 0 ? children[i] : __builtin_inf();
        least = child < least ? child : least;
    }
    return least < __builtin_inf() ? least : 0;
}

void rri_tree_settle(struct rri_tree *tree)
{
    uint64_t *nodes = tree->stale;
    size_t count = tree->stale_count;
    for (uint32_t level = 1; level <= tree->height; level++) {
        /* Near the root it is less work to do every node once. */
        if (count > tree->widths[level]) {
            for (count = 0; count < tree->widths[level]; count++)
                nodes[count] = count;
        }
        double *sums = tree->sums[level];
        const double *children = tree->sums[level - 1];
        for (size_t i = 0; i < count; i++)
            sums[nodes[i]] = sum_of(children + nodes[i] * RRI_FANOUT);
        for (size_t i = 0; tree->keeps_minima && i < count; i++)
            tree->minima[level][nodes[i]] =
                least_of(tree->minima[level - 1] + nodes[i] * RRI_FANOUT);
        size_t parents = 0;
        for (uint64_t i = 0, last = UINT64_MAX; i < count; i++) {
            uint64_t parent = nodes[i] / RRI_FANOUT;
            nodes[parents] = parent;
            parents += parent != last;
            last = parent;
        }
        count = parents;
    }
    tree->stale_count = 0;
}

double rri_tree_sum_before(const struct rri_tree *tree, uint64_t leaf)
{
    double sum = 0;
    for (uint64_t level = 0, node = leaf; level <= tree->height; level++, node /= RRI_FANOUT) {
        for (uint64_t sibling = node - node % RRI_FANOUT; sibling < node; sibling++)
            sum += tree->sums[level][sibling];
    }
    return sum;
}

double rri_tree_least(struct rri_tree *tree)
{
    for (uint32_t level = 1; !tree->keeps_minima && level <= tree->height; level++) {
        for (uint64_t node = 0; node < tree->widths[level]; node++) {
            if (tree->sums[level][node] > 0)
                tree->minima[level][node] = least_of(tree->minima[level - 1] + node * RRI_FANOUT);
        }
    }
    tree->keeps_minima = true;
    return tree->minima[tree->height][0];
}

void rri_tree_find(const struct rri_tree *tree, double *targets, uint64_t *leaves, size_t count)
{
    memset(leaves, 0, count * sizeof *leaves);
    /* A whole batch goes down level by level, so that its cache misses overlap. */
    for (uint32_t level = tree->height; level-- > 0;)
        tree->kernels->descend(tree->sums[level], level ? tree->sums[level - 1] : NULL, leaves,
                               targets, count);
}
