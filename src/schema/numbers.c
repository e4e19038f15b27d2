#include "schema/numbers.h"

#include <math.h>
#include <string.h>

union element {
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
};

RRI_INLINE size_t find_full_exponent(const char *elements, size_t count, size_t size, uint64_t mask)
{
    for (size_t i = 0; i < count; i++) {
        union element value;
        memcpy(&value, elements + i * size, size);
        uint64_t bits = size == 2 ? value.u16 : size == 4 ? value.u32 : value.u64;
        if ((bits & mask) == mask)
            return i;
    }
    return count;
}

size_t rri_find_not_finite(rr_dtype dtype, const char *elements, size_t count)
{
    switch (dtype) {
    case RR_FLOAT16:
        return find_full_exponent(elements, count, 2, 0x7c00);
    case RR_BFLOAT16:
        return find_full_exponent(elements, count, 2, 0x7f80);
    case RR_FLOAT32:
        return find_full_exponent(elements, count, 4, 0x7f800000);
    case RR_FLOAT64:
        return find_full_exponent(elements, count, 8, UINT64_C(0x7ff) << 52);
    default:
        return count;
    }
}

static double read_float16(uint16_t bits)
{
    unsigned exponent = bits >> 10 & 31;
    unsigned fraction = bits & 1023;
    double size = fraction * 0x1p-24;
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    else if (exponent)
        size = (1024 + fraction) * 0x1p-25 * (1U << exponent);
    return bits >> 15 ? -size : size;
}

double rri_read_number(rr_dtype dtype, const char *element)
{
    union element value = {.u64 = 0};
    if (dtype == RR_FLOAT32) {
        memcpy(&value, element, sizeof value.f32);
        return value.f32;
    }
    memcpy(&value, element, rr_dtype_size(dtype));
    switch (dtype) {
    case RR_INT8:
        return value.i8;
    case RR_INT16:
        return value.i16;
    case RR_INT32:
        return value.i32;
    case RR_INT64:
        return (double)value.i64;
    case RR_UINT16:
        return value.u16;
    case RR_UINT32:
        return value.u32;
    case RR_UINT64:
        return (double)value.u64;
    case RR_FLOAT16:
        return read_float16(value.u16);
    case RR_BFLOAT16:
        value.u32 = (uint32_t)value.u16 << 16;
        return value.f32;
    case RR_FLOAT64:
        return value.f64;
    default:
        return value.u8;
    }
}
