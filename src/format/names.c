#include "format/names.h"

#include "base/text.h"

#include <string.h>

int rri_check_name(const char *what, const char *name)
{
    if (!name || !*name)
        return rri_fail(RR_INVALID, "a %s's name cannot be %s", what, name ? "empty" : "NULL");
    if (strlen(name) > RR_MAX_NAME)
        return rri_fail(RR_INVALID, "%s \"%.60s...\": a name has at most %d bytes", what, name,
                        RR_MAX_NAME);
    for (const char *at = name; *at; at += rri_utf8_width(at)) {
        if (rri_utf8_width(at) == 0)
            return rri_fail(RR_INVALID, "%s \"%s\": the name is not UTF-8", what, name);
        if (*at == '/' || rri_is_control(at))
            return rri_fail(RR_INVALID, "%s \"%s\": a name cannot hold a %s", what, name,
                            *at == '/' ? "slash" : "control character");
    }
    return RR_OK;
}

int rri_check_consumer_names(const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        RRI_TRY(rri_check_name("consumer", names[i]));
        for (size_t j = 0; j < i; j++) {
            if (strcmp(names[j], names[i]) == 0)
                return rri_fail(RR_INVALID, "there are two consumers named \"%s\"", names[j]);
        }
    }
    return RR_OK;
}

static bool nests(char byte)
{
    return byte == RR_KEY[0] || byte == RR_ITEM[0];
}

bool rri_name_is_under(const char *name, const char *parent)
{
    size_t length = strlen(parent);
    return strncmp(name, parent, length) == 0 && (!name[length] || nests(name[length]));
}

static int check_field_name(const char *name, size_t position)
{
    if (!name || !*name)
        return rri_fail(RR_INVALID, "field %zu has no name", position);
    if (strlen(name) > RR_MAX_FIELD_NAME)
        return rri_fail(RR_INVALID, "field \"%.60s...\": a name has at most %d bytes", name,
                        RR_MAX_FIELD_NAME);
    bool in_item = false;
    for (const char *at = name; *at;) {
        size_t width = nests(*at) ? 1 : rri_utf8_width(at);
        if (width == 0)
            return rri_fail(RR_INVALID, "field \"%s\": the name is not UTF-8", name);
        if (nests(*at) && (at == name || !at[1] || nests(at[1])))
            return rri_fail(RR_INVALID, "field \"%s\": a part of the name is empty", name);
        if (nests(*at))
            in_item = *at == RR_ITEM[0];
        else if (in_item && (*at < '0' || *at > '9'))
            return rri_fail(RR_INVALID, "field \"%s\": an item's name must be a number", name);
        at += width;
    }
    return RR_OK;
}

static int check_names_differ(const char *a, const char *b)
{
    size_t at = 0;
    while (a[at] && a[at] == b[at])
        at++;
    if (!a[at] && !b[at])
        return rri_fail(RR_INVALID, "there are two fields named \"%s\"", a);
    if ((!a[at] || nests(a[at])) && (!b[at] || nests(b[at])))
        return rri_fail(RR_INVALID, "fields \"%s\" and \"%s\" do not nest together", a, b);
    return RR_OK;
}

int rri_check_field_names(const rr_field *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        RRI_TRY(check_field_name(fields[i].name, i));
        for (size_t j = 0; j < i; j++)
            RRI_TRY(check_names_differ(fields[j].name, fields[i].name));
    }
    return RR_OK;
}
