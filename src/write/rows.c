/* Writing plain rows. */
#include "base/sized.h"
#include "write/admit.h"
#include "write/heap.h"
#include "write/publish.h"

/* Rows are copied in tiles of about this size, field by field, so that they stay in the first
 * cache until all their fields are in. */
#define TILE_BYTES 2048
/* Such strided stores defeat the hardware's prefetcher, so each tile asks for a later one. */
#define AHEAD_BYTES 4096
/* An add of a small row asks for a later one. Stores complete in order, so each line that readers
 * still share would otherwise cost a trip between cores of its own. */
#define AHEAD_ROWS 4
#define SMALL_ROW 256

RRI_INLINE void copy_row(const struct rri_schema *schema, char *row, const rr_buf *values,
                         size_t position)
{
    const struct rri_column *columns = schema->columns;
    for (size_t i = 0, count = schema->count; i < count; i++)
        rri_copy(row + columns[i].offset,
                 (const char *)values[i].data + position * columns[i].bytes, columns[i].bytes);
}

static void copy_rows(const rr_writer *writer, char *to, const rr_buf *values, size_t position,
                      size_t rows)
{
    const struct rri_schema *schema = writer->schema;
    if (rows == 1) {
        copy_row(schema, to, values, position);
        return;
    }
    size_t tile = 1 + TILE_BYTES / schema->row.bytes;
    for (size_t done = 0; done < rows; done += tile) {
        size_t count = rri_min(tile, rows - done);
        if (tile > 1)
            rri_prefetch(to + done * schema->row.bytes, AHEAD_BYTES, count * schema->row.bytes);
        for (size_t i = 0; i < schema->count; i++) {
            const struct rri_column *column = &schema->columns[i];
            writer->copiers[i].scatter(
                to + done * schema->row.bytes + column->offset, schema->row.bytes,
                (const char *)values[i].data + (position + done) * column->bytes, column->bytes,
                count);
        }
    }
}

static uint64_t heap_bytes(const struct rri_schema *schema, const rr_buf *values, size_t position)
{
    uint64_t bytes = schema->row.encoding_room;
    for (size_t i = 0; schema->row.any_variable && i < schema->count; i++) {
        const struct rri_column *column = &schema->columns[i];
        bytes = rri_add_sat(bytes, rri_variable_bytes(column, (const char *)values[i].data +
                                                                  position * column->bytes));
    }
    return bytes;
}

static int check_rows(struct rri_write *write, const rr_buf *values, size_t field_count,
                      size_t total)
{
    const struct rri_schema *schema = write->writer->schema;
    RRI_TRY(rri_check_buffers(schema, schema->count, values, field_count, total));
    for (size_t i = 0; write->writer->duties & RRI_CHECK_VALUES && i < schema->count; i++)
        RRI_TRY(rri_check_contents(schema, i, values[i].data, total));
    for (size_t row = 0; schema->row.any_variable && row < total; row++)
        RRI_TRY(rri_check_fits_block(write->writer, heap_bytes(schema, values, row)));
    return rri_write_check_priorities(write, total);
}

/* Writes as many of each stream's `rows` as can go at once, from row `done` on. */
static int write_run(struct rri_write *write, const rr_buf *values, size_t rows, size_t *done)
{
    rr_writer *writer = write->writer;
    const struct rri_schema *schema = writer->schema;
    bool one_by_one = writer->duties & (RRI_FILL_HEAP | RRI_FILL_BOXES);
    for (size_t i = 0; i < write->target_count; i++) {
        write->targets[i].rows = 1;
        write->targets[i].heap_bytes = heap_bytes(schema, values, i * rows + *done);
    }
    uint64_t run;
    RRI_TRY(rri_write_admit(write, true, &run));
    run = one_by_one ? 1 : rri_min(run, rows - *done);
    for (size_t i = 0; i < write->target_count; i++) {
        struct rri_stream *stream = write->targets[i].stream;
        size_t position = i * rows + *done;
        for (size_t field = 0; one_by_one && field < schema->count; field++)
            rri_store(writer, stream, field,
                      (const char *)values[field].data + position * schema->columns[field].bytes);
        if (!one_by_one)
            copy_rows(writer, stream->fill.next, values, position, run);
        rri_publish(writer, writer->duties & ~RRI_KEEP_EPISODES, write->opts, stream, position,
                    run);
    }
    rri_announce_rows(writer, writer->duties);
    *done += run;
    return RR_OK;
}

static int write_rows(rr_writer *writer, const rr_buf *values, size_t field_count, size_t rows,
                      const rr_write_opts *opts, bool vector)
{
    struct rri_write write;
    RRI_TRY(rri_write_begin(&write, writer, opts, false, vector));
    size_t total = rri_mul_sat(rows, write.target_count);
    RRI_TRY(check_rows(&write, values, field_count, total));
    for (size_t done = 0; done < rows && total;) {
        RRI_TRY(write_run(&write, values, rows, &done));
        if (write.opts->written)
            *write.opts->written = done;
    }
    return RR_OK;
}

