#include "sample/kernels.h"

#define LANES 8
#include "sample/power.h"

#include <immintrin.h>

/* Each lane of `mask` gets the value `distance` lanes below it; the others get 0. */
#define FROM_BELOW(values, distance, mask)                                                         \
    _mm512_castsi512_pd(_mm512_maskz_alignr_epi64(                                                 \
        mask, _mm512_castpd_si512(values), _mm512_setzero_si512(), RRI_FANOUT - (distance)))

static void descend(const double *level, const double *below, uint64_t *nodes, double *targets,
                    size_t count)
{
    _Alignas(64) double before[RRI_FANOUT];
    for (size_t i = 0; i < count; i++) {
        uint64_t first = nodes[i] * RRI_FANOUT;
        __m512d weights = _mm512_load_pd(level + first);
        /* In two fours, as the narrower twins add them. */
        __m512d sums = weights + FROM_BELOW(weights, 1, 0xee);
        sums += FROM_BELOW(sums, 2, 0xcc);
        sums += _mm512_maskz_permutexvar_pd(0xf0, _mm512_set1_epi64(3), sums);
        _mm512_store_pd(before, FROM_BELOW(sums, 1, 0xff));
        unsigned child =
            rri_choose_child(_mm512_cmp_pd_mask(weights, _mm512_setzero_pd(), _CMP_GT_OQ),
                             _mm512_cmp_pd_mask(sums, _mm512_set1_pd(targets[i]), _CMP_GT_OQ));
        rri_enter_child(&nodes[i], child, &targets[i], before[child], below);
    }
}

const struct rri_kernels rri_kernels_avx512 = {descend, power, weigh};
