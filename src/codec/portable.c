#include "codec/patch.h"

#include <string.h>

RRI_INLINE unsigned differing_of_8(const uint8_t *a, const uint8_t *b)
{
    unsigned mask = 0;
    for (unsigned i = 0; i < 8; i++)
        mask |= (unsigned)(a[i] != b[i]) << i;
    return mask;
}

RRI_INLINE uint64_t differing_of_64(const uint8_t *a, const uint8_t *b)
{
    uint64_t mask = 0;
    for (unsigned i = 0; i < 64; i += 8) {
        if (memcmp(a + i, b + i, 8) != 0)
            mask |= (uint64_t)differing_of_8(a + i, b + i) << i;
    }
    return mask;
}

RRI_INLINE void mix_in(uint8_t *value, const uint8_t *data, unsigned mask)
{
    for (; mask; mask &= mask - 1)
        value[__builtin_ctz(mask)] ^= *data++;
}

#include "codec/loops.h"

const struct rri_patcher rri_patcher_portable = {make, apply, vote};

const struct rri_patcher *rri_patcher_for(enum rri_simd simd)
{
#if defined(__x86_64__)
    if (simd >= RRI_AVX2)
        return &rri_patcher_avx2;
#endif
    (void)simd;
    return &rri_patcher_portable;
}
