#include "table/schema.h"

#include "codec/codec.h"
#include "os/error.h"
#include "os/text.h"
#include "table/options.h"
#include "table/row.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_ROW_BYTES (UINT64_C(1) << 40)

/* `ndim` if there is none. */
static uint32_t variable_axis(const rr_field *field)
{
    uint32_t axis = 0;
    while (axis < field->ndim && field->shape[axis] != RR_VARIABLE)
        axis++;
    return axis;
}

static uint64_t times_extents(uint64_t bytes, const rr_field *field, uint32_t from, uint32_t to)
{
    for (uint32_t i = from; i < to; i++)
        bytes = rri_times(bytes, (uint64_t)field->shape[i]);
    return bytes;
}

size_t rr_field_bytes(const rr_field *field)
{
    if (!field || field->ndim > RR_MAX_DIMS)
        return 0;
    uint32_t axis = variable_axis(field);
    return times_extents(axis < field->ndim ? sizeof(rr_buf) : rr_dtype_size(field->dtype), field,
                         0, axis);
}

/* The bytes in a fixed value, or in one item of a variable-length one. */
static uint64_t item_bytes(const rr_field *field)
{
    return times_extents(rr_dtype_size(field->dtype), field,
                         field->ndim && variable_axis(field) == 0, field->ndim);
}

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

struct rri_type_text rri_type_of(const rr_field *field)
{
    struct rri_type_text type = {""};
    rri_append(type.text, sizeof type.text, "%s", rr_dtype_name(field->dtype));
    for (uint32_t i = 0; i < field->ndim; i++)
        rri_append(type.text, sizeof type.text, "%s%" PRId64 "%s", i ? ", " : "[", field->shape[i],
                   i + 1 == field->ndim ? "]" : "");
    return type;
}

