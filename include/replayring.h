/* replayring: a replay buffer in POSIX shared memory. This header is the whole C interface.
 *
 * Errors    A call returns RR_OK or a negative rr_status, and rr_last_error() then says why.
 *           A call that fails changes nothing, unless its comment says otherwise.
 * Options   Start from the RR_*_OPTS_INIT macro, or from the rr_*_opts_init() function in another
 *           language. NULL means the defaults. The structs carry their size, so they can grow.
 * Data      Values go in and out as one rr_buf per field. Each size must be exact.
 * Threads   A table may be shared by threads. A writer, sampler, follower or lease is for one
 *           thread at a time.
 * Fork      A child may go on using a table. Its copy of any other handle gives RR_CLOSED, and
 *           closing that copy leaves the parent alone.
 * Lifetime  Handles may be closed in any order: each keeps what it needs of its table.
 *           Closing NULL does nothing.
 *
 * The library never prints, exits, starts a thread or installs a signal handler.
 * Caveat: a process that may write a table is trusted. It can change rows, or shrink the file
 * and so give the others SIGBUS.
 */
#ifndef REPLAYRING_H
#define REPLAYRING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RR_API __attribute__((visibility("default")))

/* ---- Version, errors and waiting ------------------------------------------------------------ */

#define RR_VERSION "0.1.0"

/* The version of the library in use, which may be later than RR_VERSION. */
RR_API const char *rr_version(void);

typedef enum rr_status {
    RR_OK = 0,
    RR_INVALID = -1,      /* a wrong schema, option or value, or a call out of order */
    RR_NOT_FOUND = -2,    /* no such table or consumer */
    RR_EXISTS = -3,       /* the name is in use */
    RR_NO_SPACE = -4,     /* too little memory */
    RR_TIMEOUT = -5,      /* a wait ran out; the message says what it was for */
    RR_EVICTED = -6,      /* an id cannot be drawn */
    RR_BUSY = -7,         /* every seat, slot or lease is held; or writers overtook every try */
    RR_CLOSED = -8,       /* the table was shut down, or the handle came through a fork */
    RR_CORRUPT = -9,      /* a file is damaged, or is not ours */
    RR_INTERRUPTED = -10, /* the wait hook ended a wait */
    RR_SYSTEM = -11,      /* a system call failed; errno holds its error */
} rr_status;

/* The message of the calling thread's last failure: UTF-8, one line, no control characters. */
RR_API const char *rr_last_error(void);

/* Timeouts are in nanoseconds. Zero polls. */
#define RR_FOREVER INT64_MAX
#define RR_SECOND INT64_C(1000000000)

/* Called about every 50 ms while a call waits, with what it waits for and for how long it has.
 * Returning true ends the call with RR_INTERRUPTED. It must not use the handle that waits. */
typedef bool (*rr_wait_hook)(void *context, const char *reason, int64_t waited_ns);

/* Sets the calling thread's hook. NULL removes it. */
RR_API void rr_set_wait_hook(rr_wait_hook hook, void *context);

/* Frees what a call says that the caller frees. */
RR_API void rr_free(void *memory);

/* ---- Fields --------------------------------------------------------------------------------- */

#define RR_MAX_NAME 200        /* bytes in the name of a table or a consumer */
#define RR_MAX_FIELD_NAME 1024 /* bytes in the name of a field, nesting included */
#define RR_MAX_FIELDS 1024
#define RR_MAX_DIMS 12     /* of an output; a field has two fewer, which leaves room for views */
#define RR_MAX_RINGS 65536 /* writers times streams */
#define RR_MAX_READERS 16384
#define RR_MAX_CONSUMERS 256
#define RR_MAX_LEASES 1024
#define RR_MAX_STACK 1024

typedef enum rr_dtype {
    RR_BOOL = 1,
    RR_INT8,
    RR_INT16,
    RR_INT32,
    RR_INT64,
    RR_UINT8,
    RR_UINT16,
    RR_UINT32,
    RR_UINT64,
    RR_FLOAT16,
    RR_BFLOAT16,
    RR_FLOAT32,
    RR_FLOAT64,
} rr_dtype;

/* "float32" and the like; NULL and 0 for a value that is no dtype. */
RR_API const char *rr_dtype_name(rr_dtype dtype);
RR_API size_t rr_dtype_size(rr_dtype dtype);

