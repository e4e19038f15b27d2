/* Following. Include <replayring.h>, which has the rules that all calls share. */
#ifndef REPLAYRING_FOLLOW_H
#define REPLAYRING_FOLLOW_H

#include "table.h"

RR_BEGIN

typedef struct rr_follower rr_follower;
typedef struct rr_lease rr_lease;

typedef enum rr_start {
    RR_START_OLDEST,
    RR_START_NEWEST, /* start with the first row that is added after the follower opens */
} rr_start;

typedef struct rr_follower_opts {
    size_t size;
    /* The name of one of the table's consumers. Writers wait for such a follower, and it resumes
     * after what that name last acknowledged. With NULL, the follower never holds a writer back,
     * and loses rows if it falls a whole ring behind. */
    const char *consumer;
    int64_t timeout_ns;        /* how long to wait for the name's holder to go; then RR_BUSY */
    const char *const *fields; /* as for a sampler */
    size_t field_count;
    const uint32_t *writers; /* as for a sampler; a named consumer reads them all */
    size_t writer_count;
    rr_start start;
    bool manual_ack;     /* of a named consumer: only rr_ack() acknowledges, and no read does */
    uint8_t reserved[3]; /* zero */
    /* If not 0, it reads unrolls: so many consecutive steps or rows of one stream, on a new first
     * axis. They do not overlap, and run on across the ends of episodes, which "first" shows. An
     * unroll has its first step's id, and counts as one row of a read. */
    uint32_t length;
    uint8_t reserved2[4]; /* zero */
} rr_follower_opts;

/* clang-format off */
#define RR_FOLLOWER_OPTS_INIT \
    {sizeof(rr_follower_opts), NULL, RR_SECOND, NULL, 0, NULL, 0, RR_START_OLDEST, false, {0}, \
     0, {0}}
/* clang-format on */
RR_API void rr_follower_opts_init(rr_follower_opts *opts, size_t size);

RR_API int rr_follower_open(rr_table *table, const rr_follower_opts *opts, rr_follower **follower);

/* Closing acknowledges nothing, so a named consumer gets its last read again when it next opens. To
 * avoid that, call rr_ack() first. */
RR_API void rr_follower_close(rr_follower *follower);

/* Lists the outputs of a read: those of a row, or on a table of episodes, of a transition.
 *
 * Caveat: a step that is read before its episode is cut does not read as "truncated", so the
 * episode seems to run on into the next. To find the break, name "first" in `fields`. That output
 * is a bool, which is true where a row does not continue the last that this follower read of its
 * stream: at an episode's start, at a new writer's first row, and after lost rows. A field of the
 * table's with that name takes its place. A lease cannot have it. */
RR_API const rr_field *rr_follower_outputs(const rr_follower *follower, size_t *output_count);

/* Acknowledges the last read, then reads up to `max_rows`. Each ring's rows come in order, and the
 * rings that have rows share `max_rows` fairly. The buffers must have room for `max_rows`, and so
 * must `ids` if it is not NULL.
 *
 * It waits only until there is one row. After a timeout, `count` is 0 and the result is RR_OK. */
RR_API int rr_read(rr_follower *follower, size_t max_rows, const rr_buf *out, size_t output_count,
                   int64_t timeout_ns, int64_t *ids, size_t *count);

typedef struct rr_read_opts {
    size_t size;
    int64_t timeout_ns;
    /* It waits until there are this many rows. After a timeout or a shutdown it reads what there
     * is. More than `max_rows`, or than the follower's rings can hold, gives RR_INVALID. */
    size_t min_rows;
    int64_t *ids;
} rr_read_opts;

/* clang-format off */
#define RR_READ_OPTS_INIT {sizeof(rr_read_opts), RR_FOREVER, 0, NULL}
/* clang-format on */
RR_API void rr_read_opts_init(rr_read_opts *opts, size_t size);

/* Does rr_read(), with options. */
RR_API int rr_read_with(rr_follower *follower, size_t max_rows, const rr_buf *out,
                        size_t output_count, const rr_read_opts *opts, size_t *count);

/* Waits until there is something to read. It returns 1 if there is, and 0 after a timeout. It takes
 * no row and acknowledges none, so a named consumer should call rr_ack() first. */
RR_API int rr_follower_wait(rr_follower *follower, int64_t timeout_ns);

/* Returns a descriptor for poll() or epoll, or an error. Read with a timeout of 0 until nothing
 * comes, and then poll the descriptor for input. It starts readable, and it may wake for nothing.
 * The follower owns it: do not read it or close it.
 *
 * It takes one of the user's inotify instances, of which there are 128 by default. */
RR_API int rr_follower_fd(rr_follower *follower);

