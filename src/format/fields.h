/* What the fields of a table may be, and the size of their values. */
#ifndef RR_FORMAT_FIELDS_H
#define RR_FORMAT_FIELDS_H

#include "format/header.h"
#include "replayring.h"

#define RRI_MAX_ROW_BYTES (UINT64_C(1) << 40)

/* RR_INVALID unless a table with these settings can have these fields. */
int rri_check_fields(const struct rri_settings *settings, const rr_field *fields);

/* How many of the fields, from the first on, are the observation. 0 for plain rows. */
size_t rri_count_obs_fields(const struct rri_settings *settings, const rr_field *fields);

/* Whether it has a variable-length axis. In an output, a view's own axes come before that one. */
bool rri_is_variable(const rr_field *field);

/* The bytes in a fixed value, or in one item of a variable-length one. */
uint64_t rri_item_bytes(const rr_field *field);

struct rri_type_text {
    char text[16 + RR_MAX_DIMS * 22];
};

/* "float32[84, 84]" */
struct rri_type_text rri_type_of(const rr_field *field);

#endif
