/* What the name of a table, a consumer or a field may be. */
#ifndef RR_FORMAT_NAMES_H
#define RR_FORMAT_NAMES_H

#include "base/error.h"

/* `what` is "table" or "consumer". */
int rri_check_name(const char *what, const char *name);

int rri_check_consumer_names(const char *const *names, size_t count);

/* Each name is valid, and together they make one tree of dicts and tuples. */
int rri_check_field_names(const rr_field *fields, size_t count);

/* Whether `name` is `parent`, or is nested under it. */
bool rri_name_is_under(const char *name, const char *parent);

#endif
