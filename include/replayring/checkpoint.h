/* Checkpoints. Include <replayring.h>, which has the rules that all calls share. */
#ifndef REPLAYRING_CHECKPOINT_H
#define REPLAYRING_CHECKPOINT_H

#include "table.h"

RR_BEGIN

/* The format that rr_save() writes, unless the table uses a later feature, such as a field of text.
 * That takes format 2. rr_load() reads both. */
#define RR_CHECKPOINT_FORMAT 1

/* How files are read and written. With io_uring, the kernel may add worker threads to the
 * process, which can outlast the call, and the thread's next epoll_wait() may fail with EINTR. */
typedef enum rr_io {
    RR_IO_AUTO,  /* io_uring if the kernel allows it */
    RR_IO_URING, /* io_uring, or RR_SYSTEM if the kernel refuses it */
    RR_IO_PLAIN, /* pread() and pwrite() */
} rr_io;

/* A progress hook is called about once for each MiB, with the bytes done and the total. If it
 * returns true, the call ends with RR_INTERRUPTED.
 *
 * A save's hook may save the same table to the same directory. That writes the checkpoint, and the
 * outer save returns its result. If a hook forks, the call ends with RR_CLOSED in the child. */
typedef bool (*rr_progress_hook)(void *context, uint64_t done, uint64_t total);

/* For episodes, these counts include the rows that resets write, so they are more than the
 * steps. */
typedef struct rr_checkpoint_result {
    size_t size;          /* set by the caller: sizeof(rr_checkpoint_result) */
    uint64_t rows;        /* in the checkpoint; after a load, in the table */
    uint64_t missed;      /* rows that writers overtook in a save, or that did not fit a load */
    uint64_t bytes;       /* of the checkpoint's files */
    uint64_t transferred; /* bytes that this call wrote or read */
    int64_t saved_at;     /* when the save began, in nanoseconds since 1970 */
    uint32_t format;
    rr_io io;        /* what was used; never RR_IO_AUTO */
    int uring_errno; /* why RR_IO_AUTO did without io_uring; else 0 */
    bool direct;     /* whether the rows went past the page cache, with O_DIRECT */
} rr_checkpoint_result;

typedef struct rr_checkpoint_opts {
    size_t size;
    /* A save needs its directory to itself, while loads and checks can share one. This is how long
     * a call waits for the directory before it gives RR_BUSY. */
    int64_t timeout_ns;
    rr_progress_hook progress;
    void *progress_context;
    rr_checkpoint_result *result; /* if not NULL, filled in on success */
    rr_io io;
    bool direct;         /* use O_DIRECT if the filesystem allows it */
    bool full;           /* a save writes every row, also those that the directory has */
    uint8_t reserved[2]; /* zero */
} rr_checkpoint_opts;

/* clang-format off */
#define RR_CHECKPOINT_OPTS_INIT \
    {sizeof(rr_checkpoint_opts), RR_FOREVER, NULL, NULL, NULL, RR_IO_AUTO, true, false, {0}}
/* clang-format on */
RR_API void rr_checkpoint_opts_init(rr_checkpoint_opts *opts, size_t size);

/* Saves the table in the directory `path`, which is created if need be, in place of any checkpoint
 * there. It writes only the rows that the directory lacks. No writer or reader waits for a save,
 * and a monitor's handle will do.
 *
 * Once this returns, the checkpoint outlives a power loss. Whatever happens before that, the
 * directory holds the old checkpoint or the new one, whole.
 *
 * It gives RR_NO_SPACE if the disk is full, and RR_CORRUPT if the table is damaged. It gives
 * RR_EXISTS if the directory has a file "manifest" that is not ours, or is of a later format; and
 * if the table was replaced or removed, and the checkpoint there is its successor's.
 *
 * Caveat: rows that writers evict before they are copied are left out, and counted in `missed`. If
 * that is nearly every row, again and again, it gives RR_BUSY. Slow the writers down, or give the
 * table a larger capacity. */
RR_API int rr_save(rr_table *table, const char *path, const rr_checkpoint_opts *opts);

#define RR_AS_SAVED (-1)

/* Each option means what it does in rr_create_opts. */
typedef struct rr_load_opts {
    size_t size;
    const char *name;
    rr_if_exists if_exists; /* with RR_IF_EXISTS_OPEN, a table that exists is left as it is */
    uint32_t mode;
    /* If neither of these two is given, the table has the saved capacity. With a smaller one, each
     * ring keeps its newest rows. */
    uint64_t capacity;
    const uint64_t *capacities;
    size_t capacity_count; /* must be the number of writers */
    uint64_t memory;       /* 0 for as saved; with less, the oldest rows may not fit */
    /* Each of these four may be RR_AS_SAVED. */
    int64_t min_size;
    int64_t stall_timeout_ns;
    int32_t readers;
    int32_t leases;
    uint32_t chunk_rows;
    rr_numa numa;
    const uint32_t *nodes;
    uint32_t node_count;
    bool huge_pages;
    uint8_t reserved[3]; /* zero */
    uint64_t group;
    const char *file;
} rr_load_opts;

/* clang-format off */
#define RR_LOAD_OPTS_INIT \
    {sizeof(rr_load_opts), NULL, RR_IF_EXISTS_ERROR, 0600, 0, NULL, 0, 0, RR_AS_SAVED, \
     RR_AS_SAVED, RR_AS_SAVED, RR_AS_SAVED, 0, RR_NUMA_AUTO, NULL, 0, false, {0}, 0, NULL}
/* clang-format on */
RR_API void rr_load_opts_init(rr_load_opts *opts, size_t size);

/* Makes a new table from a checkpoint. The table appears only once it is whole. Rows keep their
 * ids, and episodes that were open are cut.
 *
 * It gives RR_NOT_FOUND if `path` has no checkpoint, and RR_CORRUPT if the checkpoint is damaged or
 * of a later format. It gives RR_INVALID for a wrong option, which includes a capacity that is too
 * small for what a named consumer has yet to acknowledge. */
RR_API int rr_load(const char *path, const rr_load_opts *table_opts, const rr_checkpoint_opts *opts,
                   rr_table **table);

/* Reads and verifies every byte of a checkpoint, and creates nothing. It fails as rr_load()
 * does. */
RR_API int rr_check_checkpoint(const char *path, const rr_checkpoint_opts *opts);

RR_END

#endif
