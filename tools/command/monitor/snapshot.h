/* A snapshot is a table's stats at one moment, as the library's JSON. Taking one delays nobody. */
#ifndef COMMAND_SNAPSHOT_H
#define COMMAND_SNAPSHOT_H

#include "base/tables.h"

#include <jansson.h>

/* A table's stats, or {"name", "error", "findings"}, with "absent" too if there is no such table.
 * The table is not left open, so that a removed one gives its memory back. */
json_t *take_snapshot(const char *name);

/* An array with one of those for each table, by name. NULL if the library cannot list them. */
json_t *take_snapshots(void);

/* For what the library cannot find, since it takes more than the stats of one moment. */
void append_finding(json_t *stats, const char *kind, const char *severity, const char *message);

void print_json(const json_t *value);

/* An object's members. One that is missing or null reads as 0, "" or false. */
int64_t integer_at(const json_t *object, const char *key);
double real_at(const json_t *object, const char *key);
const char *text_at(const json_t *object, const char *key);
bool true_at(const json_t *object, const char *key);
bool text_is(const json_t *object, const char *key, const char *text);
json_t *member(const json_t *object, const char *key); /* NULL also for null */

/* Declares `item`, and runs a statement for each element of an array. */
#define FOR_EACH(item, array)                                                                      \
    for (size_t item##_at = 0; item##_at < json_array_size(array); item##_at++)                    \
        for (json_t * (item) = json_array_get(array, item##_at); (item); (item) = NULL)

/* Whether a client is alive or waiting. A client is a writer, a reader or a named consumer. */
bool is_running(const json_t *client);

/* What `size` counts: "row" or "step". */
const char *unit_of(const json_t *stats);
double fill_of(const json_t *stats);

#endif
