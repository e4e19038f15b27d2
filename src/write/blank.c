#include "write/blank.h"

#include "os/disk.h"

void rri_blank_chunk(const rr_writer *writer, const struct rri_fill *fill)
{
    uint64_t offset = rri_seat_extent(writer->table, writer->index).offset +
                      (uint64_t)(fill->next - writer->rows.at);
    rri_disk_blank(writer->table->shared.fd, fill->next, offset, fill->room * fill->ring.row_bytes);
}

/* Boxes that were never swapped lie in a row. */
void rri_blank_boxes(const rr_writer *writer, const struct rri_fill *fill)
{
    const rr_table *table = writer->table;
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
