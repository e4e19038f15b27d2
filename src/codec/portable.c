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

RRI_INLINE void mix_in(uint8_t *value, const uint8_t *key, const uint8_t *data, unsigned mask)
{
    for (; mask; mask &= mask - 1)
        value[__builtin_ctz(mask)] = key[__builtin_ctz(mask)] ^ *data++;
}

RRI_INLINE void read_run(const volatile uint8_t *entries, struct rri_run *run)
{
    for (uint32_t i = RRI_RUN, at = 0, data = 0; i-- > 0; at += 8) {
        uint32_t skip = entries[2 * (size_t)i];
        run->masks[i] = entries[2 * (size_t)i + 1];
        at += run->masks[i] ? skip : skip * 64;
        run->starts[i] = at;
        run->data[i] = data;
        data += (uint32_t)__builtin_popcount(run->masks[i]);
    }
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
