#include "format/fields.h"

#include "base/text.h"
#include "codec/codec.h"
#include "format/names.h"

#include <inttypes.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [RR_BOOL] = {"bool", 1},         [RR_INT8] = {"int8", 1},       [RR_INT16] = {"int16", 2},
    [RR_INT32] = {"int32", 4},       [RR_INT64] = {"int64", 8},     [RR_UINT8] = {"uint8", 1},
    [RR_UINT16] = {"uint16", 2},     [RR_UINT32] = {"uint32", 4},   [RR_UINT64] = {"uint64", 8},
    [RR_FLOAT16] = {"float16", 2},   [RR_FLOAT32] = {"float32", 4}, [RR_FLOAT64] = {"float64", 8},
    [RR_BFLOAT16] = {"bfloat16", 2},
};

const char *rr_dtype_name(rr_dtype dtype)
{
    return (size_t)dtype < RRI_COUNT_OF(dtypes) ? dtypes[dtype].name : NULL;
}

size_t rr_dtype_size(rr_dtype dtype)
{
    return (size_t)dtype < RRI_COUNT_OF(dtypes) ? dtypes[dtype].size : 0;
}

/* The first variable-length axis, or `ndim` if there is none. */
static uint32_t variable_axis(const rr_field *field)
{
    uint32_t axis = 0;
    while (axis < field->ndim && field->shape[axis] != RR_VARIABLE)
        axis++;
    return axis;
}

bool rri_is_variable(const rr_field *field)
{
    return variable_axis(field) < field->ndim;
}

