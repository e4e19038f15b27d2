#include "sample/kernels.h"

#define LANES 2
#include "sample/power.h"

/* In the order in which a vector of four adds them. */
static void add_up_four(const double *weights, double *sums)
{
    sums[0] = weights[0];
    sums[1] = weights[1] + weights[0];
    sums[2] = (weights[2] + weights[1]) + sums[0];
    sums[3] = (weights[3] + weights[2]) + sums[1];
}

static void descend(const double *level, const double *below, uint64_t *nodes, double *targets,
                    size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const double *weights = level + nodes[i] * RRI_FANOUT;
        double before[RRI_FANOUT + 1] = {0};
        double *sums = before + 1;
        add_up_four(weights, sums);
        add_up_four(weights + 4, sums + 4);
        unsigned weighs = 0;
        unsigned passes = 0;
        for (unsigned child = 0; child < RRI_FANOUT; child++) {
            sums[child] += child < 4 ? 0 : sums[3];
            weighs |= (unsigned)(weights[child] > 0) << child;
            passes |= (unsigned)(sums[child] > targets[i]) << child;
        }
        unsigned child = rri_choose_child(weighs, passes);
        rri_enter_child(&nodes[i], child, &targets[i], before[child], below);
    }
}

const struct rri_kernels rri_kernels_portable = {descend, power, weigh};

const struct rri_kernels *rri_kernels_for(enum rri_simd simd)
{
#if defined(__x86_64__)
    if (simd >= RRI_AVX2)
        return simd == RRI_AVX512 ? &rri_kernels_avx512 : &rri_kernels_avx2;
#endif
    (void)simd;
    return &rri_kernels_portable;
}
