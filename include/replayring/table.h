/* Tables. Include <replayring.h>, which has the rules that all calls share. */
#ifndef REPLAYRING_TABLE_H
#define REPLAYRING_TABLE_H

#include "fields.h"

RR_BEGIN

typedef struct rr_table rr_table;

typedef enum rr_if_exists {
    RR_IF_EXISTS_ERROR,
    RR_IF_EXISTS_OPEN,    /* if it has the same fields and options; else RR_EXISTS */
    RR_IF_EXISTS_REPLACE, /* handles on the old table keep working, on the old table */
} rr_if_exists;

/* Which NUMA nodes a table's memory goes to. Only RR_NUMA_AUTO carries on if that cannot be had. */
typedef enum rr_numa {
    RR_NUMA_AUTO, /* deals several writers' rings over the nodes that the creator may run on */
    RR_NUMA_NONE, /* as the kernel chooses */
    RR_NUMA_LOCAL,
    RR_NUMA_INTERLEAVE,
    RR_NUMA_NODES,
} rr_numa;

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
    /* A sampler waits until it has once seen the table hold this many. Resets, idle seats and
     * `memory` can each keep a table below its capacity for ever. */
    uint64_t min_size;
    int64_t stall_timeout_ns;  /* how long a writer waits for a reader before revoking its pin */
    double samples_per_insert; /* 0: no pacing */
    double error_buffer;       /* how many samples either side may get ahead */
    const char *const *consumers;
    uint32_t consumer_count;
    uint32_t chunk_rows; /* a power of two; 0 chooses one */
    /* The bytes set aside for compressed and variable-length values, split over the rings as the
     * capacity is. When they run out the oldest rows leave, a block's worth at a time. */
    uint64_t memory;
    /* A power of two; 0 chooses one. What one row or step brings must fit a block. */
    uint64_t block_bytes;
    /* The table holds episodes. Its first fields are the observation: "obs", or nested under
     * "obs". The others belong to the step; one of them is "reward". */
    bool episodes;
    bool prioritized;
    bool huge_pages;     /* needs Linux 6.1; stats say how many bytes got them */
    uint8_t reserved[5]; /* zero */
    rr_numa numa;
    uint32_t node_count;   /* 1, or `writers` */
    const uint32_t *nodes; /* for RR_NUMA_NODES */
} rr_create_opts;

/* clang-format off */
#define RR_CREATE_OPTS_INIT \
    {sizeof(rr_create_opts), NULL, RR_IF_EXISTS_ERROR, 0600, 1, 1, 256, 0, NULL, 1, 0, 0, 0, \
     NULL, 0, 0, 0, 0, false, false, false, {0}, RR_NUMA_AUTO, 0, NULL}
/* clang-format on */
RR_API void rr_create_opts_init(rr_create_opts *opts, size_t size);

/* Creates a table of `capacity` rows, split evenly over its rings and rounded up, and reserves
 * all of its memory. Tables live in /dev/shm, or in $REPLAYRING_DIR.
 * RR_NO_SPACE: it does not fit the filesystem, the available memory or the cgroup's limit.
 * A ring of episodes needs room for a reset and a step, and with consumers for another reset. A
 * reset takes one row, or as many as the largest `stacked`.
 * A table that is being replaced is removed first if nobody uses it and nothing else makes room;
 * it is then gone even if the call fails. */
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

/* clang-format off */
#define RR_OPEN_OPTS_INIT {sizeof(rr_open_opts), 0, 0, false, {0}}
/* clang-format on */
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

/* What these return lasts as long as the handle. The options are those the table was made with,
 * but for `numa`, `nodes` and `huge_pages`, which rr_stats() describes. Their `size` is the
 * library's own: read no member beyond it. */
RR_API const char *rr_table_name(const rr_table *table);
RR_API uint64_t rr_table_id(const rr_table *table);
RR_API uint64_t rr_table_capacity(const rr_table *table);
RR_API const rr_field *rr_table_fields(const rr_table *table, size_t *field_count);
RR_API const rr_create_opts *rr_table_opts(const rr_table *table);

/* The rows that the table holds; for episodes, the steps whose two rows it holds. Rings are counted
 * one after another. A ring of episodes whose writer outruns the count again and again is
 * estimated, but never above its rows. */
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
    uint64_t memory_needed; /* to reach the capacity, if `memory` is what evicts; else 0 */
} rr_counters;

/* The main counters, with no allocation or system call. */
RR_API int rr_count(const rr_table *table, rr_counters *counters);

/* Everything there is to know, as a JSON object that the caller frees. It disturbs nobody. */
RR_API int rr_stats(const rr_table *table, char **json);

/* Verifies the table's structure, also while it is in use; rows have no checksums. Calls `hook`, if
 * not NULL, for each of the first 100 faults. RR_CORRUPT if there is any. It disturbs nobody. */
typedef void (*rr_fault_hook)(void *context, const char *fault);
RR_API int rr_check(const rr_table *table, rr_fault_hook hook, void *context);

RR_END

#endif
