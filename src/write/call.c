#include "write/call.h"

#include "base/sized.h"
#include "base/text.h"
#include "flow/priority.h"
#include "schema/numbers.h"

/* `listed` is NULL for all the streams, in order. */
static int find_targets(struct rri_write *write, const uint32_t *listed)
{
    rr_writer *writer = write->writer;
    writer->calls++;
    for (size_t i = 0; i < write->target_count; i++) {
        uint32_t index = listed ? listed[i] : (uint32_t)i;
        if (index >= writer->stream_count)
            return rri_fail(RR_INVALID, "the writer has streams 0 to %u, and no stream %u",
                            writer->stream_count - 1, index);
        if (writer->last_listed[index] == writer->calls)
            return rri_fail(RR_INVALID, "stream %u is listed twice", index);
        writer->last_listed[index] = writer->calls;
        write->targets[i].stream = &writer->streams[index];
    }
    return RR_OK;
}

/* One struct of options may serve both kinds of call, so it may name both `stream` and `streams`.
 * They must not contradict each other, since each kind of call reads only one. A `stream` of 0 is
 * the default, so it says nothing to a vector call. */
static int check_streams_agree(const rr_writer *writer, const rr_write_opts *opts, bool vector)
{
    if (!opts->streams && opts->stream_count != writer->stream_count)
        RRI_CHECK_ARRAY(opts, streams, stream_count);
    bool agree = !opts->streams || (vector && opts->stream == 0);
    for (uint32_t i = 0; !agree && i < opts->stream_count; i++)
        agree = opts->streams[i] == opts->stream;
    if (!agree)
        return rri_fail(RR_INVALID,
                        "`stream` is %u, which `streams` does not list; this call goes by `%s`",
                        opts->stream, vector ? "streams" : "stream");
    return RR_OK;
}

int rri_write_begin(struct rri_write *write, rr_writer *writer, const rr_write_opts *opts,
                    bool episodes, bool vector)
{
    RRI_REQUIRE(writer);
    RRI_TAKE_OPTS_INTO(&write->resized_opts, opts, rr_write_opts);
    if (opts->written)
        *opts->written = 0;
    if (!rri_lock_is_ours(&writer->lock))
        return rri_fail_inherited("writer");
    if (episodes != rri_settings_of(writer->table)->episodes)
        return rri_fail(RR_INVALID, "table \"%s\" holds %s", writer->table->name,
                        episodes ? "plain rows, not episodes: use add or extend"
                                 : "episodes, not plain rows: use reset and step, or transition");
    RRI_TRY(rri_check_timeout(opts->timeout_ns));
    RRI_TRY(check_streams_agree(writer, opts, vector));
    write->writer = writer;
    write->opts = opts;
    write->targets = writer->targets;
    write->target_count = !vector ? 1 : opts->streams ? opts->stream_count : writer->stream_count;

    write->wait = (struct rri_wait){.shared = &writer->table->shared,
                                    .owner = &writer->seat->owner,
                                    .timeout_ns = opts->timeout_ns,
                                    .context = write};
    return find_targets(write, vector ? opts->streams : &opts->stream);
}

int rri_write_check_priorities(const struct rri_write *write, size_t rows)
{
    size_t count = write->opts->priority_count;
    bool takes_any = rows > 0 && write->writer->duties & RRI_SET_PRIORITIES;
    if (count == 0 && !(write->opts->priorities && takes_any))
        return RR_OK;
    if (count == 0)
        return rri_fail(RR_INVALID, "`priorities` is given, but `priority_count` is 0");
    if (count != 1 && count != rows)
        return rri_fail(RR_INVALID, "expected one priority, or one for each of %zu rows, got %zu",
                        rows, count);
    return rri_check_priorities(write->writer->table, write->opts->priorities, count);
}

static int check_finite(const rr_field *field, const char *data, size_t bytes)
{
    if (!field->finite)
        return RR_OK;
    size_t size = rr_dtype_size(field->dtype);
    size_t elements = bytes / size;
    size_t at = rri_find_not_finite(field->dtype, data, elements);
    if (at < elements)
        return rri_fail(RR_INVALID, "field \"%s\" must be finite, but element %zu is %g",
                        field->name, at, rri_read_number(field->dtype, data + at * size));
    return RR_OK;
}

static int check_discounts(const char *data, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double discount = rri_read_number(RR_FLOAT32, data + i * sizeof(float));
        if (!(discount >= 0 && discount <= 1))
            return rri_fail(RR_INVALID, "a step's discount must be from 0 to 1, not %g", discount);
    }
    return RR_OK;
}

int rri_check_frame(const struct rri_schema *schema, size_t field, const char *data, size_t bytes)
{
    if (schema->columns[field].storage == RRI_VARIABLE)
        return rri_check_contents(schema, field, (const char *)&(rr_buf){(char *)data, bytes}, 1);
    return &schema->columns[field] == schema->discount
               ? check_discounts(data, 1)
               : check_finite(&schema->fields[field], data, bytes);
}

int rri_check_contents(const struct rri_schema *schema, size_t field, const char *data,
                       size_t count)
{
    const struct rri_column *column = &schema->columns[field];
    const char *name = schema->fields[field].name;
    if (column == schema->discount)
        return check_discounts(data, count);
    if (column->storage != RRI_VARIABLE)
        return check_finite(&schema->fields[field], data, count * column->bytes);
    for (size_t i = 0; i < count; i++) {
        rr_buf value = rri_load_buf(data + i * sizeof value);
        if (value.size % column->item != 0)
            return rri_fail(RR_INVALID, "field \"%s\": expected a multiple of %zu bytes, got %zu",
                            name, column->item, value.size);
        if (value.size && !value.data)
            return rri_fail(RR_INVALID, "field \"%s\": a value is NULL", name);
        size_t bad =
            schema->fields[field].text ? rri_find_not_utf8(value.data, value.size) : value.size;
        if (bad < value.size)
            return rri_fail(RR_INVALID, "field \"%s\" holds text, but byte %zu is not UTF-8", name,
                            bad);
        RRI_TRY(check_finite(&schema->fields[field], value.data, value.size));
    }
    return RR_OK;
}
