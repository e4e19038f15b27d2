/* Splits a quantity into its number and its unit, and knows the units. */
#include "base/quantity.h"

#include "base/process.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define SPACES " \t\r\n"

/* One number, and the letters after it. */
struct term {
    long double number; /* wide enough for every 64-bit integer */
    char unit[16];
};

/* A comma must separate thousands, since "1,5" and "0,500" are fractions in much of the world. */
static bool has_thousands(const char *text)
{
    size_t first = strspn(text, DIGITS);
    if (first < 1 || first > 3 || *text == '0')
        return false;
    for (text += first; *text == ','; text += 4)
        if (strspn(text + 1, DIGITS) != 3)
            return false;
    return !strchr(text, ',');
}

/* Takes one term off the front of `*text`, with the spaces around it. */
static bool take_term(const char **text, struct term *term)
{
    const char *at = *text + strspn(*text, SPACES);
    at += *at == '+';
    if (!strspn(at, DIGITS ".") || (strchr(at, ',') && !has_thousands(at)))
        return false;
    char *plain = allocated(strdup(at));
    size_t length = 0;
    for (const char *from = at; *from; from++)
        if (!strchr(",_", *from) || !isdigit((unsigned char)from[-1]) || !strspn(from + 1, DIGITS))
            plain[length++] = *from;
    plain[length] = '\0';
    char *end;
    term->number = strtold(plain, &end);
    size_t taken = (size_t)(end - plain);
    free(plain);
    for (size_t left = taken; left > 0; at++)
        left -= !strchr(",_", *at);

    at += strspn(at, SPACES);
    for (length = 0; isalpha((unsigned char)*at) && length + 1 < sizeof term->unit; length++)
        term->unit[length] = *at++;
    term->unit[length] = '\0';
    *text = at + strspn(at, SPACES);
    return taken > 0;
}

/* Each of these says what a unit stands for, or gives 0 if it is none. */

/* K, M, G or T as a power of `base`, if `suffix` follows it. */
static long double power_of(long double base, const char *unit, const char *suffix)
{
    static const char prefixes[] = "KMGT";
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    return prefix && strcasecmp(unit + 1, suffix) == 0 ? powl(base, prefix - prefixes + 1) : 0;
}

static long double count_unit(const char *unit)
{
    return *unit ? power_of(1000, unit, "") + power_of(1024, unit, "i") : 1;
}

/* As in dd and other GNU tools: M and MiB are powers of 1,024, and MB is a power of 1,000. */
static long double byte_unit(const char *unit)
{
    if (!*unit || strcasecmp(unit, "B") == 0 || strcasecmp(unit, "bytes") == 0)
        return 1;
    return power_of(1024, unit, "") + power_of(1024, unit, "i") + power_of(1024, unit, "iB") +
           power_of(1000, unit, "B");
}

static double time_unit(const char *unit)
{
    static const struct {
        double seconds;
        const char *names[5];
    } units[] = {
        {1e-3, {"ms", "msec", "millisecond", "milliseconds"}},
        {1, {"s", "sec", "secs", "second", "seconds"}},
        {60, {"m", "min", "mins", "minute", "minutes"}},
        {3600, {"h", "hr", "hrs", "hour", "hours"}},
        {86400, {"d", "day", "days"}},
    };
    /* It might mean a month, or a million. */
    if (strcmp(unit, "M") == 0)
        return 0;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        for (size_t j = 0; j < COUNT_OF(units[i].names) && units[i].names[j]; j++)
            if (strcasecmp(unit, units[i].names[j]) == 0)
                return units[i].seconds;
    return 0;
}

static bool make_whole(long double amount, bool may_round, uint64_t *whole)
{
    if (amount >= 0x1p62L)
        return false;
    *whole = (uint64_t)roundl(amount);
    /* 0.001 has no exact binary form, so 0.001K misses 1 by a last digit. */
    return may_round || fabsl(amount - roundl(amount)) <= 2 * LDBL_EPSILON * amount;
}

bool read_count(const char *text, uint64_t *count)
{
    struct term term;
    return take_term(&text, &term) && !*text && count_unit(term.unit) > 0 &&
           make_whole(term.number * count_unit(term.unit), false, count);
}

bool read_bytes(const char *text, uint64_t *bytes)
{
    struct term term;
    return take_term(&text, &term) && !*text && byte_unit(term.unit) > 0 &&
           make_whole(term.number * byte_unit(term.unit), byte_unit(term.unit) > 1, bytes);
}

bool read_time(const char *text, double *seconds)
{
    *seconds = 0;
    double larger = INFINITY;
    do {
        struct term term;
        if (!take_term(&text, &term))
            return false;
        /* Only a number that stands alone is in seconds: the 30 of "1h30" may be minutes. */
        double unit = !*term.unit && !*text && isinf(larger) ? 1 : time_unit(term.unit);
        if (unit == 0 || unit >= larger)
            return false;
        *seconds += (double)term.number * unit;
        larger = unit;
    } while (*text);
    return true;
}

bool read_octal(const char *text, uint64_t *number)
{
    text += strspn(text, SPACES);
    text += strncasecmp(text, "0o", 2) == 0 ? 2 : *text == '+';
    char *end;
    *number = strtoull(text, &end, 8);
    return strspn(text, "01234567") > 0 && !end[strspn(end, SPACES)];
}

bool is_unit(const char *word)
{
    return *word && (byte_unit(word) > 0 || time_unit(word) > 0);
}
