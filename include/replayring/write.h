/* Writing. Include <replayring.h>, which has the rules that all calls share. */
#ifndef REPLAYRING_WRITE_H
#define REPLAYRING_WRITE_H

#include "table.h"

RR_BEGIN

typedef struct rr_writer rr_writer;

/* What a vector environment does when one of its episodes ends, in Gymnasium's words. */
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
    int32_t index;      /* RR_ANY_SEAT: a dead writer's, else the emptiest, else the nearest */
    rr_autoreset autoreset;
    bool paced;          /* false: never waits for samplers, but its rows count */
    uint8_t reserved[7]; /* zero */
} rr_writer_opts;

/* clang-format off */
#define RR_WRITER_OPTS_INIT \
    {sizeof(rr_writer_opts), 5 * RR_SECOND, RR_ANY_SEAT, RR_AUTORESET_UNSET, true, {0}}
/* clang-format on */
RR_API void rr_writer_opts_init(rr_writer_opts *opts, size_t size);

/* Takes a seat. Its rows stay; episodes that its last holder left open are cut. */
RR_API int rr_writer_open(rr_table *table, const rr_writer_opts *opts, rr_writer **writer);
RR_API void rr_writer_close(rr_writer *writer);
RR_API uint32_t rr_writer_index(const rr_writer *writer);

typedef struct rr_write_opts {
    size_t size;
    /* Only pacing, named consumers and a stall timeout make a writer wait. A call that times out
     * may have evicted rows already, to make room in `memory`. */
    int64_t timeout_ns;
    uint32_t stream;         /* for the calls on one stream */
    uint32_t stream_count;   /* for the vector calls: the length of `streams` */
    const uint32_t *streams; /* distinct streams, one per entry of the leading axis; NULL: all */
    /* None (the largest of 1 and all ever given), one for all, or one per row. */
    const double *priorities;
    size_t priority_count;
    int64_t *ids;    /* if not NULL, gets one id per row */
    size_t *written; /* if not NULL, gets the rows that each stream took, also after an error */
} rr_write_opts;

/* clang-format off */
#define RR_WRITE_OPTS_INIT {sizeof(rr_write_opts), RR_FOREVER, 0, 0, NULL, NULL, 0, NULL, NULL}
/* clang-format on */
RR_API void rr_write_opts_init(rr_write_opts *opts, size_t size);

/* Adds one row. Once this returns, the row outlives the process. */
RR_API int rr_add(rr_writer *writer, const rr_buf *values, size_t field_count,
                  const rr_write_opts *opts);

/* Adds `rows` consecutive rows, which may exceed the capacity; each buffer is [rows, ...].
 * All are checked first. If a wait fails, the first `written` rows stay. */
RR_API int rr_extend(rr_writer *writer, const rr_buf *values, size_t field_count, size_t rows,
                     const rr_write_opts *opts);

/* rr_extend() for several streams: buffers, priorities and ids are [streams, rows, ...]. */
RR_API int rr_vector_extend(rr_writer *writer, const rr_buf *values, size_t field_count,
                            size_t rows, const rr_write_opts *opts);

/* Points `values` at the next row of a stream, for the caller to fill; it holds old bytes.
 * rr_commit() publishes it. Any other write on that stream, or closing, abandons it. */
RR_API int rr_reserve(rr_writer *writer, rr_buf *values, size_t field_count,
                      const rr_write_opts *opts);
RR_API int rr_commit(rr_writer *writer, const rr_write_opts *opts);

RR_END

#endif
