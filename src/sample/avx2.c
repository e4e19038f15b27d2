#include "sample/kernels.h"

#define LANES 4
#include "sample/power.h"

#include <immintrin.h>

RRI_INLINE __m256d running_sums(__m256d weights)
{
    __m256d shifted = _mm256_blend_pd(_mm256_permute4x64_pd(weights, 0x90), _mm256_setzero_pd(), 1);
    __m256d pairs = weights + shifted;
    return pairs + _mm256_permute2f128_pd(pairs, pairs, 0x08);
}

RRI_INLINE unsigned greater(__m256d low, __m256d high, __m256d than)
{
    return (unsigned)(_mm256_movemask_pd(_mm256_cmp_pd(low, than, _CMP_GT_OQ)) |
                      _mm256_movemask_pd(_mm256_cmp_pd(high, than, _CMP_GT_OQ)) << 4);
}

static void descend(const double *level, const double *below, uint64_t *nodes, double *targets,
                    size_t count)
{
    /* The sums go in from the fifth on, so that the one before a child's is never missing. */
    _Alignas(32) double sums[4 + RRI_FANOUT] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t first = nodes[i] * RRI_FANOUT;
        __m256d low = _mm256_load_pd(level + first);
        __m256d high = _mm256_load_pd(level + first + 4);
        __m256d low_sums = running_sums(low);
        __m256d high_sums = running_sums(high) + _mm256_permute4x64_pd(low_sums, 0xff);
        _mm256_store_pd(sums + 4, low_sums);
        _mm256_store_pd(sums + 8, high_sums);
        unsigned child = rri_choose_child(greater(low, high, _mm256_setzero_pd()),
                                          greater(low_sums, high_sums, _mm256_set1_pd(targets[i])));
        rri_enter_child(&nodes[i], child, &targets[i], sums[3 + child], below);
    }
}

const struct rri_kernels rri_kernels_avx2 = {descend, power, weigh};
