/* A writer: the holder of a seat. What its calls on rows and on episodes share. */
#ifndef RR_TABLE_WRITER_H
#define RR_TABLE_WRITER_H

#include "codec/codec.h"
#include "ring/bell.h"
#include "ring/fill.h"
#include "table/options.h"
#include "table/priority.h"
#include "table/row.h"
#include "table/wait.h"

enum rri_phase {
    RRI_NO_EPISODE,
    RRI_IN_EPISODE,
    RRI_EPISODE_ENDED,
};

struct rri_stream {
    struct rri_fill fill;
    uint64_t limit;       /* consumers let the head go at least this far */
    uint64_t reserved_at; /* the head when rr_reserve() was called, plus 1 */
    uint64_t named_in;    /* the last call that listed this stream */
    uint32_t rows_needed; /* by the call in progress */
    uint8_t next_flags;   /* of a plain row */

    uint8_t move; /* what the call in progress does to the episode */
    enum rri_phase phase;
    uint32_t step;
    uint64_t steps;

    struct rri_fill heap;
    uint64_t bytes_needed;        /* there, by the call in progress */
    struct rri_encoder *encoders; /* by field; NULL if there is no heap */
};

struct rr_writer {
    rr_table *table;
    const struct rri_schema *schema;
    struct rri_stream *streams;
    uint32_t *listed; /* by the call in progress: a copy, which nobody can change during a wait */
    uint32_t stream_count;
    uint32_t index;
    bool episodes;
    bool prioritized;
    bool paced;
    rr_autoreset autoreset;
    uint64_t calls;
    int64_t stalled_since;
    struct rri_seat *seat; /* NULL until it is taken */
    struct rri_lock lock;
    struct rri_reclaimer reclaimer;
    struct rri_mapping rows;
    struct rri_retired *retired;
    struct rri_retired *retired_blocks;
    struct rri_workshop workshop;
};

/* One call that writes, and the streams that it is for. */
struct rri_write {
    rr_writer *writer;
    const rr_write_opts *opts;
    const uint32_t *streams; /* NULL: all, in order */
    size_t stream_count;
    uint32_t largest_priority;
    const struct rri_stream *held_up; /* by a consumer */
    struct rri_wait wait;
};

RRI_INLINE struct rri_stream *rri_stream_at(const struct rri_write *write, size_t position)
{
    return &write->writer->streams[write->streams ? write->streams[position] : position];
}

/* Checks the writer, the options and the streams. `episodes` is what the call is for. */
int rri_write_begin(struct rri_write *write, rr_writer *writer, const rr_write_opts *opts,
                    bool episodes, bool vector);

/* Checks the priorities of a call that writes this many rows in all. */
int rri_write_check_priorities(struct rri_write *write, size_t rows);

/* Checks that the first `wanted` fields each have a buffer of `count` values. */
RRI_INLINE int rri_check_values(const struct rri_schema *schema, size_t wanted,
                                const rr_buf *values, size_t given, size_t count)
{
    bool right = values && given == wanted;
    for (size_t i = 0; right && i < wanted; i++) {
        size_t bytes;
        right = !__builtin_mul_overflow(schema->columns[i].bytes, count, &bytes) &&
                values[i].size == bytes && (values[i].data || !count);
    }
    return right ? RR_OK : rri_explain_buffers(schema->fields, wanted, values, given, count, false);
}

/* Checks `count` of a field's values at `data`: their lengths if those vary, and that they are
 * finite if the field asks for that. */
int rri_check_contents(const struct rri_schema *schema, size_t field, const char *data,
                       size_t count);

/* Waits until pacing and consumers let each stream take its `rows_needed`, and until each that
 * needs any has a chunk open, and room for its `bytes_needed`. `inserts` is whether the rows count
 * for pacing. Sets `most`, if not NULL, to how many rows every stream can then take at once. */
int rri_write_admit(struct rri_write *write, bool inserts, uint64_t *most);

/* Opens a stream's next chunk in the middle of a call, when it is too late to time out. */
int rri_write_continue(struct rri_write *write, struct rri_stream *stream);

/* The bits of the priority of the call's row at this position. */
RRI_INLINE uint32_t rri_priority_at(const struct rri_write *write, size_t position)
{
    const rr_write_opts *opts = write->opts;
    if (opts->priority_count == 0)
        return rri_default_priority(write->writer->table);
    return rri_priority_bits(opts->priorities[opts->priority_count == 1 ? 0 : position]);
}

/* For a row of the open chunk. Publishing the row publishes this (E1). */
RRI_INLINE void rri_set_priority(const rr_writer *writer, const struct rri_ring *ring, uint64_t seq,
                                 uint32_t bits)
{
    RRI_POKE(&writer->table->priorities[rri_leaf(ring, seq)], rri_priority_word(ring, seq, bits));
}

RRI_INLINE void rri_announce_rows(const rr_writer *writer)
{
    rri_bell_ring(&writer->table->commons.control->rows_bell);
}

#endif
