/* What comes before any row is written: checking the call, and waiting for room. */
#include "os/text.h"
#include "table/consumer.h"
#include "table/dtype.h"
#include "table/pace.h"
#include "table/store.h"

static void explain_wait(const struct rri_wait *wait, char *text, size_t size)
{
    const struct rri_write *write = wait->context;
    if (wait->reason == RRI_FOR_PACING) {
        rri_explain_pacing(wait->table, true, text, size);
    } else if (wait->reason == RRI_FOR_CONSUMER) {
        rri_explain_consumer(wait->table, write->held_up->fill.ring, text, size);
    } else {
        struct rri_sighting reader =
            rri_slot_sight(&wait->table->commons, write->writer->reclaimer.blocker);
        rri_append(text, size, "a reader of table \"%s\" to unpin, as its stall_timeout asks: ",
                   wait->table->name);
        rri_append_sighting(text, size, &reader);
    }
}

static int check_streams(struct rri_write *write)
{
    rr_writer *writer = write->writer;
    writer->calls++;
    for (size_t i = 0; write->streams && i < write->stream_count; i++) {
        uint32_t index = write->streams[i];
        if (index >= writer->stream_count)
            return rri_fail(RR_INVALID, "the writer has streams 0 to %u, and no stream %u",
                            writer->stream_count - 1, index);
        if (writer->streams[index].named_in == writer->calls)
            return rri_fail(RR_INVALID, "stream %u is listed twice", index);
        writer->streams[index].named_in = writer->calls;
        writer->listed[i] = index;
    }
    write->streams = write->streams ? writer->listed : NULL;
    return RR_OK;
}

int rri_write_begin(struct rri_write *write, rr_writer *writer, const rr_write_opts *opts,
                    bool episodes, bool vector)
{
    RRI_REQUIRE(writer);
    RRI_TAKE_OPTS(opts, rr_write_opts, RR_WRITE_OPTS_INIT);
    if (opts->written)
        *opts->written = 0;
    if (!rri_lock_is_ours(&writer->lock))
        return rri_fail_inherited("writer");
    if (episodes != writer->episodes)
        return rri_fail(RR_INVALID, "table \"%s\" holds %s", writer->table->name,
                        episodes ? "plain rows, not episodes: use add or extend"
                                 : "episodes, not plain rows: use reset and step, or transition");
    RRI_TRY(rri_check_timeout(opts->timeout_ns));
    write->writer = writer;
    write->opts = opts;
    write->streams = vector ? opts->streams : &opts->stream;
    write->stream_count = !vector ? 1 : opts->streams ? opts->stream_count : writer->stream_count;
    write->largest_priority = 0;
    write->wait = (struct rri_wait){.table = writer->table,
                                    .holder = &writer->seat->holder,
                                    .timeout_ns = opts->timeout_ns,
                                    .explain = explain_wait,
                                    .context = write};
    return check_streams(write);
}

