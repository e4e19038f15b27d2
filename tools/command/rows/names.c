#include "rows/names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

size_t span_before(const char *text, const char *stops)
{
    size_t length = 0;
    while (text[length] && !strchr(stops, text[length]))
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length;
}

char *read_name(const char *text, size_t length)
{
    char *name = allocated(strndup(text, length));
    char *to = name;
    for (const char *from = name; *from; from++) {
        if (*from == '/') {
            size_t digits = strspn(from + 1, "0123456789");
            *to++ = digits && digits == strcspn(from + 1, "/") ? RR_ITEM[0] : RR_KEY[0];
            continue;
        }
        from += *from == '\\' && from[1];
        *to++ = *from;
    }
    *to = '\0';
    return name;
}

static bool nests(char byte)
{
    return byte == RR_KEY[0] || byte == RR_ITEM[0];
}

/* Whether `name` is the field's, or that of something that the field is nested in. */
static bool starts_name(const char *name, const char *field, bool slashes_match)
{
    for (; *name; name++, field++)
        if (*name != *field && !(slashes_match && nests(*name) && (*field == '/' || nests(*field))))
            return false;
    return !*field || nests(*field);
}

char *find_name(const char *text, size_t length, const rr_field *fields, size_t count)
{
    char *name = read_name(text, length);
    for (size_t i = 0; i < count; i++)
        if (starts_name(name, fields[i].name, false))
            return name;
    free(name);

    for (; length && *text == ' '; length--)
        text++;
    while (length && text[length - 1] == ' ')
        length--;
    name = read_name(text, length);
    for (size_t i = 0; i < count; i++)
        if (starts_name(name, fields[i].name, true))
            return memcpy(name, fields[i].name, strlen(name));
    return name;
}

struct phrase name_phrase(const char *name, size_t length)
{
    struct phrase result = phrase("%.*s", (int)(length < 200 ? length : 200), name);
    for (char *at = result.text; *at; at++)
        if (nests(*at))
            *at = '/';
    return result;
}

struct phrase type_phrase(const rr_field *field)
{
    if (field->text)
        return phrase("text");
    struct phrase type = phrase("%s", rr_dtype_name(field->dtype));
    for (uint32_t axis = 0; axis < field->ndim; axis++) {
        int64_t extent = field->shape[axis];
        extend_phrase(&type, "%s%s%s", axis ? ", " : "[",
                      extent == RR_VARIABLE ? "any" : phrase("%" PRId64, extent).text,
                      axis + 1 == field->ndim ? "]" : "");
    }
    return type;
}
