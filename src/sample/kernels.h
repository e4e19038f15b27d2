/* The arithmetic of weighted draws. Every instruction set gives the same bits. */
#ifndef RR_SAMPLE_KERNELS_H
#define RR_SAMPLE_KERNELS_H

#include "os/process.h"

#define RRI_FANOUT 8         /* doubles in a cache line */
#define RRI_MOST_WEIGHED 256 /* in one call */

struct rri_kernels {
    /* Moves each node to its child in `level`: the first that weighs something and whose running
     * sum passes the target, or else the last that weighs something. Takes the sum before that
     * child from the target, and asks for the child's own children in `below`, which may be NULL.
     */
    void (*descend)(const double *level, const double *below, uint64_t *nodes, double *targets,
                    size_t count);
    /* Raises each value, which is not negative, to a positive power; right to about 1e-12. */
    void (*power)(double *values, size_t count, double exponent);
    /* Sets each leaf that is not +0 to `(priority + epsilon) ** alpha`, or to -0 if that is 0. The
     * priorities are the low halves of `words`, as flow/priority.h has them. */
    void (*weigh)(double *leaves, const uint64_t *words, size_t count, double epsilon,
                  double alpha);
};

extern const struct rri_kernels rri_kernels_portable;
extern const struct rri_kernels rri_kernels_avx2;
extern const struct rri_kernels rri_kernels_avx512;

const struct rri_kernels *rri_kernels_for(enum rri_simd simd);

/* The end of a step of `descend`, given a bit per child for each of its two conditions. */
RRI_INLINE unsigned rri_choose_child(unsigned weighs, unsigned passes)
{
    unsigned both = weighs & passes;
    return RRI_UNLIKELY(!both) ? rri_log2_down(weighs) : (unsigned)__builtin_ctz(both);
}

RRI_INLINE void rri_enter_child(uint64_t *node, unsigned child, double *target, double before,
                                const double *below)
{
    uint64_t entered = *node * RRI_FANOUT + child;
    *node = entered;
    *target -= before;
    if (below)
        __builtin_prefetch(below + entered * RRI_FANOUT);
}

#endif
