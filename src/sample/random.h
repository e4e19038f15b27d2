/* SplitMix64, by Steele, Lea and Flood: one word of state, and no step waits for the last. */
#ifndef RR_SAMPLE_RANDOM_H
#define RR_SAMPLE_RANDOM_H

#include "base/base.h"

RRI_INLINE uint64_t rri_random(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* Takes a number below `bound` out of `bits`, and leaves the rest there for another. */
RRI_INLINE uint64_t rri_take_below(uint64_t *bits, uint64_t bound)
{
    __uint128_t product = (__uint128_t)*bits * bound;
    *bits = (uint64_t)product;
    return (uint64_t)(product >> 64);
}

/* In [0, 1). */
RRI_INLINE double rri_random_fraction(uint64_t *state)
{
    return (double)(int64_t)(rri_random(state) >> 11) * 0x1p-53;
}

#endif
