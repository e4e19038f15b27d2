/* A table's fields, and what the code that writes and reads them needs to know. */
#ifndef RR_SCHEMA_SCHEMA_H
#define RR_SCHEMA_SCHEMA_H

#include "format/columns.h"

#include <string.h>

struct rri_schema {
    rr_field *fields;
    struct rri_column *columns; /* one for each field */
    size_t count;
    struct rri_row_layout row;
    const struct rri_column *first_in_heap; /* NULL if there is no heap */

    /* Of episodes. */
    size_t obs_count;                  /* the first so many fields are the observation */
    size_t reward;                     /* the position of that field */
    const struct rri_column *discount; /* the environment's own, or NULL */
};

/* Checks the schema's `fields`, and works out the rest. Its `columns` are zeroed. */
int rri_schema_finish(struct rri_schema *schema, const struct rri_settings *settings);

/* Reads an rr_buf out of a caller's buffer, which need not be aligned. */
RRI_INLINE rr_buf rri_load_buf(const char *from)
{
    rr_buf buffer;
    memcpy(&buffer, from, sizeof buffer);
    return buffer;
}

/* Fails with the reason why `buffers` are not `count` values of each field. The buffer of a
 * variable-length output may be larger, so `outputs` says whether these are outputs. */
RRI_COLD int rri_explain_buffers(const rr_field *fields, size_t field_count, const rr_buf *buffers,
                                 size_t buffer_count, size_t count, bool outputs);

#endif
