/* Takes tables' stats from the library, and reads their members. */
#include "monitor/snapshot.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

void append_finding(json_t *stats, const char *kind, const char *severity, const char *message)
{
    json_array_append_new(
        member(stats, "findings"),
        allocated(json_pack("{ss ss ss}", "kind", kind, "severity", severity, "message", message)));
}

static json_t *failed_snapshot(const char *name, const char *error, bool absent)
{
    /* A stray file's name need not be UTF-8, and JSON must. */
    char *safe_name = printable("%s", name);
    char *safe_error = printable("%s", error);
    json_t *snapshot =
        allocated(json_pack("{ss ss s[] so*}", "name", safe_name, "error", safe_error, "findings",
                            "absent", absent ? json_true() : NULL));
    append_finding(snapshot, "unreadable", "error", safe_error);
    free(safe_name);
    free(safe_error);
    return snapshot;
}

json_t *take_snapshot(const char *name)
{
    rr_table *table = NULL;
    char *text = NULL;
    int status = open_monitor(name, &table);
    if (status == RR_OK)
        status = rr_stats(table, &text);
    json_t *snapshot;
    json_error_t error;
    if (status != RR_OK)
        snapshot = failed_snapshot(name, rr_last_error(), status == RR_NOT_FOUND);
    else if (!(snapshot = json_loads(text, 0, &error)))
        snapshot =
            failed_snapshot(name, phrase("its stats are damaged: %s", error.text).text, false);
    rr_free(text);
    rr_close(table);
    return snapshot;
}

json_t *take_snapshots(void)
{
    char **names;
    if (rr_list(&names) != RR_OK)
        return NULL;
    json_t *snapshots = allocated(json_array());
    for (char **name = names; *name; name++) {
        json_t *snapshot = take_snapshot(*name);
        if (!true_at(snapshot, "absent"))
            json_array_append(snapshots, snapshot);
        json_decref(snapshot);
    }
    rr_free(names);
    return snapshots;
}

void print_json(const json_t *value)
{
    /* Escaped to ASCII, users' text cannot reach a terminal as a control character. */
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
}

int64_t integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double real_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool true_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

bool text_is(const json_t *object, const char *key, const char *text)
{
    return strcmp(text_at(object, key), text) == 0;
}

json_t *member(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

bool is_running(const json_t *client)
{
    return text_is(client, "state", "alive") || text_is(client, "state", "waiting");
}

const char *unit_of(const json_t *stats)
{
    return true_at(stats, "episodes") ? "step" : "row";
}

double fill_of(const json_t *stats)
{
    double capacity = real_at(stats, "capacity");
    return capacity > 0 ? real_at(stats, "size") / capacity : 0;
}
