/* Tables. Include <replayring.h>, which has the rules that all calls share. */
#ifndef REPLAYRING_TABLE_H
#define REPLAYRING_TABLE_H

#include "fields.h"

RR_BEGIN

typedef struct rr_table rr_table;

typedef enum rr_if_exists {
    RR_IF_EXISTS_ERROR,
    RR_IF_EXISTS_OPEN,    /* open it if its fields and options are the same; else RR_EXISTS */
    RR_IF_EXISTS_REPLACE, /* handles on the old table keep working, on the old table */
} rr_if_exists;

/* Which NUMA nodes a table's memory goes to. If the choice cannot be had, RR_NUMA_AUTO carries on
 * without it, and the others fail. */
typedef enum rr_numa {
    RR_NUMA_AUTO, /* deals several writers' rings over the nodes that the creator may run on */
    RR_NUMA_NONE, /* as the kernel chooses */
    RR_NUMA_LOCAL,
    RR_NUMA_INTERLEAVE,
    RR_NUMA_NODES,
} rr_numa;

typedef struct rr_create_opts {
    size_t size;
    /* A name is UTF-8 with no slash or control character. A named table lasts until it is removed.
     * If this is NULL, the table gets a name that is made up, and goes when its last user closes
     * it. */
    const char *name;
    rr_if_exists if_exists;
    uint32_t mode;    /* permissions of the file */
    uint32_t writers; /* seats */
    uint32_t streams; /* rings per seat */
    uint32_t readers; /* reader slots; <replayring.h> says who takes one */
    uint32_t leases;  /* how many may be held at once */
    /* If not NULL, this has one capacity for each writer. The call's `capacity` must then be 0. */
    const uint64_t *capacities;
    /* Each sampler waits until it has once seen the table hold this many rows, or steps. Resets,
     * unused seats and too little `memory` can each keep a table below its capacity, and samplers
     * then wait for ever. So leave a margin. */
    uint64_t min_size;
    int64_t stall_timeout_ns;  /* how long a writer waits for a reader before revoking its pin */
    double samples_per_insert; /* the ratio that pacing keeps; 0 for no pacing */
    double error_buffer;       /* how many samples either side may get ahead */
    /* The names of the followers that lose nothing, because writers wait for them. */
    const char *const *consumers;
    uint32_t consumer_count;
    uint32_t chunk_rows; /* the most rows in one lease: a power of two, or 0 to choose one */
    /* The bytes that are set aside for compressed and variable-length values. They are split over
     * the rings as the capacity is. When they run out, the oldest rows are evicted a block's worth
     * at a time, even if the capacity is not reached. */
    uint64_t memory;
    /* The size of a block of `memory`: a power of two, or 0 to choose one. A row or step whose
     * values do not fit one block is refused. */
    uint64_t block_bytes;
    /* Whether the table holds episodes. Its first fields must then be the observation, which is
     * "obs" or fields nested under "obs". The others belong to the step, and one of them must be
     * "reward". */
    bool episodes;
    bool prioritized;
    bool huge_pages;     /* needs Linux 6.1; stats say how many bytes got them */
    bool remote;         /* its seats can take parcels: see <replayring/parcel.h> */
    uint8_t reserved[4]; /* zero */
    rr_numa numa;
    uint32_t node_count;   /* 1, or `writers` */
    const uint32_t *nodes; /* for RR_NUMA_NODES */
    /* The id of the group that the file is given to, so that its members can share the table as
     * `mode` allows. With 0 it has the group that any new file there would. */
    uint64_t group;
    /* In place of `name`: the path of a file on a disk, which may be far larger than memory. Calls
     * on such a table may wait for the disk. It outlives a reboot once its writers and its updater
     * have closed, and closing one syncs the file. It needs ext4, XFS or tmpfs, and takes no
     * `numa`, `huge_pages`, `prefault` or `stall_timeout_ns`. RR_IF_EXISTS_REPLACE replaces only a
     * table. */
    const char *file;
} rr_create_opts;

