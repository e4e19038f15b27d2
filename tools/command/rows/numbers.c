#include "rows/numbers.h"

#include "rows/decimal.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an element is the start of a uint64_t");

static const struct format {
    int bits;
    bool is_signed;    /* of an integer */
    int fraction_bits; /* of a float; else 0 */
} formats[] = {
    [RR_BOOL] = {8, false, 0},      [RR_INT8] = {8, true, 0},       [RR_INT16] = {16, true, 0},
    [RR_INT32] = {32, true, 0},     [RR_INT64] = {64, true, 0},     [RR_UINT8] = {8, false, 0},
    [RR_UINT16] = {16, false, 0},   [RR_UINT32] = {32, false, 0},   [RR_UINT64] = {64, false, 0},
    [RR_FLOAT16] = {16, false, 10}, [RR_BFLOAT16] = {16, false, 7}, [RR_FLOAT32] = {32, false, 23},
    [RR_FLOAT64] = {64, false, 52},
};

static uint64_t ones(int count)
{
    return UINT64_MAX >> (64 - count);
}

/* The bits of a float's infinity. */
static uint64_t infinity_of(const struct format *format)
{
    return ones(format->bits - 1) & ~ones(format->fraction_bits);
}

/* The exponent of the smallest float above 0. */
static int least_exponent(const struct format *format)
{
    return 2 - (1 << (format->bits - format->fraction_bits - 2)) - format->fraction_bits;
}

static uint64_t largest_integer(rr_dtype dtype)
{
    return dtype == RR_BOOL ? 1 : ones(formats[dtype].bits - formats[dtype].is_signed);
}

/* A copy of a fixed size needs no call. */
static void copy_element(void *to, const void *from, int bits)
{
    if (bits == 8)
        memcpy(to, from, 1);
    else if (bits == 16)
        memcpy(to, from, 2);
    else if (bits == 32)
        memcpy(to, from, 4);
    else
        memcpy(to, from, 8);
}

static char *write_text(char *to, const char *text)
{
    return mempcpy(to, text, strlen(text));
}

static char *write_float(char *to, const struct format *format, uint64_t bits)
{
    bool negative = bits >> (format->bits - 1);
    bits &= ones(format->bits - 1);
    if (bits > infinity_of(format))
        return write_text(to, "\"NaN\"");
    if (bits == infinity_of(format))
        return write_text(to, negative ? "\"-Infinity\"" : "\"Infinity\"");
    *to = '-';
    to += negative;
    uint64_t fraction = bits & ones(format->fraction_bits);
    int level = (int)(bits >> format->fraction_bits);
    if (level == 0)
        return write_real(to, fraction, least_exponent(format), false);
    return write_real(to, fraction | UINT64_C(1) << format->fraction_bits,
                      least_exponent(format) + level - 1, fraction == 0 && level > 1);
}

char *write_number(char *to, rr_dtype dtype, const void *element)
{
    const struct format *format = &formats[dtype];
    uint64_t bits = 0;
    copy_element(&bits, element, format->bits);
    if (format->fraction_bits)
        return write_float(to, format, bits);
    if (dtype == RR_BOOL)
        return write_text(to, bits ? "true" : "false");
    if (format->is_signed && bits >> (format->bits - 1))
        return write_whole(write_text(to, "-"), -bits & ones(format->bits));
    if (bits > INT64_MAX)
        return write_text(write_whole(write_text(to, "\""), bits), "\"");
    return write_whole(to, bits);
}

/* The bits of the nearest float of 16 bits, or more than infinity's if it is too large. */
static uint64_t round_to_16_bits(double size, const struct format *format)
{
    if (isnan(size))
        return infinity_of(format) | UINT64_C(1) << (format->fraction_bits - 1);
    if (isinf(size) || size == 0)
        return size == 0 ? 0 : infinity_of(format);
    int least = least_exponent(format);
    int exponent = ilogb(size) - format->fraction_bits;
    exponent = exponent < least ? least : exponent;
    /* The significand's leading bit adds 1 to the exponent's bits, as does rounding up to 2. */
    return ((uint64_t)(exponent - least) << format->fraction_bits) +
           (uint64_t)rint(ldexp(size, -exponent));
}

