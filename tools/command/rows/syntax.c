#include "rows/syntax.h"

/* Whether a byte can be part of a number, or of a word such as NaN. */
static bool is_in_word(char byte)
{
    return (byte >= '0' && byte <= '9') || byte == '.' || byte == '-' || byte == '+' ||
           ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static bool must_be_kept(const char *word, size_t size)
{
    bool negative = *word == '-';
    word += negative;
    size -= negative;
    if (size == 0 || (size == 1 && *word == '0'))
        return size == 1 && negative;
    if (*word > '9')
        return (size == 3 &&
                (strncasecmp(word, "nan", 3) == 0 || strncasecmp(word, "inf", 3) == 0)) ||
               (size == 8 && strncasecmp(word, "infinity", 8) == 0);
    /* An exponent of three digits. */
    if (size > 4 && ((word[size - 4] | 0x20) == 'e' || word[size - 4] == '+'))
        return true;
    return size >= (*word == '9' ? 19 : 20) && !memchr(word, '.', size);
}

/* The position after the string that opens at `at`. */
static size_t skip_string(const char *line, size_t size, size_t at)
{
    for (const char *quote = line + at;;) {
        quote = memchr(quote + 1, '"', (size_t)(line + size - quote - 1));
        if (!quote)
            return size;
        size_t backslashes = 0;
        while (*(quote - 1 - backslashes) == '\\')
            backslashes++;
        if (backslashes % 2 == 0)
            return (size_t)(quote - line) + 1;
    }
}

/* Whether the comma at `at` follows a value, and no other value follows it. */
static bool is_last_comma(const char *line, size_t size, size_t at)
{
    size_t next = at + 1;
    while (next < size && (line[next] == ' ' || line[next] == '\t'))
        next++;
    if (next < size && line[next] != '}' && line[next] != ']')
        return false;
    while (at > 0 && (line[at - 1] == ' ' || line[at - 1] == '\t'))
        at--;
    return at > 0 && line[at - 1] != '{' && line[at - 1] != '[';
}

/* Leaves `rewritten` empty if the line can stay as it is. */
static void rewrite(const char *line, size_t size, struct bytes *rewritten)
{
    size_t copied = rewritten->size = 0;
    for (size_t at = 0; at < size;) {
        size_t start = at;
        while (at < size && is_in_word(line[at]))
            at++;
        if (at == start && line[at] == ',' && is_last_comma(line, size, at)) {
            bytes_add(rewritten, line + copied, at - copied);
            copied = ++at;
        } else if (at == start) {
            at = line[at] == '"' ? skip_string(line, size, at) : at + 1;
        } else if (must_be_kept(line + start, at - start)) {
            bytes_add(rewritten, line + copied, start - copied);
            bytes_add_text(rewritten, "{\"\":\"");
            bytes_add(rewritten, line + start, at - start);
            bytes_add_text(rewritten, "\"}");
            copied = at;
        }
    }
    if (copied)
        bytes_add(rewritten, line + copied, size - copied);
}

const char *kept_number(const json_t *value)
{
    return json_object_size(value) == 1 ? json_string_value(json_object_get(value, "")) : NULL;
}

static struct phrase explain(const char *line, size_t size, const json_error_t *error)
{
    enum json_error_code code = json_error_code(error);
    if (size >= 2 && memcmp(line, "\x1f\x8b", 2) == 0)
        return phrase("the input is compressed; pass it through `gunzip`");
    if (memchr(line, '\0', size))
        return phrase("it has NUL bytes; if it is UTF-16 with no byte-order mark, pass it through "
                      "`iconv -f UTF-16LE`");
    if (code == json_error_invalid_utf8)
        return phrase("it is not UTF-8 (%s); if it is Windows' ANSI, pass it through "
                      "`iconv -f WINDOWS-1252`",
                      error->text);
    if (*line == '[')
        return phrase("it starts an array, and a row is an object; `jq -c '.[]'` puts each of an "
                      "array's objects on a line");
    if (*line != '{')
        return phrase("expected an object of JSON, not: %.*s", (int)(size < 60 ? size : 60), line);
    if (code == json_error_premature_end_of_input)
        return phrase("it ends within its object; either it was cut short, or the object takes "
                      "several lines, which `jq -c .` joins");
    if (code == json_error_end_of_input_expected)
        return phrase("something follows its object (%s); put each row on a line of its own",
                      error->text);
    if (code == json_error_duplicate_key)
        return phrase("it gives a field twice (%s)", error->text);
    bool misquoted = strstr(error->text, "near '''") || strstr(error->text, "near '\u201c") ||
                     strstr(error->text, "near '\u201e");
    return phrase("it is not JSON: %s%s", error->text,
                  misquoted ? "; names and text go between plain double quotes" : "");
}

json_t *read_object(const char *line, size_t size, struct bytes *scratch, struct phrase *problem)
{
    const size_t flags = JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL;
    rewrite(line, size, scratch);
    json_error_t error;
    json_t *object = scratch->size ? json_loadb(scratch->data, scratch->size, flags, &error)
                                   : json_loadb(line, size, flags, &error);
    if (json_is_object(object))
        return object;
    *problem = explain(line, size, object ? &(json_error_t){0} : &error);
    json_decref(object);
    return NULL;
}