/* clang-format off */
#define RR_CREATE_OPTS_INIT \
    {sizeof(rr_create_opts), NULL, RR_IF_EXISTS_ERROR, 0600, 1, 1, 256, 0, NULL, 1, 0, 0, 0, \
     NULL, 0, 0, 0, 0, false, false, false, false, {0}, RR_NUMA_AUTO, 0, NULL, 0, NULL}
/* clang-format on */
RR_API void rr_create_opts_init(rr_create_opts *opts, size_t size);

/* Creates a table of `capacity` rows, split evenly over its rings and rounded up, and reserves all
 * of its memory. Tables live in /dev/shm, or in $REPLAYRING_DIR.
 *
 * A ring of episodes must have room for a reset and a step, and if the table has consumers, for a
 * second reset. A reset takes one row, or as many as the largest `stacked`.
 *
 * It gives RR_NO_SPACE if the table does not fit the filesystem, the available memory or the
 * cgroup's limit. rr_plan() says what would fit. While another process is creating a table, and the
 * two might not both fit, it waits for that one.
 *
 * Caveat: RR_IF_EXISTS_REPLACE can lose the old table although the call fails. If the new table
 * fits only without the old one, and nobody uses that, it is removed first. Save it beforehand if
 * you may still need it. */
RR_API int rr_create(const rr_field *fields, size_t field_count, uint64_t capacity,
                     const rr_create_opts *opts, rr_table **table);

/* For a table that nobody may see before it is filled. rr_create_draft() does rr_create(), but the
 * table does not get its name, so only this handle reaches it. If it is closed or its process dies
 * before rr_publish(), nothing is left.
 *
 * It refuses RR_IF_EXISTS_OPEN. With RR_IF_EXISTS_REPLACE the old table stays until rr_publish(),
 * so there must be room for both. */
RR_API int rr_create_draft(const rr_field *fields, size_t field_count, uint64_t capacity,
                           const rr_create_opts *opts, rr_table **table);

/* Gives a draft its name, after which it is a table like any other. No other thread may be using
 * it or its handles during the call. A table on a disk is synced first.
 *
 * It gives RR_EXISTS if the name was taken meanwhile and is not to be replaced, and RR_INVALID for
 * a table that is no draft. If only the last sync fails, that of the name, the table keeps it. */
RR_API int rr_publish(rr_table *table);

typedef struct rr_plan_result {
    size_t size;            /* set by the caller: sizeof(rr_plan_result) */
    uint64_t bytes;         /* what the table would take */
    uint64_t available;     /* what there is room for */
    uint64_t max_capacity;  /* the largest capacity that fits; 0 if none does */
    uint64_t sampler_bytes; /* private memory of each sampler that keeps a sum tree */
    const char *limit;      /* what sets `available`: "filesystem", "memory" or "cgroup" */
    bool fits;
} rr_plan_result;

/* Says what rr_create() would take with these arguments, and creates nothing. */
RR_API int rr_plan(const rr_field *fields, size_t field_count, uint64_t capacity,
                   const rr_create_opts *opts, rr_plan_result *plan);

typedef struct rr_open_opts {
    size_t size;
    int64_t timeout_ns; /* how long to wait for the table to appear */
    uint64_t table_id;  /* if not 0, a table with another id counts as absent */
    /* Maps everything read-only, and takes no slot, so it needs only the right to read the file.
     * Such a handle serves rr_save(), rr_latest(), followers that have no name and take no lease,
     * and the calls that describe a table. It does not keep an unnamed table alive. */
    bool monitor;
    /* Takes the page faults of the whole table now, and not at the first read of each page. So do
     * the writers that are opened from this handle. */
    bool prefault;
    /* Accepts a `file` that was being written when the host went down, if rr_check() passes, with a
     * warning. If the power was lost, some of its rows may still be wrong. */
    bool recover;
    uint8_t reserved[5]; /* zero */
    const char *file;    /* the path of a table on a disk; the call's `name` is then NULL */
} rr_open_opts;

/* clang-format off */
#define RR_OPEN_OPTS_INIT {sizeof(rr_open_opts), 0, 0, false, false, false, {0}, NULL}
/* clang-format on */
RR_API void rr_open_opts_init(rr_open_opts *opts, size_t size);

