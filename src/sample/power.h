/* x ** y as 2 ** (y * log2 x), by two series. Each instruction set compiles this once, with its
 * LANES. It fuses no multiplication, so all round alike. */
#ifndef RR_SAMPLE_POWER_H
#define RR_SAMPLE_POWER_H

#include "sample/kernels.h"

#include <string.h>

typedef double reals __attribute__((vector_size(LANES * sizeof(double))));
typedef uint64_t bits __attribute__((vector_size(LANES * sizeof(double))));

typedef float floats __attribute__((vector_size(LANES * sizeof(float))));
typedef uint32_t half_bits __attribute__((vector_size(LANES * sizeof(float))));

#define FLOAT_INFINITY_BITS 0x7f800000U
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

/* Makes a call on each `some` lanes from `at` on, of `count` values. */
#define FOR_LANES(count, call)                                                                     \
    do {                                                                                           \
        size_t at = 0;                                                                             \
        for (const size_t some = LANES; at + LANES <= (count); at += LANES)                        \
            (call);                                                                                \
        const size_t some = (count)-at;                                                            \
        if (some)                                                                                  \
            (call);                                                                                \
    } while (0)

/* 0 has no logarithm, and becomes a NaN. */
RRI_INLINE void take_logarithms(double *values, size_t count, double factor)
{
    reals x = {0};
    memcpy(&x, values, count * sizeof *values);
    x = (reals)(~(bits)(x > 0) | (bits)(log2_of(x) * factor));
    memcpy(values, &x, count * sizeof *values);
}

RRI_INLINE void take_powers(double *values, size_t count)
{
    reals y = {0};
    memcpy(&y, values, count * sizeof *values);
    y = (reals)((bits)(y >= -__builtin_inf()) & (bits)exp2_of(y));
    memcpy(values, &y, count * sizeof *values);
}

/* In two passes, because the processor can overlap more of their shorter chains of steps. */
static void power(double *values, size_t count, double exponent)
{
    FOR_LANES(count, take_logarithms(values + at, some, exponent));
    FOR_LANES(count, take_powers(values + at, some));
}

RRI_INLINE void read_priorities(double *values, const uint64_t *words, size_t count, double epsilon)
{
    bits word = {0};
    memcpy(&word, words, count * sizeof *words);
    half_bits low = __builtin_convertvector(word, half_bits);
    low &= (half_bits)(low < FLOAT_INFINITY_BITS);
    reals x = __builtin_convertvector((floats)low, reals) + epsilon;
    memcpy(values, &x, count * sizeof *values);
}

RRI_INLINE void set_leaves(double *leaves, const double *values, size_t count)
{
    bits old = {0};
    reals x = {0};
    memcpy(&old, leaves, count * sizeof *leaves);
    memcpy(&x, values, count * sizeof *values);
    bits weights = (bits)choose((bits)(x > 0), x, -(reals){0}) & (bits)(old != 0);
    memcpy(leaves, &weights, count * sizeof *leaves);
}

static void weigh(double *leaves, const uint64_t *words, size_t count, double epsilon, double alpha)
{
    double values[RRI_MOST_WEIGHED];
    FOR_LANES(count, read_priorities(values + at, words + at, some, epsilon));
    if (alpha != 1)
        power(values, count, alpha);
    FOR_LANES(count, set_leaves(leaves + at, values + at, some));
}

#endif
