/* Loads a number of any dtype exactly, and stores it as any other. */
#include "convert/numbers.h"

#include <float.h>
#include <math.h>

/* The 16-bit floats differ only in how many bits are fraction. */
enum {
    FLOAT16_FRACTION = 10,
    BFLOAT16_FRACTION = 7,
    DOUBLE_FRACTION = 52,
    DOUBLE_BIAS = 1023,
    SIGN_16 = 0x8000,
};

/* A 16-bit float as a double. */
INLINE double widen(uint16_t bits, int fraction_bits)
{
    int all_ones = (SIGN_16 - 1) >> fraction_bits;
    int exponent = (bits >> fraction_bits) & all_ones;
    int fraction = bits & ((1 << fraction_bits) - 1);
    double magnitude = fraction ? NAN : INFINITY;
    if (exponent != all_ones) {
        int scale = (exponent ? exponent : 1) - all_ones / 2 - fraction_bits;
        uint64_t power_bits = (uint64_t)(scale + DOUBLE_BIAS) << DOUBLE_FRACTION;
        double power;
        memcpy(&power, &power_bits, sizeof power);
        magnitude = (exponent ? fraction | 1 << fraction_bits : fraction) * power;
    }
    return bits & SIGN_16 ? -magnitude : magnitude;
}

/* Rounds a double to a 16-bit float; false if a finite value overflows.
 * It does not go through float, since rounding twice can give another result. */
INLINE bool narrow(double value, int fraction_bits, uint16_t *target)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t sign = (bits >> 48) & SIGN_16;
    int all_ones = (SIGN_16 - 1) >> fraction_bits;
    uint64_t infinity = (uint64_t)all_ones << fraction_bits;
    if (!isfinite(value)) {
        *target = (uint16_t)(sign | infinity | (isnan(value) ? 1U << (fraction_bits - 1) : 0));
        return true;
    }
    uint64_t one = UINT64_C(1) << DOUBLE_FRACTION;
    uint64_t significand = (bits & (one - 1)) | one;
    int exponent = (int)((bits >> DOUBLE_FRACTION) & 0x7ff) - DOUBLE_BIAS + all_ones / 2;
    int dropped = DOUBLE_FRACTION - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    dropped = dropped < 63 ? dropped : 63;
    uint64_t odd = (significand >> dropped) & 1;
    uint64_t rounded = (significand + (UINT64_C(1) << (dropped - 1)) - 1 + odd) >> dropped;
    /* The leading bit, and any carry out of the fraction, add to the exponent. */
    uint64_t magnitude = rounded + ((uint64_t)(exponent < 1 ? 0 : exponent - 1) << fraction_bits);
    *target = (uint16_t)(sign | magnitude);
    return magnitude < infinity;
}

/* The value as a double, on its way to a narrower float. An integer of over 53 bits would be
 * rounded twice. So if it loses any bits here, its last kept bit is set, and the second rounding
 * then gives what a single one would. */
INLINE double before_rounding(Number value)
{
    if (value.kind == NUMBER_REAL) {
        return value.real;
    }
    bool negative = value.kind == NUMBER_SIGNED && value.signed_value < 0;
    uint64_t magnitude = negative ? 0 - value.unsigned_value : value.unsigned_value;
    if (magnitude >> (DOUBLE_FRACTION + 1) && magnitude & 0x7ff) {
        magnitude = (magnitude & ~UINT64_C(0x7ff)) | 0x800;
    }
    return negative ? -(double)magnitude : (double)magnitude;
}

INLINE bool store_integer(Number value, int64_t minimum, uint64_t maximum, size_t size,
                          void *target)
{
    if (value.kind == NUMBER_REAL) {
        double real = value.real;
        if (!(real >= -0x1p63 && real < 0x1p64) || real != floor(real)) {
            return false;
        }
        value = real < 0 ? (Number){NUMBER_SIGNED, .signed_value = (int64_t)real}
                         : (Number){NUMBER_UNSIGNED, .unsigned_value = (uint64_t)real};
    }
    uint64_t bits = value.unsigned_value;
    switch (size) {
    case 1:
        *(uint8_t *)target = (uint8_t)bits;
        break;
    case 2:
        *(uint16_t *)target = (uint16_t)bits;
        break;
    case 4:
        *(uint32_t *)target = (uint32_t)bits;
        break;
    default:
        *(uint64_t *)target = bits;
    }
    bool negative = value.kind == NUMBER_SIGNED && value.signed_value < 0;
    return negative ? value.signed_value >= minimum : bits <= maximum;
}

INLINE bool store_float(double value, float *target)
{
    *target = (float)value;
    return !isinf(*target) || isinf(value);
}