/* A field's name is any UTF-8. These two bytes, which UTF-8 never uses, nest it:
 * "obs" RR_KEY "pixels" is obs["pixels"] in Python, and "obs" RR_ITEM "0" is obs[0]. */
#define RR_KEY "\xff"
#define RR_ITEM "\xfe"

typedef struct rr_field {
    const char *name;
    rr_dtype dtype;
    uint32_t ndim;
    int64_t shape[RR_MAX_DIMS];
    /* An observation that arrives as this many frames, stacked or joined on its first axis.
     * Each frame is stored once. 0 for any other field. */
    uint32_t stacked;
    bool finite;          /* refuse NaN and infinity */
    uint8_t reserved[27]; /* zero */
} rr_field;

/* The bytes in one value of a field that the library returned. */
RR_API size_t rr_field_bytes(const rr_field *field);

/* The position of the field with this name, or RR_NOT_FOUND. */
RR_API int rr_field_index(const rr_field *fields, size_t field_count, const char *name);

typedef struct rr_buf {
    void *data;
    size_t size;
} rr_buf;

/* ---- Tables --------------------------------------------------------------------------------- */

typedef struct rr_table rr_table;

typedef enum rr_if_exists {
    RR_IF_EXISTS_ERROR,
    RR_IF_EXISTS_OPEN,    /* if it has the same fields and options; else RR_EXISTS */
    RR_IF_EXISTS_REPLACE, /* handles on the old table keep working, on the old table */
} rr_if_exists;

typedef struct rr_create_opts {
    size_t size;
    /* UTF-8 with no slash or control character. A named table lasts until it is removed.
     * Without a name the table gets one made up, and goes with its last user. */
    const char *name;
    rr_if_exists if_exists;
    uint32_t mode;    /* permissions of the file */
    uint32_t writers; /* seats */
    uint32_t streams; /* rings per seat */
    uint32_t readers; /* slots: one per sampler and follower, and per thread inside a table call */
    uint32_t leases;  /* how many may be held at once */
    /* One capacity per writer, in place of the call's `capacity`, which must then be 0. */
    const uint64_t *capacities;
    uint64_t min_size;         /* samplers wait until the table holds this many */
    int64_t stall_timeout_ns;  /* how long a writer waits for a reader before revoking its pin */
    double samples_per_insert; /* 0: no pacing */
    double error_buffer;       /* how many samples either side may get ahead */
    const char *const *consumers;
    uint32_t consumer_count;
    uint32_t chunk_rows; /* a power of two; 0 chooses one */
    /* The table holds episodes. Its first fields are the observation: "obs", or nested under
     * "obs". The others belong to the step; one of them is "reward". */
    bool episodes;
    bool prioritized;
    uint8_t reserved[6]; /* zero */
} rr_create_opts;

#define RR_CREATE_OPTS_INIT                                                                        \
    {                                                                                              \
        sizeof(rr_create_opts), NULL, RR_IF_EXISTS_ERROR, 0600, 1, 1, 256, 0, NULL, 1, 0, 0, 0,    \
            NULL, 0, 0, false, false,                                                              \
        {                                                                                          \
            0                                                                                      \
        }                                                                                          \
    }
RR_API void rr_create_opts_init(rr_create_opts *opts, size_t size);

/* Creates a table of `capacity` rows, split evenly over its rings and rounded up, and reserves
 * all of its memory. Tables live in /dev/shm, or in $REPLAYRING_DIR.
 * RR_NO_SPACE: it does not fit the filesystem, the available memory or the cgroup's limit. */
RR_API int rr_create(const rr_field *fields, size_t field_count, uint64_t capacity,
                     const rr_create_opts *opts, rr_table **table);

typedef struct rr_plan_result {
    size_t size;            /* set by the caller: sizeof(rr_plan_result) */
    uint64_t bytes;         /* what the table would take */
    uint64_t available;     /* what there is room for */
    uint64_t max_capacity;  /* the largest capacity that fits; 0 if none does */
    uint64_t sampler_bytes; /* private memory of each sampler that keeps a sum tree */
    const char *limit;      /* what sets `available`: "filesystem", "memory" or "cgroup" */
    bool fits;
} rr_plan_result;

/* Says what rr_create() would take, and creates nothing. */
RR_API int rr_plan(const rr_field *fields, size_t field_count, uint64_t capacity,
                   const rr_create_opts *opts, rr_plan_result *plan);