static uint64_t times_extents(uint64_t bytes, const rr_field *field, uint32_t from, uint32_t to)
{
    for (uint32_t i = from; i < to; i++)
        bytes = rri_mul_sat(bytes, (uint64_t)field->shape[i]);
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

uint64_t rri_item_bytes(const rr_field *field)
{
    return times_extents(rr_dtype_size(field->dtype), field,
                         field->ndim && variable_axis(field) == 0, field->ndim);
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
    if (rri_is_variable(field) && (field->compress || field->stacked))
        return rri_fail(RR_INVALID, "field \"%s\" is variable-length, so it cannot be %s", name,
                        field->compress ? "compressed" : "stacked");
    if (field->text && (field->dtype != RR_UINT8 || field->ndim != 1 || !rri_is_variable(field)))
        return rri_fail(RR_INVALID, "field \"%s\" is text, so it must be uint8[-1], not %s", name,
                        rri_type_of(field).text);
    if (field->compress && rr_field_bytes(field) > RRI_MAX_COMPRESSED)
        return rri_fail(RR_INVALID, "field \"%s\": %s is too large to compress; the limit is %s",
                        name, rri_type_of(field).text, rri_bytes(RRI_MAX_COMPRESSED).text);
    if (rri_item_bytes(field) > RRI_MAX_ROW_BYTES)
        return rri_fail(RR_INVALID, "field \"%s\": %s is too large; the limit of a row is %s", name,
                        rri_type_of(field).text, rri_bytes(RRI_MAX_ROW_BYTES).text);
    return RR_OK;
}

static int check_alignment(const rr_field *field)
{
    if (field->align > RR_MAX_ALIGN || (field->align & (field->align - 1)))
        return rri_fail(RR_INVALID, "field \"%s\": `align` must be a power of two up to %d, not %u",
                        field->name, RR_MAX_ALIGN, field->align);
    if (field->align && (field->compress || rri_is_variable(field)))
        return rri_fail(RR_INVALID, "field \"%s\" is %s, so it cannot have an `align`", field->name,
                        field->compress ? "compressed" : "variable-length");
    return RR_OK;
}

static int check_mutable(const rr_field *field, bool is_observation)
{
    if (field->compress || rri_is_variable(field))
        return rri_fail(RR_INVALID, "field \"%s\" is %s, so it cannot be mutable", field->name,
                        field->compress ? "compressed" : "variable-length");
    if (is_observation)
        return rri_fail(RR_INVALID,
                        "field \"%s\": an observation of episodes belongs to two steps, so it "
                        "cannot be mutable; make it one of the `extras`",
                        field->name);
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

size_t rri_count_obs_fields(const struct rri_settings *settings, const rr_field *fields)
{
    size_t count = 0;
    while (settings->episodes && count < settings->field_count &&
           rri_name_is_under(fields[count].name, "obs"))
        count++;
    return count;
}

/* A table with such a field needs RRI_FEATURE_DISCOUNT. */
static bool is_discount(const rr_field *field)
{
    return strcmp(field->name, "discount") == 0 && field->dtype == RR_FLOAT32 && field->ndim == 0 &&
           !field->compress;
}

static int check_episode_fields(const rr_field *fields, size_t count, size_t obs_count)
{
    /* This list cannot grow, since a stored table may have a field of any other name. A later
     * result is an attribute of a batch, or gives way to a field of its name. */
    static const char *const outputs[] = {"next_obs", "terminated", "truncated", "discount",
                                          "steps",    "first",      "mask"};
    const rr_field *reward = NULL;
    for (const rr_field *field = fields + obs_count; field < fields + count; field++) {
        if (rri_name_is_under(field->name, "obs"))
            return rri_fail(RR_INVALID, "field \"%s\": the observation's fields must come first",
                            field->name);
        for (size_t i = 0; i < RRI_COUNT_OF(outputs); i++) {
            if (rri_name_is_under(field->name, outputs[i]) && !is_discount(field))
                return rri_fail(RR_INVALID, "field \"%s\": views of episodes use that name",
                                field->name);
        }
        reward = rri_name_is_under(field->name, "reward") ? field : reward;
    }
    if (reward && strcmp(reward->name, "reward") != 0)
        return rri_fail(RR_INVALID,
                        "field \"%s\": the reward cannot be a dict or a tuple; make it one array, "
                        "with an entry for each agent or objective",
                        reward->name);
    if (obs_count == 0 || !reward)
        return rri_fail(RR_INVALID, "a table of episodes needs a field \"%s\"",
                        obs_count ? "reward" : "obs");
    if (reward->compress || rri_is_variable(reward))
        return rri_fail(RR_INVALID, "field \"reward\" cannot be compressed or variable-length");
    return RR_OK;
}

/* A table has `memory` exactly if some field lies in a heap. */
static int check_memory(const struct rri_settings *settings, const rr_field *fields)
{
    for (const rr_field *field = fields; field < fields + settings->field_count; field++) {
        if (!field->compress && !rri_is_variable(field))
            continue;
        if (settings->memory)
            return RR_OK;
        return rri_fail(RR_INVALID,
                        "field \"%s\" is %s, so the table needs `memory`: the bytes to set aside "
                        "for such values",
                        field->name, field->compress ? "compressed" : "variable-length");
    }
    if (settings->memory || settings->block_bytes)
        return rri_fail(RR_INVALID,
                        "`%s` is for compressed and variable-length fields, and there is none",
                        settings->memory ? "memory" : "block_bytes");
    return RR_OK;
}

int rri_check_fields(const struct rri_settings *settings, const rr_field *fields)
{
    RRI_TRY(rri_check_field_names(fields, settings->field_count));
    size_t obs_count = rri_count_obs_fields(settings, fields);
    for (size_t i = 0; i < settings->field_count; i++) {
        RRI_TRY(check_type(&fields[i]));
        RRI_TRY(check_alignment(&fields[i]));
    }
    if (settings->episodes)
        RRI_TRY(check_episode_fields(fields, settings->field_count, obs_count));
    for (size_t i = 0; i < settings->field_count; i++) {
        if (fields[i].is_mutable)
            RRI_TRY(check_mutable(&fields[i], i < obs_count));
        if (fields[i].stacked)
            RRI_TRY(check_stacked(&fields[i], i < obs_count));
    }
    return check_memory(settings, fields);
}