int rri_write_check_priorities(struct rri_write *write, size_t rows)
{
    size_t count = write->opts->priority_count;
    if (count == 0)
        return RR_OK;
    if (count != 1 && count != rows)
        return rri_fail(RR_INVALID, "expected one priority, or one for each of %zu rows, got %zu",
                        rows, count);
    return rri_check_priorities(write->writer->table, write->opts->priorities, count,
                                &write->largest_priority);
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

int rri_check_contents(const struct rri_schema *schema, size_t field, const char *data,
                       size_t count)
{
    const struct rri_column *column = &schema->columns[field];
    const char *name = schema->fields[field].name;
    if (column->storage != RRI_VARIABLE)
        return check_finite(&schema->fields[field], data, count * column->bytes);
    for (size_t i = 0; i < count; i++) {
        rr_buf value = rri_load_buf(data + i * sizeof value);
        if (value.size % column->item != 0)
            return rri_fail(RR_INVALID, "field \"%s\": expected a multiple of %zu bytes, got %zu",
                            name, column->item, value.size);
        if (value.size && !value.data)
            return rri_fail(RR_INVALID, "field \"%s\": a value is NULL", name);
        RRI_TRY(check_finite(&schema->fields[field], value.data, value.size));
    }
    return RR_OK;
}

static bool stall_is_over(rr_writer *writer, int64_t stall_timeout)
{
    int64_t now = rri_now();
    /* Kept across calls, so that a writer that only polls gets through too. */
    if (!writer->stalled_since)
        writer->stalled_since = now;
    return now - writer->stalled_since >= stall_timeout;
}

static int open_chunk(struct rri_write *write, struct rri_fill *fill, bool may_fail)
{
    rr_writer *writer = write->writer;
    int64_t stall_timeout = rri_opts_of(writer->table)->stall_timeout_ns;
    bool revoke = stall_timeout == 0;
    enum rri_opened opened;
    while ((opened = rri_fill_open_chunk(fill, &writer->reclaimer, revoke)) == RRI_PINNED) {
        revoke = stall_is_over(writer, stall_timeout);
        if (revoke || rri_pass_dead_blocker(&writer->reclaimer))
            continue;
        int status = rri_nap(&write->wait, RRI_FOR_READER);
        if (status < 0 && may_fail)
            return status;
        revoke = status < 0;
    }
    rri_wait_end(&write->wait);
    writer->stalled_since = 0;
    return opened == RRI_OPENED ? RR_OK : rri_fail_damaged(writer->table);
}

int rri_write_continue(struct rri_write *write, struct rri_stream *stream)
{
    return open_chunk(write, &stream->fill, false);
}

static int await_room(struct rri_write *write, enum rri_reason reason)
{
    return rri_await(&write->wait, &write->writer->table->commons.control->room_bell, reason);
}

/* Waits until no consumer needs a row that this head would evict. */
static int pass_consumers(struct rri_write *write, struct rri_stream *stream, uint64_t head)
{
    while (stream->limit < head) {
        uint32_t slowest;
        stream->limit = rri_consumer_limit(write->writer->table, stream->fill.ring, &slowest);
        write->held_up = stream;
        if (stream->limit < head)
            RRI_TRY(await_room(write, RRI_FOR_CONSUMER));
    }
    return RR_OK;
}

static int open_block(struct rri_write *write, struct rri_stream *stream)
{
    uint64_t tail = rri_tail_after_block(write->writer, stream);
    /* Writers that died between a value and its row can leave every kept block without one. A
     * consumer can do no more than read to the head, and a reset follows, so it loses nothing. */
    uint64_t needed =
        rri_min(tail, rri_less(stream->fill.head, rri_rows_behind(write->writer->table)));
    if (tail > rri_ring_bounds(stream->fill.ring).oldest)
        RRI_TRY(pass_consumers(write, stream, needed + stream->fill.ring->capacity));
    rri_leave_block(write->writer, stream, tail);
    return open_chunk(write, &stream->heap, true);
}

int rri_write_admit(struct rri_write *write, bool inserts, uint64_t *most)
{
    rr_writer *writer = write->writer;
    uint64_t rows = UINT64_MAX;
    if (writer->paced && inserts) {
        while ((rows = rri_insert_allowance(writer->table)) == 0)
            RRI_TRY(await_room(write, RRI_FOR_PACING));
        rows = rri_divide_up(rows, write->stream_count);
    }
    for (size_t i = 0; i < write->stream_count; i++) {
        struct rri_stream *stream = rri_stream_at(write, i);
        if (stream->rows_needed == 0)
            continue;
        RRI_TRY(pass_consumers(write, stream, stream->fill.head + stream->rows_needed));
        if (stream->fill.room == 0)
            RRI_TRY(open_chunk(write, &stream->fill, true));
        /* A block's last byte stays free, so that only rri_leave_block() brings the head to its
         * end. */
        if (stream->encoders && stream->heap.room <= stream->bytes_needed)
            RRI_TRY(open_block(write, stream));
        rows = rri_min(rows, rri_min(stream->fill.room, stream->limit - stream->fill.head));
    }
    rri_wait_end(&write->wait);
    if (write->largest_priority)
        rri_raise_default_priority(writer->table, write->largest_priority);
    if (most)
        *most = rows;
    return RR_OK;
}