/* Whether the options ask for nothing but what rr_add()'s short path does. It lists what it
 * handles, so that any other option, also one that is added later, takes the long path. */
RRI_INLINE bool are_plain(const rr_write_opts *opts)
{
    const rr_write_opts handled = {.size = sizeof handled,
                                   .timeout_ns = opts->timeout_ns & INT64_MAX,
                                   .stream = opts->stream,
                                   .ids = opts->ids,
                                   .written = opts->written};
    return memcmp(opts, &handled, sizeof handled) == 0;
}

/* The stream of an add that has no duty and nothing to wait for; or NULL. */
RRI_INLINE struct rri_stream *unhindered_stream(rr_writer *writer, const rr_write_opts *opts)
{
    if (!writer || writer->duties || !rri_lock_is_ours(&writer->lock) ||
        opts->size != sizeof *opts || !are_plain(opts) || opts->stream >= writer->stream_count)
        return NULL;
    struct rri_stream *stream = &writer->streams[opts->stream];
    return stream->fill.room && stream->fill.head < stream->limit ? stream : NULL;
}

int rr_add(rr_writer *writer, const rr_buf *values, size_t field_count, const rr_write_opts *opts)
{
    opts = opts ? opts : rri_rr_write_opts.defaults;
    struct rri_stream *stream = unhindered_stream(writer, opts);
    if (RRI_UNLIKELY(!stream || rri_check_buffers(writer->schema, writer->schema->count, values,
                                                  field_count, 1) < 0))
        return write_rows(writer, values, field_count, 1, opts, false);
    struct rri_fill *fill = &stream->fill;
    copy_row(writer->schema, fill->next, values, 0);
    size_t row_bytes = fill->ring.row_bytes;
    if (row_bytes <= SMALL_ROW && fill->room > AHEAD_ROWS)
        rri_prefetch_to_write(fill->next + AHEAD_ROWS * row_bytes, row_bytes);
    if (opts->written)
        *opts->written = 1;
    rri_publish(writer, 0, opts, stream, 0, 1);
    rri_announce_rows(writer, 0);
    return RR_OK;
}

int rr_extend(rr_writer *writer, const rr_buf *values, size_t field_count, size_t rows,
              const rr_write_opts *opts)
{
    return write_rows(writer, values, field_count, rows, opts, false);
}

int rr_vector_extend(rr_writer *writer, const rr_buf *values, size_t field_count, size_t rows,
                     const rr_write_opts *opts)
{
    return write_rows(writer, values, field_count, rows, opts, true);
}

int rr_reserve(rr_writer *writer, rr_buf *values, size_t field_count, const rr_write_opts *opts)
{
    struct rri_write write;
    RRI_TRY(rri_write_begin(&write, writer, opts, false, false));
    const struct rri_schema *schema = writer->schema;
    if (!values || field_count != schema->count)
        return rri_explain_buffers(schema->fields, schema->count, values, field_count, 1, false);
    if (writer->duties & RRI_FILL_HEAP)
        return rri_fail(
            RR_INVALID,
            "a row with compressed or variable-length fields cannot be filled in place");
    struct rri_stream *stream = write.targets[0].stream;
    RRI_TRY(rri_write_check_priorities(&write, 1));
    write.targets[0].rows = 1;
    RRI_TRY(rri_write_admit(&write, true, NULL));
    for (size_t i = 0; i < field_count; i++)
        values[i] =
            (rr_buf){rri_next_value(writer, stream, &schema->columns[i]), schema->columns[i].bytes};
    stream->reserved_at = stream->fill.head + 1;
    stream->reserved_priority = write.opts->priority_count ? *write.opts->priorities : -1;
    if (write.opts->ids)
        *write.opts->ids = rri_id(writer->table, stream->fill.ring.index, stream->fill.head);
    return RR_OK;
}

int rr_commit(rr_writer *writer, const rr_write_opts *opts)
{
    struct rri_write write;
    RRI_TRY(rri_write_begin(&write, writer, opts, false, false));
    const struct rri_schema *schema = writer->schema;
    struct rri_stream *stream = write.targets[0].stream;
    if (stream->reserved_at != stream->fill.head + 1)
        return rri_fail(RR_INVALID, "stream %u has no reserved row to commit", write.opts->stream);
    for (size_t i = 0; writer->duties & RRI_CHECK_VALUES && i < schema->count; i++)
        RRI_TRY(
            rri_check_contents(schema, i, rri_next_value(writer, stream, &schema->columns[i]), 1));
    RRI_TRY(rri_write_check_priorities(&write, 1));
    rr_write_opts both = *write.opts;
    if (!both.priority_count && stream->reserved_priority >= 0) {
        both.priorities = &stream->reserved_priority;
        both.priority_count = 1;
    }
    rri_publish(writer, writer->duties & ~RRI_KEEP_EPISODES, &both, stream, 0, 1);
    rri_announce_rows(writer, writer->duties);
    if (write.opts->written)
        *write.opts->written = 1;
    return RR_OK;
}
