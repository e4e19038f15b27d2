#include "checkpoint/directory.h"

#include "base/sized.h"
#include "checkpoint/lock.h"
#include "ring/wait.h"

#include <inttypes.h>

static int check_options(const rr_checkpoint_opts *opts)
{
    RRI_CHECK_RESERVED(opts);
    if ((unsigned)opts->io > RR_IO_PLAIN)
        return rri_fail(RR_INVALID, "%d is no method of `io`", (int)opts->io);
    if (opts->result)
        RRI_TRY(rri_check_size(opts->result->size, RRI_FIRST_CHECKPOINT_RESULT_SIZE));
    return rri_check_timeout(opts->timeout_ns);
}

int rri_checkpoint_dir_open(struct rri_checkpoint_dir *dir, const char *path,
                            const rr_checkpoint_opts *opts, uint64_t saved_table)
{
    RRI_REQUIRE(path);
    RRI_TAKE_OPTS_INTO(&dir->resized_opts, opts, rr_checkpoint_opts);
    RRI_TRY(check_options(opts));
    if (!*path)
        return rri_fail(RR_INVALID, "the path of the checkpoint is empty");
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
        return rri_fail(RR_INVALID, "checkpoints need a little-endian processor");
    dir->opts = opts;
    dir->saved_table = saved_table;
    dir->full = opts->full;
    int status = rri_directory_open(&dir->directory, path, saved_table != 0);
    if (status == RR_NOT_FOUND)
        return rri_fail(status, "there is no checkpoint at %s: %s", path, rr_last_error());
    return status < 0 ? status : rri_checkpoint_lock(dir);
}

void rri_checkpoint_dir_close(struct rri_checkpoint_dir *dir)
{
    rri_queue_close(&dir->queue);
    rri_checkpoint_forget_lock(dir);
    rri_directory_close(&dir->directory);
    rri_manifest_free(&dir->manifest);
}

int rri_report_progress(struct rri_checkpoint_dir *dir, uint64_t bytes)
{
    const rr_checkpoint_opts *opts = dir->opts;
    dir->done = rri_min(dir->done + bytes, dir->total);
    bool ends = opts->progress && opts->progress(opts->progress_context, dir->done, dir->total);
    if (!rri_lock_is_ours(&dir->directory.lock))
        return rri_fail_inherited("call");
    if (ends)
        return rri_fail(RR_INTERRUPTED, "interrupted after %s of %s of the checkpoint at %s",
                        rri_bytes(dir->done).text, rri_bytes(dir->total).text, dir->directory.path);
    if (dir->superseded)
        return rri_fail(RR_BUSY, "a save to %s interrupted this one, and then failed; save again",
                        dir->directory.path);
    return RR_OK;
}

void rri_deliver_result(const struct rri_checkpoint_dir *dir)
{
    if (dir->opts->result)
        rri_fill_sized(dir->opts->result, &dir->result, sizeof dir->result);
}

void rri_report_result(struct rri_checkpoint_dir *dir, uint64_t segment_bytes, uint64_t rows,
                       uint64_t missed)
{
    const struct rri_manifest_header *header = &dir->manifest.header;
    dir->result = (rr_checkpoint_result){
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
    rri_deliver_result(dir);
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
