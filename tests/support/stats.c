#include "stats.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The caller drops the reference. */
static json_t *look_up(const rr_table *table, const char *path)
{
    char *json = NULL;
    OK(rr_stats(table, &json));
    json_error_t error;
    json_t *root = json_loads(json, JSON_REJECT_DUPLICATES, &error);
    CHECKF(root, "stats are not JSON (%s): %s", error.text, json);

    json_t *value = root;
    for (const char *step = path; value && *step;) {
        size_t length = strcspn(step, ".");
        value = json_is_array(value) ? json_array_get(value, strtoul(step, NULL, 10))
                                     : json_object_getn(value, step, length);
        step += length + (step[length] == '.');
    }
    CHECKF(value, "stats have no %s: %s", path, json);
    json_incref(value);
    json_decref(root);
    rr_free(json);
    return value;
}

double stat_number(const rr_table *table, const char *path)
{
    json_t *value = look_up(table, path);
    CHECKF(json_is_number(value) || json_is_boolean(value) || json_is_array(value),
           "%s in stats is no number", path);
    double number = json_number_value(value) + json_is_true(value) + (double)json_array_size(value);
    json_decref(value);
    return number;
}

const char *stat_text(const rr_table *table, const char *path)
{
    static _Thread_local char shown[2048];
    json_t *value = look_up(table, path);
    char *dump = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    snprintf(shown, sizeof shown, "%s", json_is_string(value) ? json_string_value(value) : dump);
    free(dump);
    json_decref(value);
    return shown;
}

bool stat_is(const rr_table *table, const char *path, const char *want)
{
    return strcmp(stat_text(table, path), want) == 0;
}
