/* A table's fields, and where each lies in a row. */
#ifndef RR_TABLE_SCHEMA_H
#define RR_TABLE_SCHEMA_H

#include "copy/copy.h"
#include "replayring.h"

enum rri_storage {
    RRI_IN_ROW,
    RRI_COMPRESSED, /* these two lie in the heap, and the row holds a span: see heap.h */
    RRI_VARIABLE,
};

#define RRI_SPAN_BYTES 16

struct rri_column {
    size_t offset;
    size_t bytes;  /* in one of the caller's values; an rr_buf's, if it is variable-length */
    size_t frame;  /* the part of that which one row takes: less only for a stacked field */
    size_t stored; /* in the row itself */
    size_t item;   /* what a variable-length value is a multiple of */
    enum rri_storage storage;
    struct rri_copier copier;
};

struct rri_schema {
    rr_field *fields;
    struct rri_column *columns;
    size_t count;
    size_t row_bytes;
    bool any_checked; /* some field's contents must be looked at before they are written */

    const struct rri_column *first_in_heap; /* NULL if there is no heap */
    uint64_t encoding_room;                 /* that a row's compressed fields need there */
    size_t largest_compressed;
    bool any_variable;

    /* Of episodes. */
    size_t obs_count;
    size_t obs_tail; /* the bytes at the end of a row that hold the observation */
    size_t reward;
    uint32_t history; /* the rows that a reset writes before its own, for stacked fields */
};

/* Checks and copies the fields. The schema is to be freed also after a failure. */
int rri_schema_build(struct rri_schema *schema, const rr_field *fields, size_t count,
                     bool episodes);
void rri_schema_free(struct rri_schema *schema);

/* Whether `name` is `parent`, or is nested under it. */
bool rri_name_is_under(const char *name, const char *parent);

/* The caller's buffers need not be aligned. */
RRI_INLINE rr_buf rri_load_buf(const char *from)
{
    rr_buf buffer;
    memcpy(&buffer, from, sizeof buffer);
    return buffer;
}

struct rri_type_text {
    char text[16 + RR_MAX_DIMS * 22];
};

/* "float32[84, 84]" */
struct rri_type_text rri_type_of(const rr_field *field);

/* Says why `buffers` are not `count` values of each field. */
RRI_COLD int rri_explain_buffers(const rr_field *fields, size_t field_count, const rr_buf *buffers,
                                 size_t buffer_count, size_t count, bool outputs);

#endif
