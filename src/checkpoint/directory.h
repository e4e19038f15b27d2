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
    bool saving; /* so it has the directory to itself */
    bool locked;
    rr_checkpoint_opts resized_opts;
};

/* Checks the options, and opens and locks the directory. `dir` starts zeroed, must not move, and
 * is to be closed also after a failure. */
int rri_checkpoint_dir_open(struct rri_checkpoint_dir *dir, const char *path,
                            const rr_checkpoint_opts *opts, bool saving);
void rri_checkpoint_dir_close(struct rri_checkpoint_dir *dir);

/* Counts bytes as done, and tells the progress hook. */
int rri_report_progress(struct rri_checkpoint_dir *dir, uint64_t bytes);

/* Fills in the caller's result. */
void rri_report_result(const struct rri_checkpoint_dir *dir, uint64_t segment_bytes, uint64_t rows,
                       uint64_t missed);

/* The names of a save's own files. A draft is a manifest before its rename. */
struct rri_phrase rri_segment_name(uint64_t table_id, uint64_t tag);
struct rri_phrase rri_draft_name(uint64_t table_id, uint64_t tag);

/* Opens one of a manifest's segments, which must be there and have its size. */
int rri_segment_open(struct rri_file *file, const struct rri_directory *directory,
                     const struct rri_manifest *manifest, uint64_t index);

#endif
