/* Writing plain rows. */
#include "table/store.h"

/* Rows copied field by field before going on, so that they stay in the first cache. */
#define BLOCK_BYTES 2048
/* Such strided stores defeat the hardware's prefetcher, so each block asks for a later one. */
#define AHEAD_BYTES 4096
/* An add of a small row asks for a later one. Stores complete in order, so each line that readers
 * still share would otherwise cost a trip between cores of its own. */
#define AHEAD_ROWS 4
#define SMALL_ROW 256

/* Publishes the `rows` at a stream's `next`, of which the first is the call's row at `position`. */
static void publish(const struct rri_write *write, struct rri_stream *stream, size_t position,
                    size_t rows)
{
    const rr_writer *writer = write->writer;
    struct rri_fill *fill = &stream->fill;
    char *row = fill->next;
    size_t row_bytes = writer->schema->row_bytes;
    for (size_t i = 1; i < rows; i++)
        row[i * row_bytes] = 0;
    row[0] = (char)stream->next_flags;
    stream->next_flags = 0;
    for (size_t i = 0; writer->prioritized && i < rows; i++)
        rri_set_priority(writer, fill->ring, fill->head + i, rri_priority_at(write, position + i));
    if (write->opts->ids) {
        int64_t *ids = write->opts->ids + position;
        uint64_t id = (uint64_t)rri_id(writer->table, fill->ring->index, fill->head);
        uint64_t stride = UINT64_C(1) << writer->table->ring_bits;
        for (size_t i = 0; i < rows; i++, id += stride)
            ids[i] = (int64_t)id;
    }
    rri_fill_publish(fill, rows);
}

RRI_INLINE void copy_row(const struct rri_schema *schema, char *row, const rr_buf *values,
                         size_t position)
{
    const struct rri_column *columns = schema->columns;
    for (size_t i = 0, count = schema->count; i < count; i++)
        rri_copy(row + columns[i].offset,
                 (const char *)values[i].data + position * columns[i].bytes, columns[i].bytes);
}

static void copy_rows(const struct rri_schema *schema, char *to, const rr_buf *values,
                      size_t position, size_t rows)
{
    if (rows == 1) {
        copy_row(schema, to, values, position);
        return;
    }
    size_t block = 1 + BLOCK_BYTES / schema->row_bytes;
    for (size_t done = 0; done < rows; done += block) {
        size_t count = rri_min(block, rows - done);
        if (block > 1)
            rri_prefetch(to + done * schema->row_bytes, AHEAD_BYTES, count * schema->row_bytes);
        for (size_t i = 0; i < schema->count; i++) {
            const struct rri_column *column = &schema->columns[i];
            column->copier.scatter(to + done * schema->row_bytes + column->offset,
                                   schema->row_bytes,
                                   (const char *)values[i].data + (position + done) * column->bytes,
                                   column->bytes, count);
        }
    }
}

static uint64_t heap_bytes(const struct rri_schema *schema, const rr_buf *values, size_t position)
{
    uint64_t bytes = schema->encoding_room;
    for (size_t i = 0; schema->any_variable && i < schema->count; i++) {
        const struct rri_column *column = &schema->columns[i];
        bytes = rri_plus(bytes, rri_variable_bytes(column, (const char *)values[i].data +
                                                               position * column->bytes));
    }
    return bytes;
}

static int check_rows(struct rri_write *write, const rr_buf *values, size_t field_count,
                      size_t total)
{
    const struct rri_schema *schema = write->writer->schema;
    RRI_TRY(rri_check_values(schema, schema->count, values, field_count, total));
    for (size_t i = 0; schema->any_checked && i < schema->count; i++)
        RRI_TRY(rri_check_contents(schema, i, values[i].data, total));
    for (size_t row = 0; schema->any_variable && row < total; row++)
        RRI_TRY(rri_check_fits_block(write->writer, heap_bytes(schema, values, row)));
    return rri_write_check_priorities(write, total);
}

/* Writes as many of each stream's `rows` as can go at once, from row `done` on. */
static int write_piece(struct rri_write *write, const rr_buf *values, size_t rows, size_t *done)
{
    const struct rri_schema *schema = write->writer->schema;
    for (size_t i = 0; i < write->stream_count; i++) {
        rri_stream_at(write, i)->rows_needed = 1;
        rri_stream_at(write, i)->bytes_needed = heap_bytes(schema, values, i * rows + *done);
    }
    uint64_t piece;
    RRI_TRY(rri_write_admit(write, true, &piece));
    piece = schema->first_in_heap ? 1 : rri_min(piece, rows - *done);
    for (size_t i = 0; i < write->stream_count; i++) {
        struct rri_stream *stream = rri_stream_at(write, i);
        size_t position = i * rows + *done;
        for (size_t field = 0; schema->first_in_heap && field < schema->count; field++)
            rri_store(write->writer, stream, field,
                      (const char *)values[field].data + position * schema->columns[field].bytes);
        if (!schema->first_in_heap)
            copy_rows(schema, stream->fill.next, values, position, piece);
        publish(write, stream, position, piece);
    }
    rri_announce_rows(write->writer);
    *done += piece;
    return RR_OK;
}

