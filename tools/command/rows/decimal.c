/* Any decimal between the midpoints from a float to its two neighbours reads back as that float.
 *
 * The float and both midpoints are scaled by a power of ten, chosen so that neighbours are 10 to
 * 100 apart. Several whole numbers then lie between the midpoints, and the one that ends in most
 * zeros has the fewest digits.
 *
 * The scaled values are off by less than 2^-50. Reading a narrower float's digits as a double moves
 * them by less than 2^-22. Staying 2^-20 inside the midpoints covers both, at the cost of more
 * digits for the rare float whose shortest decimal lies on a midpoint, such as 1e23. */
#include "rows/decimal.h"

#include <string.h>

/* With 64 bits after the point, unless a comment says otherwise. */
typedef __uint128_t fixed;

#define MARGIN ((fixed)1 << 44)
#define LEAST_EXPONENT (-1074)
#define MOST_EXPONENT 971
#define GAP_POINT 120

/* 2^exponent is `gap` * 10^`power`. */
static struct scale {
    fixed gap; /* from 10 to 100, with GAP_POINT bits after the point */
    int power;
} scales[MOST_EXPONENT - LEAST_EXPONENT + 1];

static const struct scale *scale_of(int exponent)
{
    const fixed ten = (fixed)10 << GAP_POINT;
    struct scale *one = &scales[-LEAST_EXPONENT];
    if (one->gap)
        return one + exponent;
    *one = (struct scale){ten, -1};
    for (struct scale *at = one; at < one + MOST_EXPONENT; at++)
        at[1] = at->gap < 5 * ten ? (struct scale){at->gap * 2, at->power}
                                  : (struct scale){at->gap / 5, at->power + 1};
    for (struct scale *at = one; at > scales; at--)
        at[-1] = at->gap >= 2 * ten ? (struct scale){at->gap / 2, at->power}
                                    : (struct scale){at->gap * 5, at->power - 1};
    return one + exponent;
}

char *write_whole(char *to, uint64_t number)
{
    /* A copy of a fixed size needs no call, so the array has room to spare after the digits. */
    char digits[40] = {0};
    char *end = digits + 20;
    char *first = end;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    memcpy(to, first, 20);
    return to + (end - first);
}

/* Writes `digits` * 10^`power`. */
static char *write_scaled(char *to, uint64_t digits, int power)
{
    char text[DECIMAL_ROOM];
    int count = (int)(write_whole(text, digits) - text);
    int before_point = count + power;
    if (power < 0 && before_point > 0) {
        to = mempcpy(to, text, (size_t)before_point);
        *to++ = '.';
        return mempcpy(to, text + before_point, (size_t)-power);
    }
    if (power < 0 && before_point > -4)
        return mempcpy(mempcpy(to, "0.000", (size_t)(2 - before_point)), text, (size_t)count);
    *to++ = text[0];
    if (count > 1) {
        *to++ = '.';
        to = mempcpy(to, text + 1, (size_t)count - 1);
    }
    *to++ = 'e';
    *to++ = before_point > 0 ? '+' : '-';
    char *end =
        write_whole(text, (uint64_t)(before_point > 0 ? before_point - 1 : 1 - before_point));
    return mempcpy(to, text, (size_t)(end - text));
}

/* Whether the float is a whole number below 2^53, which every reader of JSON takes exactly. */
static bool is_small_whole(uint64_t significand, int exponent)
{
    if (exponent >= 0)
        return exponent < 53 && significand >> (53 - exponent) == 0;
    return __builtin_ctzll(significand) >= -exponent;
}

char *write_real(char *to, uint64_t significand, int exponent, bool closer_below)
{
    if (significand == 0)
        return mempcpy(to, "0.0", 3);
    /* With the fewest digits, a float16 of 65504 would show as 65500.0. */
    if (is_small_whole(significand, exponent))
        return mempcpy(
            write_whole(to, exponent < 0 ? significand >> -exponent : significand << exponent),
            ".0", 2);

    const struct scale *scale = scale_of(exponent);
    const int shift = GAP_POINT - 64;
    fixed gap = scale->gap >> shift;
    fixed value = ((scale->gap >> 64) * significand << (64 - shift)) +
                  ((fixed)(uint64_t)scale->gap * significand >> shift);
    /* Any number above `below`, up to `last`, will do. */
    uint64_t below = (uint64_t)((value - (closer_below ? gap / 4 : gap / 2) + MARGIN) >> 64);
    uint64_t last = (uint64_t)((value + gap / 2 - MARGIN) >> 64);
    uint64_t twice = (uint64_t)(value >> 63);
    int power = scale->power;
    for (; below / 10 < last / 10; power++) {
        below /= 10;
        last /= 10;
        twice /= 10;
    }
    uint64_t nearest = (twice + 1) / 2;
    return write_scaled(to, nearest <= below ? below + 1 : nearest > last ? last : nearest, power);
}
