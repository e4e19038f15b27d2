#include "write/blank.h"

#include "os/disk.h"

#define HEAP_AT_ONCE (UINT64_C(1) << 20)

/* A smaller ring may be lapped many times before the kernel writes it once, which spares the disk.
 */
#define LEAST_RING_SENT (UINT64_C(128) << 20)

/* In the file, of a byte in the writer's own mapping. */
static uint64_t offset_of(const rr_writer *writer, const char *at)
{
    return rri_seat_extent(writer->table, writer->index).offset + (uint64_t)(at - writer->rows.at);
}

/* Boxes that were never swapped lie in a row. */
static void blank_boxes(const rr_table *table, const struct rri_fill *fill)
{
    const struct rri_boxes *boxes = &table->boxes;
    bool damaged = false;
    uint64_t place = rri_place_of(boxes, &fill->ring, fill->head, &damaged);
    for (uint64_t end = place + fill->room; place < end;) {
        char *start = rri_box_named(boxes, place, RRI_PEEK(&boxes->words[place]), &damaged);
        uint64_t bytes = boxes->bytes;
        while (++place < end && rri_box_named(boxes, place, RRI_PEEK(&boxes->words[place]),
                                              &damaged) == start + bytes)
            bytes += boxes->bytes;
        rri_disk_blank(table->shared.fd, start, (uint64_t)(start - table->words.at), bytes);
    }
}

void rri_blank_chunk(const rr_writer *writer, const struct rri_fill *fill)
{
    rri_disk_blank(writer->table->shared.fd, fill->next, offset_of(writer, fill->next),
                   fill->room * fill->ring.row_bytes);
    if (writer->duties & RRI_FILL_BOXES)
        blank_boxes(writer->table, fill);
}

void rri_send_chunk(const rr_writer *writer, const struct rri_fill *fill)
{
    const struct rri_ring *ring = &fill->ring;
    if (!fill->next || ring->capacity * ring->row_bytes < LEAST_RING_SENT)
        return;
    uint64_t bytes = rri_chunk_rows(ring) * ring->row_bytes;
    char *start = fill->next - bytes;
    rri_disk_send(writer->table->shared.fd, start, offset_of(writer, start), bytes);
}

void rri_blank_heap(const rr_writer *writer, struct rri_stream *stream, uint64_t bytes)
{
    const struct rri_fill *heap = &stream->heap;
    uint64_t done = rri_sub_sat(stream->blank_until, heap->head);
    if (done >= bytes)
        return;
    uint64_t offset = offset_of(writer, heap->next);
    uint64_t end = rri_min(rri_round_up(offset + bytes, HEAP_AT_ONCE) - offset, heap->room);
    rri_disk_blank(writer->table->shared.fd, heap->next + done, offset + done, end - done);
    stream->blank_until = heap->head + end;
}