static int write_rows(rr_writer *writer, const rr_buf *values, size_t field_count, size_t rows,
                      const rr_write_opts *opts, bool vector)
{
    struct rri_write write;
    RRI_TRY(rri_write_begin(&write, writer, opts, false, vector));
    size_t total = rri_times(rows, write.stream_count);
    RRI_TRY(check_rows(&write, values, field_count, total));
    for (size_t done = 0; done < rows && total;) {
        RRI_TRY(write_piece(&write, values, rows, &done));
        if (write.opts->written)
            *write.opts->written = done;
    }
    return RR_OK;
}

/* The stream of an add that has nothing to wait for or to check but its buffers; or NULL. */
RRI_INLINE struct rri_stream *unhindered_stream(rr_writer *writer, const rr_write_opts *opts)
{
    if (!writer || !rri_lock_is_ours(&writer->lock) || writer->episodes || writer->prioritized ||
        writer->paced || writer->schema->any_checked || writer->schema->first_in_heap)
        return NULL;
    if (opts && (opts->size != sizeof *opts || opts->priority_count || opts->timeout_ns < 0 ||
                 opts->stream >= writer->stream_count))
        return NULL;
    struct rri_stream *stream = &writer->streams[opts ? opts->stream : 0];
    return stream->fill.room && stream->fill.head < stream->limit ? stream : NULL;
}

int rr_add(rr_writer *writer, const rr_buf *values, size_t field_count, const rr_write_opts *opts)
{
    struct rri_stream *stream = unhindered_stream(writer, opts);
    if (RRI_UNLIKELY(!stream || rri_check_values(writer->schema, writer->schema->count, values,
                                                 field_count, 1) < 0))
        return write_rows(writer, values, field_count, 1, opts, false);
    struct rri_fill *fill = &stream->fill;
    *fill->next = (char)stream->next_flags;
    stream->next_flags = 0;
    copy_row(writer->schema, fill->next, values, 0);
    size_t row_bytes = writer->schema->row_bytes;
    if (row_bytes <= SMALL_ROW && fill->room > AHEAD_ROWS)
        rri_prefetch_to_write(fill->next + AHEAD_ROWS * row_bytes, row_bytes);
    if (opts && opts->ids)
        *opts->ids = rri_id(writer->table, fill->ring->index, fill->head);
    if (opts && opts->written)
        *opts->written = 1;
    rri_fill_publish(fill, 1);
    rri_announce_rows(writer);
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
    if (schema->first_in_heap)
        return rri_fail(
            RR_INVALID,
            "a row with compressed or variable-length fields cannot be filled in place");
    struct rri_stream *stream = rri_stream_at(&write, 0);
    stream->rows_needed = 1;
    RRI_TRY(rri_write_admit(&write, true, NULL));
    for (size_t i = 0; i < field_count; i++)
        values[i] =
            (rr_buf){stream->fill.next + schema->columns[i].offset, schema->columns[i].bytes};
    stream->reserved_at = stream->fill.head + 1;
    return RR_OK;
}

int rr_commit(rr_writer *writer, const rr_write_opts *opts)
{
    struct rri_write write;
    RRI_TRY(rri_write_begin(&write, writer, opts, false, false));
    const struct rri_schema *schema = writer->schema;
    struct rri_stream *stream = rri_stream_at(&write, 0);
    if (stream->reserved_at != stream->fill.head + 1)
        return rri_fail(RR_INVALID, "stream %u has no reserved row to commit", write.opts->stream);
    for (size_t i = 0; schema->any_checked && i < schema->count; i++)
        RRI_TRY(rri_check_contents(schema, i, stream->fill.next + schema->columns[i].offset, 1));
    RRI_TRY(rri_write_check_priorities(&write, 1));
    if (write.largest_priority)
        rri_raise_default_priority(writer->table, write.largest_priority);
    publish(&write, stream, 0, 1);
    rri_announce_rows(writer);
    if (write.opts->written)
        *write.opts->written = 1;
    return RR_OK;
}
