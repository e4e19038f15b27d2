#include "checkpoint/job.h"

#include "table/options.h"
#include "table/wait.h"

#include <inttypes.h>

/* A hook, or a Python signal handler that it runs, may start a job inside another. That must not
 * wait, since the lock may be its own thread's. */
static _Thread_local unsigned jobs_with_locks;

static int check_options(const rr_checkpoint_opts *opts)
{
    RRI_CHECK_RESERVED(opts);
    if ((unsigned)opts->io > RR_IO_PLAIN)
        return rri_fail(RR_INVALID, "%d is no method of `io`", (int)opts->io);
    if (opts->result)
        RRI_TRY(rri_check_result_size(opts->result->size, sizeof *opts->result));
    return rri_check_timeout(opts->timeout_ns);
}

static void explain_lock(const struct rri_wait *wait, char *text, size_t size)
{
    rri_append(text, size, "the directory %s, which another save or load is using",
               (const char *)wait->context);
}

static int lock_directory(struct rri_job *job, bool exclusive)
{
    struct rri_wait wait = {.timeout_ns = jobs_with_locks ? 0 : job->opts->timeout_ns,
                            .explain = explain_lock,
                            .context = job->directory.path};
    int status;
    while ((status = rri_directory_try_lock(&job->directory, exclusive)) == 0) {
        status = rri_nap(&wait, RRI_NOT_WAITING);
        if (status < 0)
            return status == RR_TIMEOUT ? RR_BUSY : status;
    }
    RRI_TRY(status);
    job->locked = true;
    jobs_with_locks++;
    return RR_OK;
}

int rri_job_begin(struct rri_job *job, const char *path, const rr_checkpoint_opts *opts,
                  bool saving)
{
    RRI_REQUIRE(path);
    RRI_TAKE_OPTS(opts, rr_checkpoint_opts, RR_CHECKPOINT_OPTS_INIT);
    RRI_TRY(check_options(opts));
    if (!*path)
        return rri_fail(RR_INVALID, "the path of the checkpoint is empty");
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
        return rri_fail(RR_INVALID, "checkpoints need a little-endian processor");
    job->opts = opts;
    int status = rri_directory_open(&job->directory, path, saving);
    if (status == RR_NOT_FOUND)
        return rri_fail(status, "there is no checkpoint at %s: no such directory", path);
    return status < 0 ? status : lock_directory(job, saving);
}

void rri_job_end(struct rri_job *job)
{
    rri_queue_close(&job->queue);
    rri_directory_close(&job->directory);
    jobs_with_locks -= job->locked;
    rri_manifest_free(&job->manifest);
}

int rri_job_advance(struct rri_job *job, uint64_t bytes)
{
    const rr_checkpoint_opts *opts = job->opts;
    job->done = rri_min(job->done + bytes, job->total);
    if (opts->progress && opts->progress(opts->progress_context, job->done, job->total))
        return rri_fail(RR_INTERRUPTED, "interrupted after %s of %s of the checkpoint at %s",
                        rri_bytes(job->done).text, rri_bytes(job->total).text, job->directory.path);
    return RR_OK;
}

void rri_job_report(const struct rri_job *job, uint64_t segment_bytes, uint64_t rows,
                    uint64_t missed)
{
    rr_checkpoint_result *result = job->opts->result;
    const struct rri_manifest_header *header = &job->manifest.header;
    if (!result)
        return;
    (void)rri_begin_result(result, sizeof *result); /* its size was checked */
    *result = (rr_checkpoint_result){
        .size = result->size,
        .rows = rows,
        .missed = missed,
        .bytes = header->bytes + segment_bytes,
        .transferred = header->bytes + job->queue.transferred,
        .saved_at = header->saved_at,
        .format = header->format,
        .io = rri_queue_method(&job->queue),
        .uring_errno = job->queue.uring_errno,
        .direct = job->queue.transferred && !job->queue.buffered,
    };
}

static struct rri_phrase own_name(uint64_t table_id, uint64_t tag, const char *kind)
{
    struct rri_phrase name = {""};
    rri_append(name.text, sizeof name.text, "%016" PRIx64 "-%016" PRIx64 ".%s", table_id, tag,
               kind);
    return name;
}

struct rri_phrase rri_segment_name(uint64_t table_id, uint64_t tag)
{
    return own_name(table_id, tag, "segment");
}

struct rri_phrase rri_draft_name(uint64_t table_id, uint64_t tag)
{
    return own_name(table_id, tag, "draft");
}

int rri_segment_open(struct rri_file *file, const struct rri_directory *directory,
                     const struct rri_manifest *manifest, uint64_t index)
{
    const struct rri_segment *segment = &manifest->segments[index];
    struct rri_phrase name = rri_segment_name(manifest->header.table_id, segment->tag);
    int status = rri_file_open(file, directory, name.text);
    if (status == RR_NOT_FOUND)
        return rri_fail(RR_CORRUPT, "%s/%s is missing", directory->path, name.text);
    if (status < 0 || file->bytes == segment->bytes)
        return status;
    rri_file_close(file);
    return rri_fail(RR_CORRUPT, "%s/%s is %s: it has %s bytes, not %s", directory->path, name.text,
                    file->bytes < segment->bytes ? "truncated" : "too long",
                    rri_number(file->bytes).text, rri_number(segment->bytes).text);
}
