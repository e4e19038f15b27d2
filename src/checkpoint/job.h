/* What a save, a load and a check have in common: a locked directory, a queue, and a report. */
#ifndef RR_CHECKPOINT_JOB_H
#define RR_CHECKPOINT_JOB_H

#include "checkpoint/manifest.h"
#include "os/queue.h"

struct rri_job {
    const rr_checkpoint_opts *opts;
    struct rri_directory directory;
    struct rri_queue queue;
    struct rri_manifest manifest; /* the one being written, or read */
    uint64_t done;                /* bytes, for the progress hook */
    uint64_t total;
    bool locked;
};

/* Checks the options, and opens and locks the directory. The job starts zeroed, must not move, and
 * is to be ended also after a failure. */
int rri_job_begin(struct rri_job *job, const char *path, const rr_checkpoint_opts *opts,
                  bool saving);
void rri_job_end(struct rri_job *job);

/* Counts bytes as done, and tells the progress hook. */
int rri_job_advance(struct rri_job *job, uint64_t bytes);

/* Fills in the caller's result. */
void rri_job_report(const struct rri_job *job, uint64_t segment_bytes, uint64_t rows,
                    uint64_t missed);

/* The names of a save's own files. A draft is a manifest before its rename. */
struct rri_phrase rri_segment_name(uint64_t table_id, uint64_t tag);
struct rri_phrase rri_draft_name(uint64_t table_id, uint64_t tag);

/* Opens one of a manifest's segments, which must be there and have its size. */
int rri_segment_open(struct rri_file *file, const struct rri_directory *directory,
                     const struct rri_manifest *manifest, uint64_t index);

#endif
