/* Writing. Include <replayring.h>, which has the rules that all calls share. */
#ifndef REPLAYRING_WRITE_H
#define REPLAYRING_WRITE_H

#include "table.h"

RR_BEGIN

typedef struct rr_writer rr_writer;

/* What a vector environment does when one of its episodes ends, in Gymnasium's words.
 * rr_vector_step() says what each mode means. */
typedef enum rr_autoreset {
    RR_AUTORESET_UNSET, /* rr_vector_step() is refused */
    RR_AUTORESET_NEXT_STEP,
    RR_AUTORESET_SAME_STEP,
    RR_AUTORESET_DISABLED,
} rr_autoreset;

#define RR_ANY_SEAT (-1)

typedef struct rr_writer_opts {
    size_t size;
    int64_t timeout_ns; /* how long to wait for a seat; then RR_BUSY */
    /* The seat to take. RR_ANY_SEAT takes a dead writer's seat if there is one, and otherwise the
     * emptiest free seat. Among equals it prefers the caller's NUMA node. */
    int32_t index;
    rr_autoreset autoreset;
    bool paced; /* if false, it never waits for samplers, but its rows count */
    /* Takes the page faults of the seat's rings now, so that the first lap is as quick as later
     * ones. */
    bool prefault;
    uint8_t reserved[6]; /* zero */
} rr_writer_opts;

/* clang-format off */
#define RR_WRITER_OPTS_INIT \
    {sizeof(rr_writer_opts), 5 * RR_SECOND, RR_ANY_SEAT, RR_AUTORESET_UNSET, true, false, {0}}
/* clang-format on */
RR_API void rr_writer_opts_init(rr_writer_opts *opts, size_t size);

/* Takes a seat. The rows in the seat's rings stay. Episodes that its last holder left open are cut,
 * as <replayring/episodes.h> explains. */
RR_API int rr_writer_open(rr_table *table, const rr_writer_opts *opts, rr_writer **writer);

/* Frees the seat, and cuts the writer's open episodes. */
RR_API void rr_writer_close(rr_writer *writer);

/* Returns the seat that the writer took. */
RR_API uint32_t rr_writer_index(const rr_writer *writer);

typedef struct rr_write_opts {
    size_t size;
    /* Only pacing, named consumers and a stall timeout make a writer wait. A call that times out
     * may already have evicted old rows, to make room in `memory`. */
    int64_t timeout_ns;
    uint32_t stream;       /* for the calls on one stream */
    uint32_t stream_count; /* for the vector calls: the length of `streams` */
    /* For the vector calls: the stream that each entry of the leading axis goes to. No stream may
     * appear twice. NULL means all of the seat's streams, in order. If these are given, they must
     * include the `stream` of a call on one stream, or that call is refused. */
    const uint32_t *streams;
    /* Give one priority for all the rows, or one for each. With none, rows get the largest priority
     * that any row of the table has had, and at least 1. A reset stores no step, so it has no use
     * for its priority. */
    const double *priorities;
    size_t priority_count;
    int64_t *ids; /* if not NULL, gets one id per row */
    /* If not NULL, this gets the number of rows that each stream took, also after an error. */
    size_t *written;
} rr_write_opts;

/* clang-format off */
#define RR_WRITE_OPTS_INIT {sizeof(rr_write_opts), RR_FOREVER, 0, 0, NULL, NULL, 0, NULL, NULL}
/* clang-format on */
RR_API void rr_write_opts_init(rr_write_opts *opts, size_t size);

/* Adds one row. Once this returns, the row outlives the process. */
RR_API int rr_add(rr_writer *writer, const rr_buf *values, size_t field_count,
                  const rr_write_opts *opts);

/* Adds `rows` consecutive rows, which may be more than the capacity. Each buffer is [rows, ...].
 * All the rows are checked before any is written.
 *
 * If a wait fails part of the way, the call gives an error but the rows so far stay. Pass `written`
 * to learn how many, and go on from there. */
RR_API int rr_extend(rr_writer *writer, const rr_buf *values, size_t field_count, size_t rows,
                     const rr_write_opts *opts);

/* Does rr_extend() for several streams. Buffers, priorities and ids are [streams, rows, ...]. */
RR_API int rr_vector_extend(rr_writer *writer, const rr_buf *values, size_t field_count,
                            size_t rows, const rr_write_opts *opts);

/* rr_reserve() points `values` at the next row of a stream, for the caller to fill in place, and
 * rr_commit() adds that row to the table. Any other write on that stream abandons the row, and so
 * does closing the writer.
 *
 * The reserved row holds old bytes, so a field that you leave out would read as part of an old row.
 * Fill every field.
 *
 * A value is aligned only for its dtype, so a `uint8` array may start at any address. To assign a
 * struct to one, create the field with the struct's alignment as its `align`.
 *
 * Either call may be given the row's priority. If both are, the commit's counts. */
RR_API int rr_reserve(rr_writer *writer, rr_buf *values, size_t field_count,
                      const rr_write_opts *opts);
RR_API int rr_commit(rr_writer *writer, const rr_write_opts *opts);

/* Evicts all the rows of the writer's seat, and cuts its open episodes, while readers go on. Ids
 * are not used again. It gives RR_BUSY, and evicts nothing, while a named consumer has not
 * acknowledged all of those rows. */
RR_API int rr_clear(rr_writer *writer);

RR_END

#endif
