#include "base/json.h"

#include "base/error.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void put_bytes(struct rri_json *json, const char *bytes, size_t count)
{
    if (!json->failed && json->used + count >= json->room) {
        json->room = 2 * (json->used + count) + 2048;
        char *text = realloc(json->text, json->room);
        json->failed = !text;
        json->text = text ? text : json->text;
    }
    if (json->failed)
        return;
    memcpy(json->text + json->used, bytes, count);
    json->used += count;
    json->text[json->used] = '\0';
}

static void put(struct rri_json *json, const char *text)
{
    put_bytes(json, text, strlen(text));
}

static void put_member(struct rri_json *json, const char *key, const char *start)
{
    if (json->needs_comma)
        put(json, ",");
    if (key) {
        put(json, "\"");
        put(json, key);
        put(json, "\":");
    }
    put(json, start);
    json->needs_comma = true;
}

void rri_json_open(struct rri_json *json, const char *key, const char *bracket)
{
    put_member(json, key, bracket);
    json->needs_comma = false;
}

void rri_json_close(struct rri_json *json, const char *bracket)
{
    put(json, bracket);
    json->needs_comma = true;
}

bool rri_json_open_if(struct rri_json *json, const char *key, bool present)
{
    put_member(json, key, present ? "{" : "null");
    json->needs_comma = !present;
    return present;
}

void rri_json_null(struct rri_json *json, const char *key)
{
    put_member(json, key, "null");
}

void rri_json_bool(struct rri_json *json, const char *key, bool value)
{
    put_member(json, key, value ? "true" : "false");
}

void rri_json_count_if(struct rri_json *json, const char *key, bool present, uint64_t value)
{
    char digits[24];
    /* Only damage makes a larger count, and many parsers would refuse it. */
    (void)snprintf(digits, sizeof digits, "%" PRIu64, rri_min(value, INT64_MAX));
    put_member(json, key, present ? digits : "null");
}

void rri_json_count(struct rri_json *json, const char *key, uint64_t value)
{
    rri_json_count_if(json, key, true, value);
}

void rri_json_real(struct rri_json *json, const char *key, double value)
{
    char digits[40] = "null";
    if (isfinite(value)) {
        /* Rounded to 15 digits, the largest doubles would overflow when they are read. */
        (void)snprintf(digits, sizeof digits, "%.*g", fabs(value) > 1e308 ? 17 : 15, value);
        /* The caller's locale may have another decimal point. */
        char *point = digits + strspn(digits, "-0123456789");
        if (*point && *point != 'e') {
            const char *fraction = point + strcspn(point, "0123456789");
            *point = '.';
            memmove(point + 1, fraction, strlen(fraction) + 1);
        }
    }
    put_member(json, key, digits);
}

void rri_json_text(struct rri_json *json, const char *key, const char *value)
{
    put_member(json, key, value ? "\"" : "null");
    if (!value)
        return;
    for (const char *at = value; *at; at += rri_max(rri_utf8_width(at), 1)) {
        size_t width = rri_utf8_width(at);
        char escape[8];
        if (width == 0) {
            put(json, *at == RR_KEY[0] || *at == RR_ITEM[0] ? "/" : "\\ufffd");
        } else if (rri_is_control(at) || *at == '"' || *at == '\\') {
            (void)snprintf(escape, sizeof escape, "\\u%04x", at[width - 1] & 0xff);
            put(json, escape);
        } else {
            put_bytes(json, at, width);
        }
    }
    put(json, "\"");
}

int rri_json_finish(struct rri_json *json, char **text)
{
    *text = json->failed ? NULL : json->text;
    if (!json->failed)
        return RR_OK;
    free(json->text);
    return rri_fail_memory();
}
