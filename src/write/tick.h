/* A tick: one call on episodes, which moves some streams on together. */
#ifndef RR_WRITE_TICK_H
#define RR_WRITE_TICK_H

#include "write/heap.h"

/* What a tick may do to one stream, in the order in which it is written. */
enum rri_move {
    RRI_RESET_BEFORE = 1, /* to the tick's `start` */
    RRI_STEP = 2,
    RRI_RESET_AFTER = 4, /* to the observation in its `values` */
};

/* The call's arguments, each with one entry per stream. */
struct rri_tick {
    const rr_buf *start;
    const rr_buf *values;
    const rr_buf *final_obs; /* what a step that is followed by RRI_RESET_AFTER leads to */
    const bool *terminated;
    const bool *truncated;
};

RRI_INLINE const char *rri_value_at(const rr_writer *writer, const rr_buf *values, size_t field,
                                    size_t position)
{
    return (const char *)values[field].data + position * writer->schema->columns[field].bytes;
}

RRI_INLINE uint32_t rri_frames_of(const rr_writer *writer, size_t field)
{
    return (uint32_t)rri_max(writer->schema->fields[field].stacked, 1);
}

/* Whether the stream's live rows just before `end` hold these frames of a field. */
RRI_INLINE bool rri_rows_hold(const rr_writer *writer, const struct rri_stream *stream,
                              uint64_t end, size_t field, const char *frames, uint32_t count)
{
    bool same = true;
    for (uint32_t i = 0; i < count && same; i++)
        same = rri_row_holds(writer, stream, end - count + i, field,
                             frames + i * writer->schema->columns[field].frame);
    return same;
}

/* Whether this was the stream's observation when its head was `end`. */
RRI_INLINE bool rri_stood_at(const rr_writer *writer, const struct rri_stream *stream, uint64_t end,
                             const rr_buf *obs, size_t position)
{
    bool same = true;
    for (size_t i = 0; same && i < writer->schema->obs_count; i++)
        same = rri_rows_hold(writer, stream, end, i, rri_value_at(writer, obs, i, position),
                             rri_frames_of(writer, i));
    return same;
}

#endif
