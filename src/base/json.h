/* Writing JSON, for rr_stats().
 *
 * The library must not link jansson for this, as the command does. It is loaded into other people's
 * programs, and jansson exports names, such as json_object_get(), that json-c exports too, with
 * other meanings. A program that uses json-c would crash in one library or the other. */
#ifndef RR_BASE_JSON_H
#define RR_BASE_JSON_H

#include "base/base.h"

struct rri_json {
    char *text;
    size_t used;
    size_t room;
    bool needs_comma;
    bool failed;
};

/* `key` is NULL inside an array, and at the top. A bracket is "{" or "[", and "}" or "]". */
void rri_json_open(struct rri_json *json, const char *key, const char *bracket);
void rri_json_close(struct rri_json *json, const char *bracket);

/* Opens an object if it is `present`, and otherwise writes null. Returns `present`. */
bool rri_json_open_if(struct rri_json *json, const char *key, bool present);

void rri_json_null(struct rri_json *json, const char *key);
void rri_json_bool(struct rri_json *json, const char *key, bool value);
void rri_json_count(struct rri_json *json, const char *key, uint64_t value);
void rri_json_count_if(struct rri_json *json, const char *key, bool present, uint64_t value);
void rri_json_real(struct rri_json *json, const char *key, double value); /* null if not finite */

/* Takes any bytes; NULL is null. Nested names get slashes. */
void rri_json_text(struct rri_json *json, const char *key, const char *value);

/* Hands the text over to the caller, or frees it. */
int rri_json_finish(struct rri_json *json, char **text);

#endif
