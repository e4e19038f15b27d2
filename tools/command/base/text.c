/* Escapes, measures and formats text. */
#include "base/text.h"

#include <inttypes.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

static bool utf8_locale;

void text_init(void)
{
    setlocale(LC_CTYPE, "");
    utf8_locale = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    /* Names are UTF-8 whatever the locale. Containers seldom set a locale, and in the default one
     * every character beyond ASCII would be escaped. */
    if (!utf8_locale && !setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "C");
}

bool wants_colour(void)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return !(refusal && *refusal) && terminal && strcmp(terminal, "dumb") != 0 &&
           isatty(STDOUT_FILENO);
}

/* The bytes of the character at `text`, or 0 if a terminal should not get it. */
static size_t next_character(const char *text, int *columns)
{
    wchar_t character;
    size_t bytes = mbrtowc(&character, text, strnlen(text, 4), &(mbstate_t){0});
    *columns = 1;
    if (bytes == 0 || bytes > 4 || character < 0x20 || (character >= 0x7f && character < 0xa0) ||
        character > 0x10ffff)
        return 0;
    if (wcwidth(character) >= 0)
        *columns = wcwidth(character);
    return bytes;
}

char *format_printable(const char *format, va_list values)
{
    char *raw;
    int length = vasprintf(&raw, format, values);
    allocated(length < 0 ? NULL : raw);
    char *result = allocated(malloc(4 * (size_t)length + 1));
    char *to = result;
    for (const char *from = raw; *from;) {
        int columns;
        size_t bytes = next_character(from, &columns);
        if (bytes)
            to = mempcpy(to, from, bytes);
        else
            to += sprintf(to, "\\x%02x", (unsigned char)*from);
        from += bytes ? bytes : 1;
    }
    *to = '\0';
    free(raw);
    return result;
}

char *printable(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = format_printable(format, values);
    va_end(values);
    return text;
}

void print_line(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *line = format_printable(format, values);
    va_end(values);
    puts(line);
    fflush(stdout);
    free(line);
}

/* Returns how many bytes of `text` fit in `*columns`, and sets that to the columns they take. */
static size_t measure(const char *text, int *columns)
{
    size_t at = 0;
    int used = 0;
    while (text[at]) {
        int width;
        size_t bytes = next_character(text + at, &width);
        if (used + width > *columns)
            break;
        used += width;
        at += bytes ? bytes : 1;
    }
    *columns = used;
    return at;
}

int text_columns(const char *text)
{
    int columns = INT32_MAX / 2;
    measure(text, &columns);
    return columns;
}

size_t text_fitting(const char *text, int columns)
{
    return measure(text, &columns);
}

struct phrase phrase(const char *format, ...)
{
    struct phrase result;
    va_list values;
    va_start(values, format);
    vsnprintf(result.text, sizeof result.text, format, values);
    va_end(values);
    return result;
}

void extend_phrase(struct phrase *start, const char *format, ...)
{
    size_t length = strlen(start->text);
    va_list values;
    va_start(values, format);
    vsnprintf(start->text + length, sizeof start->text - length, format, values);
    va_end(values);
}

struct phrase grouped(int64_t number)
{
    struct phrase digits = phrase("%" PRId64, number);
    struct phrase result = {""};
    char *to = result.text;
    for (const char *from = digits.text; *from; from++) {
        *to++ = *from;
        if (*from != '-' && from[1] && strlen(from + 1) % 3 == 0)
            *to++ = ',';
    }
    return result;
}

struct phrase counted(int64_t number, const char *noun)
{
    return phrase("%s %s%s", grouped(number).text, noun, number == 1 ? "" : "s");
}

struct phrase rounded(double number)
{
    const char *suffix = " kMGTPE";
    for (; fabs(number) >= 999.5 && suffix[1]; suffix++)
        number /= 1000;
    bool whole = fabs(number) >= 99.95 || (*suffix == ' ' && number == floor(number));
    return phrase("%.*f%.*s", whole ? 0 : 1, number, *suffix != ' ', suffix);
}

struct phrase in_bytes(double bytes)
{
    if (bytes < 1024)
        return phrase("%.0f B", bytes);
    int power = (int)fmin(log2(bytes) / 10, 6);
    return phrase("%.1f %ciB", ldexp(bytes, -10 * power), " KMGTPE"[power]);
}

struct phrase in_time(double seconds)
{
    if (seconds < 1)
        return phrase("%.0f ms", fmax(seconds, 0) * 1000);
    if (seconds < 120)
        return phrase("%.0f s", seconds);
    if (seconds < 7200)
        return phrase("%.0f min", seconds / 60);
    return seconds < 172800 ? phrase("%.0f h", seconds / 3600) : phrase("%.0f d", seconds / 86400);
}

struct phrase padded(const char *text, int columns)
{
    char *safe = printable("%s", text);
    bool cut = text_columns(safe) > columns;
    int used = columns - cut;
    int bytes = (int)measure(safe, &used);
    struct phrase result = phrase("%.*s%-*s", bytes, safe, columns - used, cut ? "~" : "");
    free(safe);
    return result;
}

struct phrase shell_word(const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";
    if (*text && !text[strspn(text, plain)])
        return phrase("%s", text);
    struct phrase word = {"'"};
    for (; *text; text++)
        extend_phrase(&word, *text == '\'' ? "'\\'%c" : "%c", *text);
    extend_phrase(&word, "'");
    return word;
}

struct phrase bar(double fraction, int columns)
{
    struct phrase result = {""};
    for (int i = 0; i < columns; i++) {
        bool filled = i + 0.5 < fraction * columns;
        extend_phrase(&result, "%s", utf8_locale ? (filled ? "█" : "░") : (filled ? "#" : "."));
    }
    return result;
}

struct phrase sparkline(const double *values, int count, int columns)
{
    static const char *const blocks[] = {"_", "▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    static const char *const letters[] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    int first = count > columns ? count - columns : 0;
    double peak = 0;
    for (int i = first; i < count; i++)
        peak = fmax(peak, values[i]);
    struct phrase result = phrase("%*s", columns - (count - first), "");
    for (int i = first; i < count; i++) {
        int level = values[i] > 0 ? (int)ceil(values[i] / peak * 7) : 0;
        extend_phrase(&result, "%s", (utf8_locale ? blocks : letters)[level]);
    }
    return result;
}
