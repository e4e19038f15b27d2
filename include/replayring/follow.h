/* Following. Include <replayring.h>, which has the rules that all calls share. */
#ifndef REPLAYRING_FOLLOW_H
#define REPLAYRING_FOLLOW_H

#include "table.h"

RR_BEGIN

typedef struct rr_follower rr_follower;
typedef struct rr_lease rr_lease;

typedef enum rr_start {
    RR_START_OLDEST,
    RR_START_NEWEST, /* with the first row added after the follower opened */
} rr_start;

typedef struct rr_follower_opts {
    size_t size;
    /* One of the table's named consumers, which resumes after what it last acknowledged and
     * which writers wait for. NULL: a follower that never holds a writer back. */
    const char *consumer;
    int64_t timeout_ns;        /* how long to wait for the name's holder to go; then RR_BUSY */
    const char *const *fields; /* as for a sampler */
    size_t field_count;
    const uint32_t *writers; /* as for a sampler; a named consumer reads them all */
    size_t writer_count;
    rr_start start;
    uint32_t reserved; /* zero */
} rr_follower_opts;

/* clang-format off */
#define RR_FOLLOWER_OPTS_INIT \
    {sizeof(rr_follower_opts), NULL, RR_SECOND, NULL, 0, NULL, 0, RR_START_OLDEST, 0}
/* clang-format on */
RR_API void rr_follower_opts_init(rr_follower_opts *opts, size_t size);

RR_API int rr_follower_open(rr_table *table, const rr_follower_opts *opts, rr_follower **follower);

/* Acknowledges nothing: a consumer's last read comes again, unless rr_ack() came first. */
RR_API void rr_follower_close(rr_follower *follower);

/* Rows, or on a table of episodes, transitions. A step that is read before its episode is cut is
 * not "truncated". */
RR_API const rr_field *rr_follower_outputs(const rr_follower *follower, size_t *output_count);

/* Acknowledges the last read, then reads up to `max_rows`: each ring in order, rings fairly.
 * The buffers, and `ids` if not NULL, have room for `max_rows`. On a timeout `count` is 0, and
 * the result RR_OK. */
RR_API int rr_read(rr_follower *follower, size_t max_rows, const rr_buf *out, size_t output_count,
                   int64_t timeout_ns, int64_t *ids, size_t *count);

/* Tells writers that a named consumer is done with all that it has read. */
RR_API int rr_ack(rr_follower *follower);

/* How many rows (for episodes, steps) were evicted before it read them, up to its last read. */
RR_API uint64_t rr_follower_lost(const rr_follower *follower);

/* At most how many rows a read would find now. */
RR_API uint64_t rr_follower_lag(const rr_follower *follower);

/* Frees writers from a named consumer, for good. RR_BUSY if a process holds the name, and still
 * does after half a second. */
RR_API int rr_drop_consumer(rr_table *table, const char *consumer);

/* rr_read() with no copy: leases the next rows of one chunk of one ring of plain rows. They stay
 * as they are until the release, whatever is closed or written meanwhile.
 * On a timeout `lease` is NULL, and the result RR_OK. RR_BUSY: every lease is held. */
RR_API int rr_lease_rows(rr_follower *follower, size_t max_rows, int64_t timeout_ns,
                         rr_lease **lease);
RR_API void rr_lease_release(rr_lease *lease);
RR_API size_t rr_lease_count(const rr_lease *lease);
RR_API int64_t rr_lease_id(const rr_lease *lease, size_t row);

/* The first row's value of one of the follower's outputs, read-only, and the bytes from each row
 * to the next. NULL if there is no such output. */
RR_API const void *rr_lease_data(const rr_lease *lease, size_t output, size_t *stride);

typedef struct rr_latest_opts {
    size_t size;
    int64_t timeout_ns;
    int64_t after; /* an id of the same ring: only a newer row will do. -1: any */
    uint32_t writer;
    uint32_t stream;
} rr_latest_opts;

/* clang-format off */
#define RR_LATEST_OPTS_INIT {sizeof(rr_latest_opts), 0, -1, 0, 0}
/* clang-format on */
RR_API void rr_latest_opts_init(rr_latest_opts *opts, size_t size);

/* What rr_latest() returns: a row, or on a table of episodes, a transition. */
RR_API int rr_latest_outputs(rr_table *table, const rr_field **outputs, size_t *output_count);

/* Copies a ring's newest row, under a lease if the table has one free. On a timeout `id` is -1,
 * and the result RR_OK. RR_BUSY: the writer overtook every try, which leases would prevent. */
RR_API int rr_latest(rr_table *table, const rr_buf *out, size_t output_count,
                     const rr_latest_opts *opts, int64_t *id);

RR_END

#endif
