#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

size_t rri_utf8_width(const char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t width = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fU >> width);
    for (size_t i = 1; i < width; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[width] || code > 0x10ffff || surrogate ? 0 : width;
}

size_t rri_find_not_utf8(const char *text, size_t bytes)
{
    size_t at = 0;
    for (size_t width = 1; at < bytes && width; at += width) {
        /* Near the end, a copy with a NUL after it keeps the look inside the text. */
        char last[5] = "";
        width = rri_utf8_width(bytes - at >= 4 ? text + at : memcpy(last, text + at, bytes - at));
    }
    return at;
}

bool rri_is_control(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    return bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

void rri_make_printable(char *text)
{
    while (*text) {
        size_t width = rri_utf8_width(text);
        if (width == 0 || rri_is_control(text))
            *text++ = '?';
        else
            text += width;
    }
}

struct rri_phrase rri_bytes(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct rri_phrase phrase = {""};
    if (bytes < 1024) {
        rri_append(phrase.text, sizeof phrase.text, "%" PRIu64 " bytes", bytes);
        return phrase;
    }
    unsigned unit = rri_log2_down(bytes) / 10;
    /* In whole tenths, because "%f" would follow the caller's locale. */
    unsigned tenths = (unsigned)(((bytes >> (10 * unit - 10)) * 10 + 512) / 1024);
    rri_append(phrase.text, sizeof phrase.text, "%u.%u %s", tenths / 10, tenths % 10,
               units[unit - 1]);
    return phrase;
}

struct rri_phrase rri_number(uint64_t number)
{
    uint64_t group = 1;
    while (number / group >= 1000)
        group *= 1000;
    struct rri_phrase phrase = {""};
    rri_append(phrase.text, sizeof phrase.text, "%" PRIu64, number / group);
    while ((group /= 1000) != 0)
        rri_append(phrase.text, sizeof phrase.text, ",%03" PRIu64, number / group % 1000);
    return phrase;
}

void rri_append(char *text, size_t size, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

struct rri_phrase rri_counted(uint64_t number, const char *noun)
{
    struct rri_phrase phrase = rri_number(number);
    rri_append(phrase.text, sizeof phrase.text, " %s%s", noun, number == 1 ? "" : "s");
    return phrase;
}

struct rri_phrase rri_duration(double seconds)
{
    static const struct {
        const char *name;
        double seconds, from;
    } units[] = {
        {"d", 86400, 172800}, {"h", 3600, 7200}, {"min", 60, 120}, {"s", 1, 1}, {"ms", 1e-3, 0}};
    size_t i = 0;
    while (i + 1 < RRI_COUNT_OF(units) && seconds < units[i].from)
        i++;
    struct rri_phrase phrase = {""};
    rri_append(phrase.text, sizeof phrase.text, "%.0f %s", seconds / units[i].seconds,
               units[i].name);
    return phrase;
}

void rri_append_shell_word(char *text, size_t size, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";
    const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
    rri_append(text, size, "%s", quote);
    for (; *word; word++)
        rri_append(text, size, *word == '\'' ? "'\\'%c" : "%c", *word);
    rri_append(text, size, "%s", quote);
}
