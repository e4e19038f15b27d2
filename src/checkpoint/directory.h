/* A checkpoint's directory, while one save, load or check has it open: its lock, its manifest, the
 * queue for its segments, and what the caller is told. */
#ifndef RR_CHECKPOINT_DIRECTORY_H
#define RR_CHECKPOINT_DIRECTORY_H

#include "checkpoint/manifest.h"
#include "os/queue.h"

struct rri_checkpoint_dir {
    const rr_checkpoint_opts *opts;
    struct rri_directory directory;
    struct rri_queue queue;
    struct rri_manifest manifest; /* the one being written, or read */
    uint64_t done;                /* bytes, for the progress hook */
    uint64_t total;
    uint64_t saved_table; /* the id of the table that is being saved; 0 in a load or a check */
    bool full;            /* a save reuses nothing */
    rr_checkpoint_result result; /* zeroed until the call has succeeded */

    /* See lock.h. */
    struct rri_checkpoint_dir *next_call;
    bool locked;
    bool borrows_lock;
    bool superseded;

    rr_checkpoint_opts resized_opts;
};

/* Checks the options, and opens and locks the directory. `dir` starts zeroed, must not move, and
 * is to be closed also after a failure. */
int rri_checkpoint_dir_open(struct rri_checkpoint_dir *dir, const char *path,
                            const rr_checkpoint_opts *opts, uint64_t saved_table);
void rri_checkpoint_dir_close(struct rri_checkpoint_dir *dir);

/* Counts bytes as done, and tells the progress hook. It fails if the hook asks for that, has forked
 * and this is the child, or has superseded this save. */
int rri_report_progress(struct rri_checkpoint_dir *dir, uint64_t bytes);

/* Fills in the result, and delivers it. */
void rri_report_result(struct rri_checkpoint_dir *dir, uint64_t segment_bytes, uint64_t rows,
                       uint64_t missed);

/* Copies the result to the caller's struct. */
void rri_deliver_result(const struct rri_checkpoint_dir *dir);

/* The names of a save's own files. A draft is a manifest before its rename. */
struct rri_phrase rri_segment_name(uint64_t table_id, uint64_t tag);
struct rri_phrase rri_draft_name(uint64_t table_id, uint64_t tag);

/* Opens one of a manifest's segments, which must be there and have its size. */
int rri_segment_open(struct rri_file *file, const struct rri_directory *directory,
                     const struct rri_manifest *manifest, uint64_t index);

#endif