/* These three move a follower that has no name, backwards or forwards. If one fails, the follower
 * stays where it was.
 *
 * rr_seek() makes this row the next to be read of its ring. If the row is evicted, the oldest is
 * next, and the rows in between count as lost. For episodes, that count includes resets' rows. */
RR_API int rr_seek(rr_follower *follower, int64_t id);

/* Goes to `count` rows before the end of each ring, or to its oldest. For episodes it counts steps.
 */
RR_API int rr_seek_newest(rr_follower *follower, uint64_t count);

/* Goes to the first row of each ring whose `field` is at least this value, or to the ring's end.
 * The field must be a scalar, and `at_least` one value of its dtype.
 *
 * The search bisects, so the field must never decrease along a ring. If the few rows that it looks
 * at show a decrease or a NaN, it gives RR_INVALID. */
RR_API int rr_seek_value(rr_follower *follower, const char *field, rr_buf at_least);

/* Gives the follower's place in each of its rings, as bytes that the caller frees. */
RR_API int rr_follower_state(const rr_follower *follower, rr_buf *state);

/* Goes back to such a place, also in a later process. What was evicted since counts as lost at the
 * next read. The follower must have no name, and the same `writers`. A state of another table is
 * refused, and so is one from before a load, since ids may then name other rows. */
RR_API int rr_follower_set_state(rr_follower *follower, rr_buf state);

/* Tells writers that a named consumer is done with all that it has read. */
RR_API int rr_ack(rr_follower *follower);

/* Counts the rows that were evicted before this follower read them, as of its last read. For
 * episodes it counts steps. */
RR_API uint64_t rr_follower_lost(const rr_follower *follower);

/* Returns at most how many rows a read would find now. */
RR_API uint64_t rr_follower_lag(const rr_follower *follower);

/* Frees writers from a named consumer, for good. If a process holds the name, it waits half a
 * second for that to go, and then gives RR_BUSY. */
RR_API int rr_drop_consumer(rr_table *table, const char *consumer);

/* Does rr_read() with no copy, on a table of plain rows. It leases the next rows of one ring, which
 * stay as they are until rr_lease_release(), whatever is closed or written meanwhile. A lease
 * covers rows of one chunk, so it may have fewer rows than are there.
 *
 * After a timeout, `lease` is NULL and the result is RR_OK. It gives RR_BUSY if every lease is
 * held: release one, or create the table with more `leases`. */
RR_API int rr_lease_rows(rr_follower *follower, size_t max_rows, int64_t timeout_ns,
                         rr_lease **lease);
RR_API void rr_lease_release(rr_lease *lease);
RR_API size_t rr_lease_count(const rr_lease *lease);
RR_API int64_t rr_lease_id(const rr_lease *lease, size_t row);

/* Returns the first row's value for one of the follower's outputs, which is read-only. It sets
 * `stride` to the bytes from each row to the next. It returns NULL if there is no such output.
 *
 * A value is aligned only for its dtype. To read one as a struct, create the field with the
 * struct's alignment as its `align`. */
RR_API const void *rr_lease_data(const rr_lease *lease, size_t output, size_t *stride);

/* As the `writer` of rr_latest(), this means seat 0, with one warning if another seat has rows. So
 * do options of NULL. */
#define RR_SOLE_WRITER UINT32_MAX

typedef struct rr_latest_opts {
    size_t size;
    int64_t timeout_ns;
    int64_t after; /* only a row newer than this id of the same ring will do; -1 for any row */
    uint32_t writer;
    uint32_t stream;
    /* As for a sampler. `out` then has a buffer only for those of rr_latest_outputs() that these
     * names cover. */
    const char *const *fields;
    size_t field_count;
} rr_latest_opts;

/* clang-format off */
#define RR_LATEST_OPTS_INIT {sizeof(rr_latest_opts), 0, -1, 0, 0, NULL, 0}
/* clang-format on */
RR_API void rr_latest_opts_init(rr_latest_opts *opts, size_t size);

/* Lists the outputs of rr_latest(): those of a row, or on a table of episodes, of a transition. */
RR_API int rr_latest_outputs(rr_table *table, const rr_field **outputs, size_t *output_count);

/* Copies a ring's newest row. After a timeout, `id` is -1 and the result is RR_OK.
 *
 * Caveat: if the writer overwrites a large row during every try to copy it for a second, the call
 * gives RR_BUSY. Create the table with `leases`: while one is free, the copy can be made under it.
 * That works for plain rows with no compressed or variable-length field. */
RR_API int rr_latest(rr_table *table, const rr_buf *out, size_t output_count,
                     const rr_latest_opts *opts, int64_t *id);

RR_END

#endif
