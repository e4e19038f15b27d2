/* x ** y as 2 ** (y * log2 x), by two series. Each instruction set compiles this once, with its
 * LANES. It fuses no multiplication, so all round alike. */
#ifndef RR_SAMPLE_POWER_H
#define RR_SAMPLE_POWER_H

#include "base/base.h"

#include <string.h>

typedef double reals __attribute__((vector_size(LANES * sizeof(double))));
typedef uint64_t bits __attribute__((vector_size(LANES * sizeof(double))));

#define LN2 0.6931471805599453
#define ROOT_HALF_BITS UINT64_C(0x3fe6a09e667f3bcd)
#define ONE_BITS UINT64_C(0x3ff0000000000000)

/* Added to a small number, this rounds it and leaves it in the low bits. */
#define ROUNDER 0x1.8p52
#define ROUNDER_BITS UINT64_C(0x4338000000000000)

RRI_INLINE reals log2_of(reals x)
{
    /* x is m * 2 ** e, with m between the roots of a half and of two. */
    bits biased = ((bits)x + (ONE_BITS - ROOT_HALF_BITS)) >> 52;
    reals m = (reals)((bits)x - (biased << 52) + ONE_BITS);
    reals e = (reals)(biased + ROUNDER_BITS) - (ROUNDER + 1023);
    reals s = (m - 1) / (m + 1);
    reals s2 = s * s;
    reals s4 = s2 * s2;
    reals low = (1 + s2 * (1.0 / 3)) + s4 * (1.0 / 5 + s2 * (1.0 / 7));
    reals high = (1.0 / 9 + s2 * (1.0 / 11)) + s4 * (1.0 / 13 + s2 * (1.0 / 15));
    return e + s * (2 / LN2) * (low + s4 * s4 * high);
}

RRI_INLINE reals choose(bits mask, reals yes, reals no)
{
    return (reals)((mask & (bits)yes) | (~mask & (bits)no));
}

RRI_INLINE reals exp2_of(reals y)
{
    const reals limit = (reals){0} + 1000;
    y = choose((bits)(y > limit), limit, choose((bits)(y < -limit), -limit, y));
    reals rounded = y + ROUNDER;
    reals r = (y - (rounded - ROUNDER)) * LN2;
    reals r2 = r * r;
    reals r4 = r2 * r2;
    reals low = (1 + r) + r2 * (1.0 / 2 + r * (1.0 / 6));
    reals middle = (1.0 / 24 + r * (1.0 / 120)) + r2 * (1.0 / 720 + r * (1.0 / 5040));
    reals high = (1.0 / 40320 + r * (1.0 / 362880)) + r2 * (1.0 / 3628800 + r * (1.0 / 39916800));
    return (low + r4 * (middle + r4 * high)) * (reals)(((bits)rounded << 52) + ONE_BITS);
}

RRI_INLINE void raise_some(double *values, size_t count, double exponent)
{
    reals x = {0};
    memcpy(&x, values, count * sizeof *values);
    x = (reals)((bits)(x > 0) & (bits)exp2_of(log2_of(x) * exponent));
    memcpy(values, &x, count * sizeof *values);
}

static void power(double *values, size_t count, double exponent)
{
    size_t done = 0;
    for (; done + LANES <= count; done += LANES)
        raise_some(values + done, LANES, exponent);
    if (done < count)
        raise_some(values + done, count - done, exponent);
}

#endif