static enum fit store_float(double number, rr_dtype dtype, void *element)
{
    const struct format *format = &formats[dtype];
    double size = fabs(number);
    uint64_t bits = 0;
    if (dtype == RR_FLOAT64)
        memcpy(&bits, &size, sizeof size);
    else if (dtype == RR_FLOAT32)
        memcpy(&bits, &(float){(float)size}, sizeof(float));
    else
        bits = round_to_16_bits(size, format);
    if (isfinite(size) && bits >= infinity_of(format))
        return OUT_OF_RANGE;
    bits |= (uint64_t)(signbit(number) != 0) << (format->bits - 1);
    copy_element(element, &bits, format->bits);
    return FITS;
}

static enum fit store_whole(bool negative, uint64_t size, rr_dtype dtype, void *element)
{
    const struct format *format = &formats[dtype];
    if (format->fraction_bits)
        return store_float(negative ? -(double)size : (double)size, dtype, element);
    if (size > (!negative           ? largest_integer(dtype)
                : format->is_signed ? largest_integer(dtype) + 1
                                    : 0))
        return OUT_OF_RANGE;
    copy_element(element, &(uint64_t){negative ? -size : size}, format->bits);
    return FITS;
}

enum fit store_integer(int64_t number, rr_dtype dtype, void *element)
{
    return store_whole(number < 0, number < 0 ? -(uint64_t)number : (uint64_t)number, dtype,
                       element);
}

enum fit store_real(double number, rr_dtype dtype, void *element)
{
    if (formats[dtype].fraction_bits)
        return store_float(number, dtype, element);
    double size = fabs(number);
    if (size != floor(size))
        return NOT_WHOLE;
    if (size >= 0x1p64)
        return OUT_OF_RANGE;
    enum fit fit = store_whole(number < 0, (uint64_t)size, dtype, element);
    return fit == FITS && size >= 0x1p53 ? MAY_BE_ROUNDED : fit;
}

enum fit store_text(const char *text, rr_dtype dtype, void *element)
{
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        return store_integer(strcasecmp(text, "true") == 0, dtype, element);
    text += strspn(text, " ");
    const char *digits = text + (*text == '-' || *text == '+');
    char *end;
    errno = 0;
    uint64_t size = strtoull(digits, &end, 10);
    if (strspn(digits, "0123456789") && !errno && !end[strspn(end, " ")])
        return store_whole(*text == '-', size, dtype, element);

    errno = 0;
    double number = strtod(text, &end);
    /* strtod() also takes hexadecimal, which might be meant as a float's bits. */
    if (end == text || end[strspn(end, " ")] || strpbrk(text, "xX("))
        return NO_NUMBER;
    return errno && isinf(number) ? OUT_OF_RANGE : store_real(number, dtype, element);
}

struct phrase misfit_phrase(enum fit fit, rr_dtype dtype)
{
    const char *name = rr_dtype_name(dtype);
    if (dtype == RR_BOOL)
        return phrase("is not true, false, 1 or 0");
    if (fit == NO_NUMBER)
        return phrase("is not a number such as %s",
                      formats[dtype].fraction_bits ? "1234.5 or \"NaN\"" : "1234");
    if (fit == NOT_WHOLE)
        return phrase("is not a whole number, as %s needs", name);
    if (fit == MAY_BE_ROUNDED)
        return phrase("may have been rounded, as jq rounds integers from 2^53 up; write all its "
                      "digits with no point or exponent, or as a string");
    if (formats[dtype].fraction_bits)
        return phrase("is too large for %s", name);
    uint64_t largest = largest_integer(dtype);
    return phrase("does not fit %s, which holds %" PRId64 " to %" PRIu64, name,
                  formats[dtype].is_signed ? -(int64_t)largest - 1 : 0, largest);
}