typedef struct rr_open_opts {
    size_t size;
    int64_t timeout_ns; /* how long to wait for the table to appear */
    uint64_t table_id;  /* if not 0, a table with another id counts as absent */
    /* Map everything read-only and take no slot. Such a handle serves the calls that describe a
     * table, and does not keep an unnamed table alive. */
    bool monitor;
    uint8_t reserved[7]; /* zero */
} rr_open_opts;

#define RR_OPEN_OPTS_INIT                                                                          \
    {                                                                                              \
        sizeof(rr_open_opts), 0, 0, false,                                                         \
        {                                                                                          \
            0                                                                                      \
        }                                                                                          \
    }
RR_API void rr_open_opts_init(rr_open_opts *opts, size_t size);

/* RR_NOT_FOUND: no such table. RR_CORRUPT: the file is damaged, or is no table. */
RR_API int rr_open(const char *name, const rr_open_opts *opts, rr_table **table);
RR_API void rr_close(rr_table *table);

/* Gives another handle on the same table, to be closed in its turn. */
RR_API rr_table *rr_retain(rr_table *table);

/* Removes the name. Open handles keep working, and the memory goes with the last of them. */
RR_API int rr_remove(const char *name);

/* The tables' names, sorted, ending in NULL. The caller frees the array, and only the array. */
RR_API int rr_list(char ***names);

/* Removes the unnamed tables that nobody uses. `removed` may be NULL. */
RR_API int rr_gc(size_t *removed);

/* Ends every wait on this table, in every process, now and later, with RR_CLOSED.
 * A call that need not wait still works, so what the table holds can be drained. */
RR_API int rr_shutdown(rr_table *table);

/* What these return lasts as long as the handle. The options are those the table was made with. */
RR_API const char *rr_table_name(const rr_table *table);
RR_API uint64_t rr_table_id(const rr_table *table);
RR_API uint64_t rr_table_capacity(const rr_table *table);
RR_API const rr_field *rr_table_fields(const rr_table *table, size_t *field_count);
RR_API const rr_create_opts *rr_table_opts(const rr_table *table);

/* The rows that the table holds; for episodes, the steps whose two rows it holds. */
RR_API uint64_t rr_size(const rr_table *table);

/* The ids of what rr_size() counts, ring by ring, oldest first. The caller frees them. */
RR_API int rr_ids(rr_table *table, int64_t **ids, size_t *count);

/* The writer and stream that each id came from. Either output may be NULL. */
RR_API int rr_id_origins(const rr_table *table, const int64_t *ids, size_t count, int32_t *writers,
                         int32_t *streams);

typedef struct rr_counters {
    size_t size; /* set by the caller: sizeof(rr_counters) */
    uint64_t held;
    uint64_t bytes;
    uint64_t inserted;
    uint64_t evicted;
    uint64_t sampled;
    uint64_t revocations;
} rr_counters;

/* The main counters, with no allocation or system call. */
RR_API int rr_count(const rr_table *table, rr_counters *counters);

/* Everything there is to know, as a JSON object that the caller frees. It disturbs nobody. */
RR_API int rr_stats(const rr_table *table, char **json);

/* ---- Writing -------------------------------------------------------------------------------- */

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
    int32_t index;      /* RR_ANY_SEAT: a dead writer's first, then the emptiest free one */
    rr_autoreset autoreset;
    bool paced;          /* false: never waits for samplers, but its rows count */
    uint8_t reserved[7]; /* zero */
} rr_writer_opts;

#define RR_WRITER_OPTS_INIT                                                                        \
    {                                                                                              \
        sizeof(rr_writer_opts), 5 * RR_SECOND, RR_ANY_SEAT, RR_AUTORESET_UNSET, true,              \
        {                                                                                          \
            0                                                                                      \
        }                                                                                          \
    }
RR_API void rr_writer_opts_init(rr_writer_opts *opts, size_t size);

/* Takes a seat. Its rows stay; episodes that its last holder left open are cut. */
RR_API int rr_writer_open(rr_table *table, const rr_writer_opts *opts, rr_writer **writer);
RR_API void rr_writer_close(rr_writer *writer);
RR_API uint32_t rr_writer_index(const rr_writer *writer);

