#include "schema/schema.h"

#include "base/error.h"

#include <inttypes.h>

int rr_field_index(const rr_field *fields, size_t field_count, const char *name)
{
    RRI_REQUIRE(fields);
    RRI_REQUIRE(name);
    for (size_t i = 0; i < field_count; i++) {
        if (fields[i].name && strcmp(fields[i].name, name) == 0)
            return (int)i;
    }
    return rri_fail(RR_NOT_FOUND, "there is no field \"%s\"", name);
}

int rri_schema_finish(struct rri_schema *schema, const struct rri_settings *settings)
{
    RRI_TRY(rri_check_fields(settings, schema->fields));
    RRI_TRY(rri_lay_out_row(settings, schema->fields, schema->columns, &schema->row));
    schema->obs_count = rri_count_obs_fields(settings, schema->fields);
    if (settings->episodes)
        schema->reward = (size_t)rr_field_index(schema->fields, schema->count, "reward");
    for (size_t i = 0; i < schema->count; i++) {
        rr_field *field = &schema->fields[i];
        /* A caller may leave anything in the extents that it does not use. */
        memset(field->shape + field->ndim, 0, (RR_MAX_DIMS - field->ndim) * sizeof *field->shape);
        if (settings->episodes && strcmp(field->name, "discount") == 0)
            schema->discount = &schema->columns[i];
        if (!schema->first_in_heap && rri_is_in_heap(&schema->columns[i]))
            schema->first_in_heap = &schema->columns[i];
    }
    return RR_OK;
}

int rri_explain_buffers(const rr_field *fields, size_t field_count, const rr_buf *buffers,
                        size_t buffer_count, size_t count, bool outputs)
{
    RRI_REQUIRE(buffers);
    for (size_t i = 0; i < field_count && buffer_count == field_count; i++) {
        uint64_t bytes = rri_mul_sat(rr_field_bytes(&fields[i]), count);
        if (bytes == UINT64_MAX)
            return rri_fail(RR_INVALID, "field \"%s\": the size of %zu values overflows",
                            fields[i].name, count);
        bool has_room = rri_is_variable(&fields[i]) && buffers[i].size > bytes;
        if (buffers[i].size != bytes && !(has_room && outputs))
            return rri_fail(
                RR_INVALID, "field \"%s\": expected %" PRIu64 " bytes (%zu of %s), got %zu",
                fields[i].name, bytes, count, rri_type_of(&fields[i]).text, buffers[i].size);
        if (!buffers[i].data && bytes)
            return rri_fail(RR_INVALID, "field \"%s\": the buffer is NULL", fields[i].name);
    }
    return rri_fail(RR_INVALID, "expected %zu buffers, one per field, got %zu", field_count,
                    buffer_count);
}
