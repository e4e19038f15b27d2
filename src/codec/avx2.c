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

RRI_INLINE void mix_in(uint8_t *value, const uint8_t *key, const uint8_t *data, unsigned mask)
{
    __m128i dealt = _mm_shuffle_epi8(_mm_loadu_si64(data), _mm_loadu_si64(deals[mask]));
    _mm_storel_epi64((__m128i_u *)value, _mm_xor_si128(_mm_loadu_si64(key), dealt));
}

typedef uint32_t lanes __attribute__((vector_size(32)));

RRI_INLINE lanes count_bits(lanes bytes)
{
    const __m256i counts =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    return (lanes)_mm256_shuffle_epi8(counts, (__m256i)(bytes & 15)) +
           (lanes)_mm256_shuffle_epi8(counts, (__m256i)(bytes >> 4));
}

/* Adds to each lane all those after it. */
RRI_INLINE lanes sum_onwards(lanes x)
{
    x += (lanes)_mm256_srli_si256((__m256i)x, 4);
    x += (lanes)_mm256_srli_si256((__m256i)x, 8);
    return x +
           (lanes)_mm256_shuffle_epi32(_mm256_permute2x128_si256((__m256i)x, (__m256i)x, 0x81), 0);
}

RRI_INLINE void read_run(const uint8_t *entries, struct rri_run *run)
{
    lanes both = (lanes)_mm256_cvtepu16_epi32(*(const volatile __m128i_u *)entries);
    lanes masks = both >> 8;
    lanes bytes = count_bits(masks);
    lanes advances = ((both & 255) << ((lanes)(masks == 0) & 6)) + 8;
    /* One sum serves both, since a run has at most 64 bytes of data. */
    lanes sums = sum_onwards(advances << 8 | bytes);
    _mm256_storeu_si256((__m256i_u *)run->starts, (__m256i)((sums >> 8) - 8));
    _mm256_storeu_si256((__m256i_u *)run->data, (__m256i)((sums & 255) - bytes));
    _mm256_storeu_si256((__m256i_u *)run->masks, (__m256i)masks);
    /* Or the compiler would take each lane out of its vector, which is slower than a load. */
    __asm__("" : "+m"(*run));
}

#include "codec/loops.h"

const struct rri_patcher rri_patcher_avx2 = {make, apply, vote};
