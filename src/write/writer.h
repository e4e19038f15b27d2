/* A writer: the owner of a seat.
 *
 * A row goes down this folder one way. A call in rows.c or episodes.c checks its arguments
 * (call.h), waits until there is room (admit.h), stores the values (heap.h), and publishes
 * (publish.h). */
#ifndef RR_WRITE_WRITER_H
#define RR_WRITE_WRITER_H

#include "codec/codec.h"
#include "copy/copy.h"
#include "ring/bell.h"
#include "ring/fill.h"
#include "table/digest.h"

/* What a writer must do for a row, beyond copying it into the ring.
 *
 * The code of a feature runs only if its duty is set, and rr_add() takes its short path only if no
 * duty is. So a new feature gets a duty here, and the short path cannot skip it by oversight. */
enum rri_duty {
    RRI_KEEP_EPISODES = 1,
    RRI_HEED_PACING = 2,
    RRI_SET_PRIORITIES = 4,
    RRI_CHECK_VALUES = 8, /* that they are finite, of a whole number of items, text, or discounts */
    RRI_FILL_HEAP = 16,
    RRI_KEEP_DIGEST = 32,
    RRI_FILL_BOXES = 64,
};

enum rri_phase {
    RRI_NO_EPISODE,
    RRI_IN_EPISODE,
    RRI_EPISODE_ENDED,
};

/* What a writer knows of one of its rings, from one call to the next. */
struct rri_stream {
    uint64_t limit;     /* the head may go at least this far: see pass_limit() */
    uint8_t next_flags; /* for the header of the next row */
    struct rri_fill fill;
    uint64_t reserved_at;     /* the head when rr_reserve() was called, plus 1 */
    double reserved_priority; /* what that call was given, or -1 */

    enum rri_phase phase;
    uint32_t step;  /* of the open episode */
    uint64_t steps; /* of the ring */

    struct rri_encoder *encoders; /* by field; NULL if there is no heap */
    struct rri_fill heap;
    uint64_t blank_until; /* on a disk, a position in the heap: see blank.h */
};

/* What one call does to one stream. */
struct rri_target {
    struct rri_stream *stream;
    uint64_t heap_bytes; /* the room that it needs */
    uint32_t rows;
    unsigned moves; /* see tick.h */
};

/* Which seats with a source a writer may take. An ordinary writer's is zeroed. */
struct rri_seat_claim {
    uint64_t source; /* that it writes for. It then leaves episodes open, as it finds them */
    bool takes_any;
};

struct rr_writer {
    rr_table *table;
    const struct rri_schema *schema;
    struct rri_stream *streams;
    uint32_t stream_count;
    unsigned duties;
    struct rri_ringer ringer;
    uint32_t index;
    struct rri_seat_claim claim;
    rr_autoreset autoreset;
    bool omits_reset_ticks;    /* its caller has been seen to: see autoreset.c */
    _Atomic unsigned warnings; /* the kinds that it has given */
    struct rri_lock lock;
    struct rri_seat *seat; /* NULL until it is taken */
    struct rri_reclaimer reclaimer;
    struct rri_uncounted uncounted;
    struct rri_insert_counter inserts; /* for pacing */
    int64_t stalled_since;             /* when it first met the pin that is in its way; else 0 */
    struct rri_mapping rows;
    struct rri_copier *copiers; /* by field */
    struct rri_retired *retired;
    struct rri_retired *retired_blocks;
    struct rri_encoder_scratch scratch;

    /* Room for the call in progress, which must not allocate: an entry for each stream. */
    struct rri_target *targets;
    uint64_t *last_listed; /* by which call, as `calls` numbers them */
    uint64_t calls;
    rr_buf *slices; /* for rr_add_episode(): two for each field */
};

/* As rr_writer_open(), for options of this library's size. */
int rri_writer_open(rr_table *table, const rr_writer_opts *opts, struct rri_seat_claim claim,
                    rr_writer **writer);

/* Ends a stream's episode, if one is open, and counts that. */
void rri_cut_stream(const rr_writer *writer, struct rri_stream *stream);

/* Tells readers of the cuts, and of rows that a killed writer did not announce. */
void rri_announce_cuts(rr_writer *writer);

/* Where a ring or a heap of the writer's seat lies in the writer's own mapping. */
RRI_INLINE const char *rri_own_rows(const rr_writer *writer, const struct rri_ring *ring)
{
    return writer->rows.at + (ring->rows - rri_seat_rings(writer->table, writer->index)->rows);
}

#endif