typedef struct rr_write_opts {
    size_t size;
    /* Only pacing, named consumers and a stall timeout make a writer wait. */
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

#define RR_WRITE_OPTS_INIT                                                                         \
    {                                                                                              \
        sizeof(rr_write_opts), RR_FOREVER, 0, 0, NULL, NULL, 0, NULL, NULL                         \
    }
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

/* ---- Writing episodes ----------------------------------------------------------------------- */

/* `obs` has one buffer per observation field. `values` has one per field of the table, where the
 * observation is the one that the step led to. */

/* Starts an episode, and cuts the stream's last one if that is still open. */
RR_API int rr_reset(rr_writer *writer, const rr_buf *obs, size_t obs_count,
                    const rr_write_opts *opts);

/* Adds a step to the open episode. RR_INVALID if there is none. */
RR_API int rr_step(rr_writer *writer, const rr_buf *values, size_t field_count, bool terminated,
                   bool truncated, const rr_write_opts *opts);

/* Adds a step from `obs`: to the open episode if that stands at `obs`, else to a new one. */
RR_API int rr_transition(rr_writer *writer, const rr_buf *obs, size_t obs_count,
                         const rr_buf *values, size_t field_count, bool terminated, bool truncated,
                         const rr_write_opts *opts);

/* The vector calls take a leading axis, one entry per stream, in every buffer and array.
 * They check every stream before they write to any. */

/* `mask`, if not NULL, says which streams to reset. */
RR_API int rr_vector_reset(rr_writer *writer, const rr_buf *obs, size_t obs_count, const bool *mask,
                           const rr_write_opts *opts);

/* RR_AUTORESET_NEXT_STEP: the tick after an episode's end is a reset, and its id is -1.
 * RR_AUTORESET_SAME_STEP: where an episode ends, `values` holds the next one's first observation
 * and `final_obs` the true last one; its other entries are not read. `final_obs` may be NULL
 * when no episode ends, and in the other modes. */
RR_API int rr_vector_step(rr_writer *writer, const rr_buf *values, size_t field_count,
                          const bool *terminated, const bool *truncated, const rr_buf *final_obs,
                          size_t obs_count, const rr_write_opts *opts);

RR_API int rr_vector_transition(rr_writer *writer, const rr_buf *obs, size_t obs_count,
                                const rr_buf *values, size_t field_count, const bool *terminated,
                                const bool *truncated, const rr_write_opts *opts);

/* ---- Sampling ------------------------------------------------------------------------------- */

typedef struct rr_sampler rr_sampler;

typedef enum rr_pad {
    RR_PAD_RESET, /* a stack at an episode's start repeats its first frame */
    RR_PAD_ZERO,
} rr_pad;

#define RR_UNSET (-1.0)

typedef struct rr_sampler_opts {
    size_t size;
    uint64_t seed; /* used if `seeded`; otherwise the system gives one */
    /* The outputs to return, in the sampler's own order; a name covers all that is nested under
     * it. NULL: all. */
    const char *const *fields;
    size_t field_count;
    const uint32_t *writers; /* the seats to draw from. NULL: all */
    size_t writer_count;
    /* Frames to stack on a new first axis, for each observation field in turn; 0 for no stack.
     * NULL: `stack` for all of them. */
    const uint32_t *stacks;
    size_t stack_count;
    uint32_t stack;
    rr_pad pad;
    uint32_t n_step; /* above 1 it needs `gamma` */
    uint32_t length; /* if not 0, views are sequences of this many transitions or rows */
    uint64_t period; /* sequences start at every `period`th step */
    double gamma;    /* if set, adds the outputs "discount" and "steps" */
    double alpha;    /* if set, a view weighs (priority + epsilon) ** alpha */
    double epsilon;
    bool seeded;
    bool partial;        /* also draw views that are cut short; sequences then have "mask" */
    bool paced;          /* false: never waits for writers, and its samples do not count */
    uint8_t reserved[5]; /* zero */
} rr_sampler_opts;

#define RR_SAMPLER_OPTS_INIT                                                                       \
    {                                                                                              \
        sizeof(rr_sampler_opts), 0, NULL, 0, NULL, 0, NULL, 0, 0, RR_PAD_RESET, 1, 0, 1, RR_UNSET, \
            RR_UNSET, 1e-6, false, false, true,                                                    \
        {                                                                                          \
            0                                                                                      \
        }                                                                                          \
    }
RR_API void rr_sampler_opts_init(rr_sampler_opts *opts, size_t size);

/* RR_INVALID: among other things, a view that no ring could ever hold. RR_BUSY: no free slot. */
RR_API int rr_sampler_open(rr_table *table, const rr_sampler_opts *opts, rr_sampler **sampler);
RR_API void rr_sampler_close(rr_sampler *sampler);

/* What one view consists of; `out` takes one buffer of [count, ...] for each.
 * Rows: the table's fields. Transitions: the table's fields, then "next_obs", "terminated",
 * "truncated", and those of "discount", "steps", "first" and "mask" that apply. */
RR_API const rr_field *rr_sampler_outputs(const rr_sampler *sampler, size_t *output_count);

typedef enum rr_normalize {
    RR_NORMALIZE_BATCH, /* divide the weights by the largest in the batch */
    RR_NORMALIZE_TABLE, /* by the largest of any view that can be drawn */
    RR_NORMALIZE_NONE,
} rr_normalize;

typedef struct rr_sample_opts {
    size_t size;
    int64_t timeout_ns;
    /* Each, if not NULL, gets one entry per view. The last two need a sampler with `alpha`. */
    int64_t *ids;
    double *probabilities;
    float *weights; /* (available * probability) ** -beta, normalized */
    double beta;
    rr_normalize normalize;
    uint32_t reserved; /* zero */
} rr_sample_opts;

#define RR_SAMPLE_OPTS_INIT                                                                        \
    {                                                                                              \
        sizeof(rr_sample_opts), RR_FOREVER, NULL, NULL, NULL, 0.4, RR_NORMALIZE_BATCH, 0           \
    }
RR_API void rr_sample_opts_init(rr_sample_opts *opts, size_t size);

/* Draws `count` views, with replacement. The same seed and the same rows give the same views.
 * RR_TIMEOUT: too few rows, or pacing. After any error `out` holds nothing of use. */
RR_API int rr_sample(rr_sampler *sampler, size_t count, const rr_buf *out, size_t output_count,
                     const rr_sample_opts *opts);

/* Reads the views with these ids. RR_EVICTED if one of them cannot be drawn. */
RR_API int rr_get(rr_sampler *sampler, const int64_t *ids, size_t count, const rr_buf *out,
                  size_t output_count);

/* How many views can be drawn now. */
RR_API int rr_available(rr_sampler *sampler, uint64_t *count);

/* All of a sampler's random state, to resume a run with the same batches. */
RR_API uint64_t rr_sampler_state(const rr_sampler *sampler);
RR_API void rr_sampler_set_state(rr_sampler *sampler, uint64_t state);

/* Sets the priority of each id that the table still holds, and counts those in `updated`, which
 * may be NULL. The last duplicate wins. Priorities are stored as float32.
 * RR_INVALID: a negative, NaN or infinite priority, or an id that never existed. */
RR_API int rr_update_priorities(rr_table *table, const int64_t *ids, const double *priorities,
                                size_t count, size_t *updated);

/* ---- Following ------------------------------------------------------------------------------ */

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

#define RR_FOLLOWER_OPTS_INIT                                                                      \
    {                                                                                              \
        sizeof(rr_follower_opts), NULL, RR_SECOND, NULL, 0, NULL, 0, RR_START_OLDEST, 0            \
    }
RR_API void rr_follower_opts_init(rr_follower_opts *opts, size_t size);

RR_API int rr_follower_open(rr_table *table, const rr_follower_opts *opts, rr_follower **follower);

/* Acknowledges nothing: a consumer's last read comes again, unless rr_ack() came first. */
RR_API void rr_follower_close(rr_follower *follower);

/* Rows, or on a table of episodes, transitions. */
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

/* Frees writers from a named consumer, for good. RR_BUSY while a live process holds the name. */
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

#define RR_LATEST_OPTS_INIT                                                                        \
    {                                                                                              \
        sizeof(rr_latest_opts), 0, -1, 0, 0                                                        \
    }
RR_API void rr_latest_opts_init(rr_latest_opts *opts, size_t size);

/* What rr_latest() returns: a row, or on a table of episodes, a transition. */
RR_API int rr_latest_outputs(rr_table *table, const rr_field **outputs, size_t *output_count);

/* Copies a ring's newest row, under a lease if the table has one free. On a timeout `id` is -1,
 * and the result RR_OK. RR_BUSY: the writer overtook every try, which leases would prevent. */
RR_API int rr_latest(rr_table *table, const rr_buf *out, size_t output_count,
                     const rr_latest_opts *opts, int64_t *id);

#ifdef __cplusplus
}
#endif

#endif
