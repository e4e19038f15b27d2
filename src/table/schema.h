/* A table's fields, and where each lies in a row. */
#ifndef RR_TABLE_SCHEMA_H
#define RR_TABLE_SCHEMA_H

#include "copy/copy.h"
#include "replayring.h"

struct rri_column {
    size_t offset;
    size_t stored; /* bytes in a row: one frame of a stacked field */
    size_t bytes;  /* in one of the caller's values */
    struct rri_copier copier;
};

struct rri_schema {
    rr_field *fields;
    struct rri_column *columns;
    size_t count;
    size_t row_bytes;
    bool any_finite;

    /* Of episodes. */
    size_t obs_count;
    size_t reward;
    uint32_t history; /* the rows that a reset writes before its own, for stacked fields */
};

/* Checks and copies the fields. The schema is to be freed also after a failure. */
int rri_schema_build(struct rri_schema *schema, const rr_field *fields, size_t count,
                     bool episodes);
void rri_schema_free(struct rri_schema *schema);

/* Whether `name` is `parent`, or is nested under it. */
bool rri_name_is_under(const char *name, const char *parent);

struct rri_type_text {
    char text[16 + RR_MAX_DIMS * 22];
};

/* "float32[84, 84]" */
struct rri_type_text rri_type_of(const rr_field *field);

/* Says why `buffers` are not `count` values of each field. */
RRI_COLD int rri_explain_buffers(const rr_field *fields, size_t field_count, const rr_buf *buffers,
                                 size_t buffer_count, size_t count);

#endif
