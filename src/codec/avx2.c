#include "codec/patch.h"

#include <immintrin.h>

RRI_INLINE unsigned differing_of_8(const uint8_t *a, const uint8_t *b)
{
    return ~(unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si64(a), _mm_loadu_si64(b))) &
           0xff;
}

RRI_INLINE uint64_t equal_of_32(const uint8_t *a, const uint8_t *b)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(
        _mm256_loadu_si256((const __m256i_u *)a), _mm256_loadu_si256((const __m256i_u *)b)));
}

RRI_INLINE uint64_t differing_of_64(const uint8_t *a, const uint8_t *b)
{
    return ~(equal_of_32(a, b) | equal_of_32(a + 32, b + 32) << 32);
}

/* For each mask, the shuffle that deals packed bytes out to its bits; 0x80 gives a zero. */
#define DEAL(m, i) ((m) >> (i)&1 ? __builtin_popcount((m) & ((1 << (i)) - 1)) : 0x80)
#define DEAL_1(m)                                                                                  \
    {                                                                                              \
        DEAL(m, 0), DEAL(m, 1), DEAL(m, 2), DEAL(m, 3), DEAL(m, 4), DEAL(m, 5), DEAL(m, 6),        \
            DEAL(m, 7)                                                                             \
    }
#define DEAL_4(m) DEAL_1(m), DEAL_1((m) + 1), DEAL_1((m) + 2), DEAL_1((m) + 3)
#define DEAL_16(m) DEAL_4(m), DEAL_4((m) + 4), DEAL_4((m) + 8), DEAL_4((m) + 12)
#define DEAL_64(m) DEAL_16(m), DEAL_16((m) + 16), DEAL_16((m) + 32), DEAL_16((m) + 48)
static const uint8_t deals[256][8] = {DEAL_64(0), DEAL_64(64), DEAL_64(128), DEAL_64(192)};

RRI_INLINE void mix_in(uint8_t *value, const uint8_t *data, unsigned mask)
{
    __m128i dealt = _mm_shuffle_epi8(_mm_loadu_si64(data), _mm_loadu_si64(deals[mask]));
    _mm_storel_epi64((__m128i_u *)value, _mm_xor_si128(_mm_loadu_si64(value), dealt));
}

#include "codec/loops.h"

const struct rri_patcher rri_patcher_avx2 = {make, apply, vote};
