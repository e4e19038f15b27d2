#include "write/heap.h"

#include "base/text.h"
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

static size_t largest_compressed(const struct rri_schema *schema)
{
    size_t bytes = 0;
    for (size_t i = 0; i < schema->count; i++) {
        if (schema->columns[i].storage == RRI_COMPRESSED)
            bytes = rri_max(bytes, schema->columns[i].frame);
    }
    return bytes;
}

int rri_heaps_open(rr_writer *writer)
{
    const struct rri_ring *heaps = rri_heap_of(writer->table, &writer->streams->fill.ring);
    writer->retired_blocks =
        calloc((size_t)writer->stream_count * heaps->chunks, sizeof(struct rri_retired));
    if (!writer->retired_blocks ||
        !rri_encoder_scratch_open(&writer->scratch, largest_compressed(writer->schema)))
        return rri_fail_memory();
    for (uint32_t i = 0; i < writer->stream_count; i++) {
        struct rri_stream *stream = &writer->streams[i];
        if (!open_encoders(writer, stream))
            return rri_fail_memory();
        if (!rri_fill_start(&stream->heap, &heaps[i], rri_own_rows(writer, &heaps[i]),
                            writer->retired_blocks + (size_t)i * heaps->chunks, &writer->reclaimer))
            return rri_fail_damaged(writer->table);
    }
    return RR_OK;
}

void rri_heaps_close(rr_writer *writer)
{
    for (uint32_t i = 0; writer->streams && i < writer->stream_count; i++) {
        struct rri_encoder *encoders = writer->streams[i].encoders;
        for (size_t field = 0; encoders && field < writer->schema->count; field++)
            rri_encoder_close(&encoders[field]);
        free(encoders);
    }
    rri_encoder_scratch_close(&writer->scratch);
    free(writer->retired_blocks);
}

int rri_check_fits_block(const rr_writer *writer, uint64_t bytes)
{
    uint64_t block = rri_settings_of(writer->table)->block_bytes;
    if (bytes < block)
        return RR_OK;
    return rri_fail(
        RR_INVALID,
        "the variable-length values of one row or step take %s bytes, and the limit in table "
        "\"%s\" is %s; create it with more `memory`, or a larger `block_bytes`",
        rri_number(bytes).text, writer->table->name, rri_number(block - 1).text);
}

uint64_t rri_tail_after_block(const rr_writer *writer, const struct rri_stream *stream)
{
    const struct rri_fill *heap = &stream->heap;
    uint64_t first_kept = rri_sub_sat(heap->head + heap->room, heap->ring.capacity);
    return rri_first_row_from(writer->table, &stream->fill.ring, first_kept);
}

void rri_leave_block(const rr_writer *writer, struct rri_stream *stream, uint64_t tail)
{
    /* The tail moves before the heap's head does. A successor takes a block for free once the
     * heap's head has passed it, so by then no live row may refer to it. */
    rri_evict_for_memory(writer->table, &stream->fill.ring, tail);
    RRI_CRASH_POINT("block.left");
    if (stream->heap.room)
        rri_fill_publish(&stream->heap, stream->heap.room);
    for (size_t i = 0; i < writer->schema->count; i++)
        stream->encoders[i].key = NULL;
}

char *rri_next_box(const rr_writer *writer, const struct rri_stream *stream)
{
    const struct rri_boxes *boxes = &writer->table->boxes;
    /* Readers report the damage. */
    bool damaged = false;
    uint64_t place = rri_place_of(boxes, &stream->fill.ring, stream->fill.head, &damaged);
    return rri_box_named(boxes, place, RRI_PEEK(&boxes->words[place]), &damaged);
}

/* Points the next row at a value that lies in the heap's open block, and publishes its bytes. */
static void publish_value(struct rri_stream *stream, const struct rri_column *column,
                          const struct rri_encoded *value, size_t raw_bytes)
{
    struct rri_fill *heap = &stream->heap;
    struct rri_span span = {heap->head + (uint64_t)(value->bytes - (uint8_t *)heap->next),
                            (uint32_t)value->length,
                            value->key ? (uint32_t)(value->bytes - value->key) : 0};
    memcpy(stream->fill.next + column->offset, &span, sizeof span);
    rri_tally(&heap->ring.words->raw_bytes, raw_bytes);
    rri_fill_publish(heap, span.position + span.length - heap->head);
}

void rri_store_encoded(const rr_writer *writer, struct rri_stream *stream, size_t field,
                       const struct rri_encoded *value)
{
    const struct rri_column *column = &writer->schema->columns[field];
    struct rri_encoder *encoder = &stream->encoders[field];
    uint8_t *to = (uint8_t *)stream->heap.next;
    if (value->key && !(encoder->key && memcmp(encoder->key, value->key, column->frame) == 0)) {
        /* A long patch and its key need more room than the row has, so that value goes in raw. */
        if (column->frame + value->length > rri_encoding_room(column->frame)) {
            (void)rri_decode(writer->scratch.patcher, value, to, column->frame);
            publish_value(stream, column, &(struct rri_encoded){to, column->frame, NULL},
                          column->frame);
            return;
        }
        encoder->key = memcpy(to, value->key, column->frame);
        to += column->frame;
    }
    struct rri_encoded stored = {memcpy(to, value->bytes, value->length), value->length,
                                 value->key ? encoder->key : NULL};
    publish_value(stream, column, &stored, value->length || value->key ? column->frame : 0);
}

void rri_store_in_heap(const rr_writer *writer, struct rri_stream *stream, size_t field,
                       const char *frame)
{
    const struct rri_column *column = &writer->schema->columns[field];
    uint8_t *to = (uint8_t *)stream->heap.next;
    struct rri_encoded value = {.bytes = to};
    size_t raw = 0;
    if (frame && column->storage == RRI_COMPRESSED) {
        value = rri_encode(&stream->encoders[field], &writer->scratch, (const uint8_t *)frame, to);
        raw = column->frame;
    } else if (frame) {
        rr_buf given = rri_load_buf(frame);
        raw = value.length = given.size;
        if (raw)
            memcpy(to, given.data, raw);
    }
    publish_value(stream, column, &value, raw);
}

bool rri_row_holds(const rr_writer *writer, const struct rri_stream *stream, uint64_t seq,
                   size_t field, const char *frame)
{
    const struct rri_column *column = &writer->schema->columns[field];
    bool damaged = false;
    const char *row = rri_ring_row(&stream->fill.ring, seq, &damaged);
    if (column->storage == RRI_IN_ROW)
        return memcmp(row + column->offset, frame, column->frame) == 0;
    struct rri_encoded value;
    if (!rri_locate(&stream->heap.ring, row, column, &value))
        return false;
    if (column->storage == RRI_VARIABLE) {
        rr_buf given = rri_load_buf(frame);
        return given.size == value.length &&
               (!given.size || memcmp(given.data, value.bytes, given.size) == 0);
    }
    const struct rri_encoder_scratch *scratch = &writer->scratch;
    return rri_decode(scratch->patcher, &value, scratch->value, column->frame) &&
           memcmp(scratch->value, frame, column->frame) == 0;
}