/* Opens the table with this name. It gives RR_NOT_FOUND if there is none within the timeout, and
 * RR_CORRUPT if the file is damaged, is no table, or was being written when the host went down. */
RR_API int rr_open(const char *name, const rr_open_opts *opts, rr_table **table);
RR_API void rr_close(rr_table *table);

/* Returns another handle on the same table, which needs an rr_close() of its own. */
RR_API rr_table *rr_retain(rr_table *table);

/* Removes the table's name. Open handles keep working, and the memory is freed with the last. */
RR_API int rr_remove(const char *name);

/* The same for a table on a disk. It gives RR_EXISTS, and removes nothing, if that is no table. */
RR_API int rr_remove_file(const char *file);

/* Lists the tables' names, sorted, in an array that ends in NULL. The caller frees the array, and
 * not the names in it. */
RR_API int rr_list(char ***names);

/* Removes the unnamed tables that nobody uses, which are left when all their users are killed. It
 * counts them in `removed`, which may be NULL. */
RR_API int rr_gc(size_t *removed);

/* Ends every wait on this table with RR_CLOSED, in every process, now and later. A call that need
 * not wait still works, so what the table holds can be drained. A follower that reads until
 * RR_CLOSED gets every row that was added before the shutdown. */
RR_API int rr_shutdown(rr_table *table);

/* Whether any process has shut the table down. It is cheap, so a loop that never waits can ask on
 * every turn. */
RR_API bool rr_is_shut_down(const rr_table *table);

/* These describe a table. What they return lasts as long as the handle. The name of a table on a
 * disk is the absolute path of its file.
 *
 * The options are those that the table was made with, except `group`, and `numa`, `nodes` and
 * `huge_pages`, which rr_stats() describes. Their `size` is the library's own, and in an older
 * library it may be smaller than your struct. Read no member beyond it. */
RR_API const char *rr_table_name(const rr_table *table);
RR_API uint64_t rr_table_id(const rr_table *table);
RR_API uint64_t rr_table_capacity(const rr_table *table);
RR_API const rr_field *rr_table_fields(const rr_table *table, size_t *field_count);
RR_API const rr_create_opts *rr_table_opts(const rr_table *table);

/* Returns whether the table's name is gone, or is another table's now. A draft has lost none. */
RR_API bool rr_removed(const rr_table *table);

/* Returns how many seats a live process holds. One that is stopped or hangs is live. */
RR_API uint32_t rr_live_writers(const rr_table *table);

/* Returns the number of rows that the table holds. For episodes it counts steps, and a step counts
 * while the table holds both its row and the one before.
 *
 * The rings are counted one after another, while writers go on. If the writer of a ring of episodes
 * outruns the count again and again, that ring's steps are estimated, but never above its rows. */
RR_API uint64_t rr_size(const rr_table *table);

/* Lists the ids of what rr_size() counts, ring by ring and oldest first. The caller frees them. */
RR_API int rr_ids(rr_table *table, int64_t **ids, size_t *count);

/* Gives the seat and the stream that each id came from, and -1 for an id of -1. Either output may
 * be NULL. */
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
    /* If `memory` is what evicts rows, how much it would take to reach the capacity. Else 0. */
    uint64_t memory_needed;
} rr_counters;

/* Gives the main counters, with no allocation or system call. */
RR_API int rr_count(const rr_table *table, rr_counters *counters);

/* Describes the table and its users, as a JSON object that the caller frees. It holds up no writer
 * or reader. */
RR_API int rr_stats(const rr_table *table, char **json);

/* rr_check() verifies the table's structure, also while it is in use, and holds up no writer or
 * reader. It gives RR_CORRUPT if there is any fault. It calls `hook`, if that is not NULL, for each
 * of the first 100.
 *
 * Rows have no checksums, so it does not find a changed value. */
typedef void (*rr_fault_hook)(void *context, const char *fault);
RR_API int rr_check(const rr_table *table, rr_fault_hook hook, void *context);

RR_END

#endif
