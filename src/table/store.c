#include "table/store.h"

#include "os/text.h"
#include "table/heap.h"

#include <stdlib.h>

static bool open_encoders(rr_writer *writer, struct rri_stream *stream)
{
    const struct rri_schema *schema = writer->schema;
    stream->encoders = calloc(schema->count, sizeof *stream->encoders);
    bool opened = stream->encoders;
    for (size_t i = 0; opened && i < schema->count; i++) {
        if (schema->columns[i].storage == RRI_COMPRESSED)
            opened = rri_encoder_open(&stream->encoders[i], schema->columns[i].frame);
    }
    return opened;
}

int rri_store_open(rr_writer *writer)
{
    const struct rri_ring *rings = rri_seat_rings(writer->table, writer->index);
    const struct rri_ring *heaps = rri_heap_of(writer->table, rings);
    writer->retired_blocks =
        calloc((size_t)writer->stream_count * heaps->chunks, sizeof(struct rri_retired));
    if (!writer->retired_blocks ||
        !rri_workshop_open(&writer->workshop, writer->schema->largest_compressed))
        return rri_fail_memory();
    for (uint32_t i = 0; i < writer->stream_count; i++) {
        struct rri_stream *stream = &writer->streams[i];
        if (!open_encoders(writer, stream))
            return rri_fail_memory();
        if (!rri_fill_start(&stream->heap, &heaps[i],
                            writer->rows.at + (heaps[i].rows - rings->rows),
                            writer->retired_blocks + (size_t)i * heaps->chunks, &writer->reclaimer))
            return rri_fail_damaged(writer->table);
    }
    return RR_OK;
}

void rri_store_close(rr_writer *writer)
{
    for (uint32_t i = 0; writer->streams && i < writer->stream_count; i++) {
        struct rri_encoder *encoders = writer->streams[i].encoders;
        for (size_t field = 0; encoders && field < writer->schema->count; field++)
            rri_encoder_close(&encoders[field]);
        free(encoders);
    }
    rri_workshop_close(&writer->workshop);
    free(writer->retired_blocks);
}

int rri_check_fits_block(const rr_writer *writer, uint64_t bytes)
{
    uint64_t block = rri_opts_of(writer->table)->block_bytes;
    if (bytes < block)
        return RR_OK;
    return rri_fail(
        RR_INVALID,
        "the variable-length values of one row or step take %s bytes, and the limit in table "
        "\"%s\" is %s; create it with more `memory`, or a larger `block_bytes`",
        rri_number(bytes).text, writer->table->name, rri_number(block - 1).text);
}

/* Through the writer's own mapping, which has the pages already. */
static const char *own_row(const struct rri_fill *fill, uint64_t seq)
{
    bool damaged = false;
    return fill->rows + rri_row_offset(fill->ring, rri_ring_chunk(fill->ring, seq, &damaged), seq);
}

uint64_t rri_tail_after_block(const rr_writer *writer, const struct rri_stream *stream)
{
    const struct rri_fill *heap = &stream->heap;
    uint64_t kept = rri_less(heap->head + heap->room, heap->ring->capacity);
    uint64_t low = rri_ring_bounds(stream->fill.ring).oldest;
    for (uint64_t high = stream->fill.head; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (rri_span_in(own_row(&stream->fill, middle), writer->schema->first_in_heap).position <
            kept)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void rri_leave_block(const rr_writer *writer, struct rri_stream *stream, uint64_t tail)
{
    const struct rri_ring *ring = stream->fill.ring;
    if (tail > rri_ring_bounds(ring).oldest) {
        /* The stamp that retires the block publishes this (E3), and so does the heap's head to a
         * successor. */
        RRI_POKE(&ring->shared->tail, tail);
        RRI_POKE(RRI_EVICTED_TO(stream->heap.ring), tail);
    }
    RRI_CRASH_POINT("block.left");
    if (stream->heap.room)
        rri_fill_publish(&stream->heap, stream->heap.room);
    for (size_t i = 0; i < writer->schema->count; i++)
        stream->encoders[i].key = NULL;
}

void rri_store_in_heap(const rr_writer *writer, struct rri_stream *stream, size_t field,
                       const char *frame)
{
    const struct rri_column *column = &writer->schema->columns[field];
    struct rri_fill *heap = &stream->heap;
    uint8_t *to = (uint8_t *)heap->next;
    struct rri_encoded value = {.bytes = to};
    size_t raw = 0;
    if (frame && column->storage == RRI_COMPRESSED) {
        value = rri_encode(&stream->encoders[field], &writer->workshop, (const uint8_t *)frame, to);
        raw = column->frame;
    } else if (frame) {
        rr_buf given = rri_load_buf(frame);
        raw = value.length = given.size;
        if (raw)
            memcpy(to, given.data, raw);
    }
    struct rri_span span = {heap->head + (uint64_t)(value.bytes - to), (uint32_t)value.length,
                            value.key ? (uint32_t)(value.bytes - value.key) : 0};
    memcpy(stream->fill.next + column->offset, &span, sizeof span);
    rri_tally(RRI_RAW_BYTES(heap->ring), raw);
    rri_fill_publish(heap, span.position + span.length - heap->head);
}

bool rri_row_holds(const rr_writer *writer, const struct rri_stream *stream, uint64_t seq,
                   size_t field, const char *frame)
{
    const struct rri_column *column = &writer->schema->columns[field];
    const char *row = own_row(&stream->fill, seq);
    if (column->storage == RRI_IN_ROW)
        return memcmp(row + column->offset, frame, column->frame) == 0;
    struct rri_ring heap = *stream->heap.ring;
    heap.rows = stream->heap.rows;
    struct rri_encoded value;
    if (!rri_locate(&heap, row, column, &value))
        return false;
    if (column->storage == RRI_VARIABLE) {
        rr_buf given = rri_load_buf(frame);
        return given.size == value.length &&
               (!given.size || memcmp(given.data, value.bytes, given.size) == 0);
    }
    const struct rri_workshop *workshop = &writer->workshop;
    return rri_decode(workshop->patcher, &value, workshop->scratch, column->frame) &&
           memcmp(workshop->scratch, frame, column->frame) == 0;
}
