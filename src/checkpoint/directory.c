#include "checkpoint/directory.h"

#include "base/sized.h"
#include "ring/wait.h"

#include <inttypes.h>

/* A hook, or a Python signal handler that it runs, may start a save inside another. That must not
 * wait, since the lock may be its own thread's. */
static _Thread_local unsigned locks_held;

static int check_options(const rr_checkpoint_opts *opts)
{
    RRI_CHECK_RESERVED(opts);
    if ((unsigned)opts->io > RR_IO_PLAIN)
        return rri_fail(RR_INVALID, "%d is no method of `io`", (int)opts->io);
    if (opts->result)
        RRI_TRY(rri_check_size(opts->result->size, RRI_FIRST_CHECKPOINT_RESULT_SIZE));
    return rri_check_timeout(opts->timeout_ns);
}

static void explain_lock(const struct rri_wait *wait, char *text, size_t size)
{
    rri_append(text, size, "the directory %s, which another save or load is using",
               (const char *)wait->context);
}

static int try_lock(void *argument)
{
    const struct rri_checkpoint_dir *dir = argument;
    return rri_directory_try_lock(&dir->directory, dir->saving);
}

static int lock_directory(struct rri_checkpoint_dir *dir)
{
    struct rri_wait wait = {.timeout_ns = locks_held ? 0 : dir->opts->timeout_ns,
                            .explain = explain_lock,
                            .context = dir->directory.path};
    RRI_TRY(rri_await_lock(&wait, try_lock, dir));
    dir->locked = true;
    locks_held++;
    return RR_OK;
}

int rri_checkpoint_dir_open(struct rri_checkpoint_dir *dir, const char *path,
                            const rr_checkpoint_opts *opts, bool saving)
{
    RRI_REQUIRE(path);
    RRI_TAKE_OPTS_INTO(&dir->resized_opts, opts, rr_checkpoint_opts);
    RRI_TRY(check_options(opts));
    if (!*path)
        return rri_fail(RR_INVALID, "the path of the checkpoint is empty");
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
        return rri_fail(RR_INVALID, "checkpoints need a little-endian processor");
    dir->opts = opts;
    dir->saving = saving;
    int status = rri_directory_open(&dir->directory, path, saving);
    if (status == RR_NOT_FOUND)
        return rri_fail(status, "there is no checkpoint at %s: %s", path, rr_last_error());
    return status < 0 ? status : lock_directory(dir);
}

void rri_checkpoint_dir_close(struct rri_checkpoint_dir *dir)
{
    rri_queue_close(&dir->queue);
    rri_directory_close(&dir->directory);
    locks_held -= dir->locked;
    rri_manifest_free(&dir->manifest);
}

int rri_report_progress(struct rri_checkpoint_dir *dir, uint64_t bytes)
{
    const rr_checkpoint_opts *opts = dir->opts;
    dir->done = rri_min(dir->done + bytes, dir->total);
    if (opts->progress && opts->progress(opts->progress_context, dir->done, dir->total))
        return rri_fail(RR_INTERRUPTED, "interrupted after %s of %s of the checkpoint at %s",
                        rri_bytes(dir->done).text, rri_bytes(dir->total).text, dir->directory.path);
    return RR_OK;
}

void rri_report_result(const struct rri_checkpoint_dir *dir, uint64_t segment_bytes, uint64_t rows,
                       uint64_t missed)
{
    rr_checkpoint_result *result = dir->opts->result;
    const struct rri_manifest_header *header = &dir->manifest.header;
    if (!result)
        return;
    rr_checkpoint_result found = {
        .rows = rows,
        .missed = missed,
        .bytes = header->bytes + segment_bytes,
        .transferred = header->bytes + dir->queue.transferred,
        .saved_at = header->saved_at,
        .format = header->format,
        .io = rri_queue_method(&dir->queue),
        .uring_errno = dir->queue.uring_errno,
        .direct = dir->queue.transferred && !dir->queue.buffered,
    };
    rri_fill_sized(result, &found, sizeof found);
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