INLINE bool store(Number value, rr_dtype dtype, void *target)
{
    switch (dtype) {
    case RR_BOOL:
        return store_integer(value, 0, 1, 1, target);
    case RR_INT8:
        return store_integer(value, INT8_MIN, INT8_MAX, 1, target);
    case RR_INT16:
        return store_integer(value, INT16_MIN, INT16_MAX, 2, target);
    case RR_INT32:
        return store_integer(value, INT32_MIN, INT32_MAX, 4, target);
    case RR_INT64:
        return store_integer(value, INT64_MIN, INT64_MAX, 8, target);
    case RR_UINT8:
        return store_integer(value, 0, UINT8_MAX, 1, target);
    case RR_UINT16:
        return store_integer(value, 0, UINT16_MAX, 2, target);
    case RR_UINT32:
        return store_integer(value, 0, UINT32_MAX, 4, target);
    case RR_UINT64:
        return store_integer(value, 0, UINT64_MAX, 8, target);
    case RR_FLOAT16:
        return narrow(before_rounding(value), FLOAT16_FRACTION, target);
    case RR_BFLOAT16:
        return narrow(before_rounding(value), BFLOAT16_FRACTION, target);
    case RR_FLOAT32:
        return store_float(before_rounding(value), target);
    default:
        *(double *)target = value.kind == NUMBER_REAL     ? value.real
                            : value.kind == NUMBER_SIGNED ? (double)value.signed_value
                                                          : (double)value.unsigned_value;
        return true;
    }
}

bool number_store(Number value, rr_dtype dtype, void *target)
{
    return store(value, dtype, target);
}

INLINE Number load(const void *source, rr_dtype dtype, size_t i)
{
#define AT(type) ((const type *)source)[i]
    switch (dtype) {
    case RR_BOOL:
        return (Number){NUMBER_SIGNED, .signed_value = AT(uint8_t) != 0};
    case RR_INT8:
        return (Number){NUMBER_SIGNED, .signed_value = (int64_t)AT(int8_t)};
    case RR_INT16:
        return (Number){NUMBER_SIGNED, .signed_value = AT(int16_t)};
    case RR_INT32:
        return (Number){NUMBER_SIGNED, .signed_value = AT(int32_t)};
    case RR_INT64:
        return (Number){NUMBER_SIGNED, .signed_value = AT(int64_t)};
    case RR_UINT8:
        return (Number){NUMBER_SIGNED, .signed_value = AT(uint8_t)};
    case RR_UINT16:
        return (Number){NUMBER_SIGNED, .signed_value = AT(uint16_t)};
    case RR_UINT32:
        return (Number){NUMBER_SIGNED, .signed_value = AT(uint32_t)};
    case RR_UINT64:
        return (Number){NUMBER_UNSIGNED, .unsigned_value = AT(uint64_t)};
    case RR_FLOAT16:
        return (Number){NUMBER_REAL, .real = widen(AT(uint16_t), FLOAT16_FRACTION)};
    case RR_BFLOAT16:
        return (Number){NUMBER_REAL, .real = widen(AT(uint16_t), BFLOAT16_FRACTION)};
    case RR_FLOAT32:
        return (Number){NUMBER_REAL, .real = AT(float)};
    default:
        return (Number){NUMBER_REAL, .real = AT(double)};
    }
#undef AT
}

/* Observations and rewards often come as float64. This loop has no branch, so it is vectorized.
 * Returns false if it stored an infinity; the general loop then tells whether that was an overflow.
 */
static bool doubles_to_floats(const double *source, float *target, size_t count)
{
    int infinite = 0;
    for (size_t i = 0; i < count; i++) {
        target[i] = (float)source[i];
        infinite |= fabsf(target[i]) == INFINITY;
    }
    return !infinite;
}

size_t numbers_convert(const void *source, rr_dtype from, void *target, rr_dtype to, size_t count)
{
    if (from == to) {
        memcpy(target, source, count * rr_dtype_size(to));
        return count;
    }
    if (from == RR_FLOAT64 && to == RR_FLOAT32 && doubles_to_floats(source, target, count)) {
        return count;
    }
    if (from == RR_FLOAT32 && to == RR_FLOAT64) { /* priorities, as a learner has them */
        for (size_t i = 0; i < count; i++) {
            ((double *)target)[i] = ((const float *)source)[i];
        }
        return count;
    }
    size_t size = rr_dtype_size(to);
    for (size_t i = 0; i < count; i++) {
        if (!store(load(source, from, i), to, (char *)target + i * size)) {
            return i;
        }
    }
    return count;
}

int number_precision(rr_dtype dtype)
{
    return dtype == RR_FLOAT16    ? FLOAT16_FRACTION + 1
           : dtype == RR_BFLOAT16 ? BFLOAT16_FRACTION + 1
           : dtype == RR_FLOAT32  ? FLT_MANT_DIG
                                  : DBL_MANT_DIG;
}

size_t numbers_find_vague(const void *source, rr_dtype dtype, size_t count)
{
    double limit = (double)(UINT64_C(1) << number_precision(dtype));
    size_t i = 0;
    while (i < count && !(fabs(load(source, dtype, i).real) >= limit)) {
        i++;
    }
    return i;
}
