/* Publishing rows whose values are stored. Every call that writes ends here. */
#ifndef RR_WRITE_PUBLISH_H
#define RR_WRITE_PUBLISH_H

#include "flow/priority.h"
#include "format/row.h"
#include "write/writer.h"

/* The position of a row that a reset writes. It has no priority, and the caller gets no id. */
#define RRI_RESET_ROW SIZE_MAX

/* The bits of the priority that the call's row at this position is about to get. */
RRI_INLINE uint32_t rri_priority_at(const rr_table *table, const rr_write_opts *opts,
                                    size_t position)
{
    if (position == RRI_RESET_ROW)
        return RRI_NO_PRIORITY;
    if (opts->priority_count == 0)
        return rri_default_priority(table);
    uint32_t bits = rri_priority_bits(opts->priorities[opts->priority_count == 1 ? 0 : position]);
    rri_raise_default_priority(table, bits);
    return bits;
}

/* Gives the `rows` at a stream's `next` their headers, priorities and ids, and publishes them. The
 * first is the call's row at `position`. Rows of episodes go one at a time.
 * `duties` are the writer's. A caller that knows some of them spares the tests for those. */
RRI_INLINE void rri_publish(rr_writer *writer, unsigned duties, const rr_write_opts *opts,
                            struct rri_stream *stream, size_t position, size_t rows)
{
    const rr_table *table = writer->table;
    struct rri_fill *fill = &stream->fill;
    const struct rri_ring *ring = &fill->ring;
    struct rri_row_header header = {
        .flags = stream->next_flags, .step = stream->step, .steps = (uint32_t)stream->steps};
    stream->next_flags = 0;
    char *row = fill->next;
    memcpy(row, &header, duties & RRI_KEEP_EPISODES ? sizeof header : sizeof header.flags);
    const size_t row_bytes = ring->row_bytes;
#pragma GCC unroll 4
    for (size_t i = 1; i < rows; i++)
        row[i * row_bytes] = 0;
    /* The store of the head publishes these words too (E1). */
    for (size_t i = 0; duties & RRI_SET_PRIORITIES && i < rows; i++)
        RRI_POKE(
            &table->priorities[rri_leaf(ring, fill->head + i)],
            rri_priority_word(ring, fill->head + i, rri_priority_at(table, opts, position + i)));
    if (opts->ids && position != RRI_RESET_ROW) {
        int64_t *ids = opts->ids + position;
        uint64_t id = (uint64_t)rri_id(table, ring->index, fill->head);
        for (uint64_t i = 0, stride = UINT64_C(1) << table->ring_bits; i < rows; i++, id += stride)
            ids[i] = (int64_t)id;
    }
    rri_fill_publish(fill, rows);
    if (duties & RRI_KEEP_EPISODES)
        RRI_POKE(&ring->words->steps, stream->steps);
    if (duties & RRI_KEEP_DIGEST) {
        writer->uncounted.inserts += position == RRI_RESET_ROW ? 0 : rows;
        writer->uncounted.bands |= 1U << rri_band_of(table, ring->index);
    }
}

/* Tells readers of the rows, and wakes those that wait. Once for each call is enough. */
RRI_INLINE void rri_announce_rows(rr_writer *writer, unsigned duties)
{
    if (duties & RRI_KEEP_DIGEST)
        rri_digest_count(writer->table, &writer->uncounted);
    rri_ring_for_rows(&writer->ringer);
}

#endif