int rri_explain_buffers(const rr_field *fields, size_t field_count, const rr_buf *buffers,
                        size_t buffer_count, size_t count, bool outputs)
{
    RRI_REQUIRE(buffers);
    for (size_t i = 0; i < field_count && buffer_count == field_count; i++) {
        uint64_t bytes = rri_times(rr_field_bytes(&fields[i]), count);
        if (bytes == UINT64_MAX)
            return rri_fail(RR_INVALID, "field \"%s\": the size of %zu values overflows",
                            fields[i].name, count);
        bool has_room = variable_axis(&fields[i]) < fields[i].ndim && buffers[i].size > bytes;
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

static bool nests(char byte)
{
    return byte == RR_KEY[0] || byte == RR_ITEM[0];
}

bool rri_name_is_under(const char *name, const char *parent)
{
    size_t length = strlen(parent);
    return strncmp(name, parent, length) == 0 && (!name[length] || nests(name[length]));
}

static int check_name(const char *name, size_t position)
{
    if (!name || !*name)
        return rri_fail(RR_INVALID, "field %zu has no name", position);
    if (strlen(name) > RR_MAX_FIELD_NAME)
        return rri_fail(RR_INVALID, "field \"%.60s...\": a name has at most %d bytes", name,
                        RR_MAX_FIELD_NAME);
    bool in_item = false;
    for (const char *at = name; *at;) {
        size_t width = nests(*at) ? 1 : rri_utf8_width(at);
        if (width == 0)
            return rri_fail(RR_INVALID, "field \"%s\": the name is not UTF-8", name);
        if (nests(*at) && (at == name || !at[1] || nests(at[1])))
            return rri_fail(RR_INVALID, "field \"%s\": a part of the name is empty", name);
        if (nests(*at))
            in_item = *at == RR_ITEM[0];
        else if (in_item && (*at < '0' || *at > '9'))
            return rri_fail(RR_INVALID, "field \"%s\": an item's name must be a number", name);
        at += width;
    }
    return RR_OK;
}

static int check_names_differ(const char *a, const char *b)
{
    size_t at = 0;
    while (a[at] && a[at] == b[at])
        at++;
    if (!a[at] && !b[at])
        return rri_fail(RR_INVALID, "there are two fields named \"%s\"", a);
    if ((!a[at] || nests(a[at])) && (!b[at] || nests(b[at])))
        return rri_fail(RR_INVALID, "fields \"%s\" and \"%s\" do not nest together", a, b);
    return RR_OK;
}

static int check_type(const rr_field *field)
{
    const char *name = field->name;
    if (!rr_dtype_name(field->dtype))
        return rri_fail(RR_INVALID, "field \"%s\": %d is no dtype", name, (int)field->dtype);
    if (field->ndim > RR_MAX_DIMS - 2)
        return rri_fail(RR_INVALID, "field \"%s\" has %u dimensions; the limit is %d", name,
                        field->ndim, RR_MAX_DIMS - 2);
    if (!rri_is_zero(field->reserved, sizeof field->reserved))
        return rri_fail(RR_INVALID, "field \"%s\": `reserved` must be zero", name);
    for (uint32_t i = 0; i < field->ndim; i++) {
        if (field->shape[i] < 1 && !(i == 0 && field->shape[i] == RR_VARIABLE))
            return rri_fail(RR_INVALID,
                            "field \"%s\": each extent of the shape of %s must be at least 1", name,
                            rri_type_of(field).text);
    }
    if (variable_axis(field) < field->ndim && (field->compress || field->stacked))
        return rri_fail(RR_INVALID, "field \"%s\" is variable-length, so it cannot be %s", name,
                        field->compress ? "compressed" : "stacked");
    if (field->compress && rr_field_bytes(field) > RRI_MAX_COMPRESSED)
        return rri_fail(RR_INVALID, "field \"%s\": %s is too large to compress; the limit is %s",
                        name, rri_type_of(field).text, rri_bytes(RRI_MAX_COMPRESSED).text);
    if (item_bytes(field) > MAX_ROW_BYTES)
        return rri_fail(RR_INVALID, "field \"%s\": %s is too large; the limit of a row is %s", name,
                        rri_type_of(field).text, rri_bytes(MAX_ROW_BYTES).text);
    return RR_OK;
}

static int check_stacked(const rr_field *field, bool is_observation)
{
    if (!is_observation)
        return rri_fail(RR_INVALID, "field \"%s\": only an observation of episodes can be stacked",
                        field->name);
    if (field->stacked > RR_MAX_STACK)
        return rri_fail(RR_INVALID, "field \"%s\": stacked is %u; the limit is %d", field->name,
                        field->stacked, RR_MAX_STACK);
    if (field->ndim == 0 || field->shape[0] % field->stacked != 0)
        return rri_fail(RR_INVALID,
                        "field \"%s\": the first axis of %s does not split into %u stacked frames",
                        field->name, rri_type_of(field).text, field->stacked);
    return RR_OK;
}

static int find_roles(struct rri_schema *schema)
{
    static const char *const outputs[] = {"next_obs", "terminated", "truncated", "discount",
                                          "steps",    "first",      "mask"};
    const rr_field *fields = schema->fields;
    while (schema->obs_count < schema->count &&
           rri_name_is_under(fields[schema->obs_count].name, "obs"))
        schema->obs_count++;
    for (size_t i = schema->obs_count; i < schema->count; i++) {
        if (rri_name_is_under(fields[i].name, "obs"))
            return rri_fail(RR_INVALID, "field \"%s\": the observation's fields must come first",
                            fields[i].name);
        for (size_t j = 0; j < RRI_COUNT_OF(outputs); j++) {
            if (rri_name_is_under(fields[i].name, outputs[j]))
                return rri_fail(RR_INVALID, "field \"%s\": views of episodes use that name",
                                fields[i].name);
        }
    }
    int reward = rr_field_index(fields, schema->count, "reward");
    if (schema->obs_count == 0 || reward < 0)
        return rri_fail(RR_INVALID, "a table of episodes needs a field \"%s\"",
                        schema->obs_count ? "reward" : "obs");
    if (fields[reward].compress || variable_axis(&fields[reward]) < fields[reward].ndim)
        return rri_fail(RR_INVALID, "field \"reward\" cannot be compressed or variable-length");
    schema->reward = (size_t)reward;
    return RR_OK;
}

static size_t alignment_of(const struct rri_schema *schema, size_t field)
{
    if (schema->columns[field].storage != RRI_IN_ROW)
        return sizeof(uint64_t);
    bool large = schema->columns[field].stored >= 65536;
    return large ? RRI_LINE : rr_dtype_size(schema->fields[field].dtype);
}

/* Appends the fields in [first, end) to the row, by rising alignment, so that small ones fill the
 * gap after the header. Returns their largest alignment. */
static size_t append_columns(struct rri_schema *schema, size_t first, size_t end)
{
    size_t largest = 1;
    for (size_t alignment = 1; alignment <= RRI_LINE; alignment *= 2) {
        for (size_t i = first; i < end; i++) {
            if (alignment_of(schema, i) != alignment)
                continue;
            schema->columns[i].offset = rri_round_up(schema->row_bytes, alignment);
            schema->row_bytes = schema->columns[i].offset + schema->columns[i].stored;
            largest = alignment;
        }
    }
    return largest;
}

/* The observation goes last, so that it and the step that follows it are one run of bytes. */
static int place_columns(struct rri_schema *schema, bool episodes)
{
    schema->row_bytes = episodes ? sizeof(struct rri_row_header) : 1;
    size_t alignment = episodes ? alignof(struct rri_row_header) : 1;
    alignment = rri_max(alignment, append_columns(schema, schema->obs_count, schema->count));
    size_t before_obs = schema->row_bytes;
    alignment = rri_max(alignment, append_columns(schema, 0, schema->obs_count));
    schema->row_bytes = rri_round_up(schema->row_bytes, alignment);
    schema->obs_tail = episodes ? schema->row_bytes - before_obs : 0;
    if (schema->row_bytes > MAX_ROW_BYTES)
        return rri_fail(RR_INVALID, "a row of %s is too large; the limit is %s",
                        rri_bytes(schema->row_bytes).text, rri_bytes(MAX_ROW_BYTES).text);
    return RR_OK;
}

static int add_field(struct rri_schema *schema, const rr_field *given)
{
    RRI_TRY(check_name(given->name, schema->count));
    RRI_TRY(check_type(given));
    rr_field *field = &schema->fields[schema->count++];
    *field = *given;
    memset(field->shape + field->ndim, 0, (RR_MAX_DIMS - field->ndim) * sizeof *field->shape);
    field->name = strdup(given->name);
    return field->name ? RR_OK : rri_fail_memory();
}

static void size_column(struct rri_schema *schema, const rr_field *field, struct rri_column *column)
{
    column->bytes = rr_field_bytes(field);
    column->frame = column->bytes / rri_max(field->stacked, 1);
    column->item = item_bytes(field);
    if (field->compress) {
        column->storage = RRI_COMPRESSED;
        schema->encoding_room += rri_encoding_room(column->frame);
        schema->largest_compressed = rri_max(schema->largest_compressed, column->frame);
    } else if (variable_axis(field) < field->ndim) {
        column->storage = RRI_VARIABLE;
        schema->any_variable = true;
    }
    if (column->storage != RRI_IN_ROW && !schema->first_in_heap)
        schema->first_in_heap = column;
    column->stored = column->storage == RRI_IN_ROW ? column->frame : RRI_SPAN_BYTES;
    schema->history = (uint32_t)rri_max(schema->history, rri_less(field->stacked, 1));
    schema->any_checked |= field->finite || schema->any_variable;
}

int rri_schema_build(struct rri_schema *schema, const rr_field *fields, size_t count, bool episodes)
{
    if (count < 1 || count > RR_MAX_FIELDS)
        return rri_fail(RR_INVALID, "a table has 1 to %d fields, not %zu", RR_MAX_FIELDS, count);
    RRI_REQUIRE(fields);
    schema->fields = calloc(count, sizeof *schema->fields);
    schema->columns = calloc(count, sizeof *schema->columns);
    if (!schema->fields || !schema->columns)
        return rri_fail_memory();
    for (size_t i = 0; i < count; i++) {
        RRI_TRY(add_field(schema, &fields[i]));
        for (size_t j = 0; j < i; j++)
            RRI_TRY(check_names_differ(fields[j].name, fields[i].name));
    }
    if (episodes)
        RRI_TRY(find_roles(schema));

    enum rri_simd simd = rri_simd();
    for (size_t i = 0; i < count; i++) {
        const rr_field *field = &schema->fields[i];
        struct rri_column *column = &schema->columns[i];
        if (field->stacked)
            RRI_TRY(check_stacked(field, i < schema->obs_count));
        size_column(schema, field, column);
        column->copier = rri_copier_for(column->stored, simd);
    }
    return place_columns(schema, episodes);
}

void rri_schema_free(struct rri_schema *schema)
{
    for (size_t i = 0; i < schema->count; i++)
        free((char *)schema->fields[i].name);
    free(schema->fields);
    free(schema->columns);
}
