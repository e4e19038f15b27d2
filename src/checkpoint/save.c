/* rr_save(). The order of its steps is what makes it survive a crash:
 *
 *   1. New segments are written and synced, and so is the manifest, as a draft.
 *   2. The directory is synced, so that their names last.
 *   3. The draft is renamed over the manifest. This is the one step that changes the checkpoint.
 *   4. The directory is synced, so that the old manifest cannot come back.
 *   5. The segments that only the old manifest listed are deleted. */
#include "base/testing.h"
#include "checkpoint/capture.h"
#include "checkpoint/config_codec.h"
#include "checkpoint/history.h"
#include "checkpoint/lock.h"
#include "checkpoint/manifest_file.h"
#include "checkpoint/replace.h"
#include "checkpoint/reuse.h"
#include "checkpoint/sweep.h"
#include "checkpoint/validate.h"
#include "os/process.h"

#include <stdlib.h>

/* A segment is deleted only when all its rows are evicted, so it is a small part of the table. */
#define SEGMENTS_PER_TABLE 16
#define LEAST_SEGMENT_STRIPES 4

struct save {
    struct rri_checkpoint_dir dir;
    struct rri_new_segments segments;
    struct rri_capture capture;
    struct rri_manifest old; /* zeroed if the directory has none, or a damaged one */
    int64_t old_modified;    /* the time of its file */
    bool old_is_damaged;
    bool drafted;
    bool may_stand; /* the rename was tried, and on NFS one that fails may yet have renamed */
};

static int fail_not_ours(void)
{
    return rri_fail(RR_EXISTS, "will not overwrite %s; remove it, or save to another directory",
                    rr_last_error());
}

static int read_old(struct save *save)
{
    struct rri_file file;
    int status = rri_file_open(&file, &save->dir.directory, RRI_MANIFEST_NAME);
    if (status == RR_NOT_FOUND)
        return RR_OK;
    if (status < 0)
        return status == RR_CORRUPT ? fail_not_ours() : status;
    status = rri_manifest_read(&save->old, &file);
    save->old_modified = file.modified;
    rri_file_close(&file);
    if (status != RR_CORRUPT)
        return status == RR_EXISTS ? fail_not_ours() : status;
    save->old_is_damaged = true;
    rri_manifest_free(&save->old);
    return RR_OK;
}

/* Clears away what killed saves left, and reuses what it can of the checkpoint that is there. */
static int build_on_old(struct save *save, const rr_table *table)
{
    RRI_TRY(read_old(save));
    RRI_TRY(rri_check_before_copy(&save->dir, table, &save->old));
    /* Nothing of a damaged checkpoint goes before the new one stands. Nor do the files of a save
     * that this one has interrupted, which carries on if this one fails. */
    if (!save->old_is_damaged && !save->dir.borrows_lock)
        RRI_TRY(rri_sweep(&save->dir.directory, &save->old));
    return rri_reuse(&save->segments, table, &save->old, save->old_modified, save->capture.kept);
}

static int prepare(struct save *save, const rr_table *table)
{
    struct rri_checkpoint_dir *dir = &save->dir;
    struct rri_new_segments *segments = &save->segments;
    RRI_TRY(rri_config_to_manifest(&table->config, &dir->manifest));
    uint64_t stripe_bytes = dir->manifest.header.stripe_bytes = rri_stripe_bytes();
    uint64_t stripes =
        RRI_SMALL_STRIPES ? 0 : table->config.layout.bytes / SEGMENTS_PER_TABLE / stripe_bytes;
    segments->dir = dir;
    segments->mode = table->mode & 0666;
    segments->segment_bytes =
        rri_min(rri_max(stripes, LEAST_SEGMENT_STRIPES) * stripe_bytes, RRI_MAX_SEGMENT_BYTES);
    RRI_TRY(rri_entropy(&segments->first_tag));
    segments->next_tag = segments->first_tag;

    struct rri_capture *capture = &save->capture;
    capture->table = table;
    capture->dir = dir;
    capture->old = &save->old;
    capture->changing.segments = capture->rows.segments = segments;
    capture->kept = calloc(rri_ring_count(table), sizeof *capture->kept);
    if (!capture->kept)
        return rri_fail_memory();
    RRI_TRY(build_on_old(save, table));
    return rri_queue_open(&dir->queue, dir->opts->io, stripe_bytes);
}

static struct rri_phrase draft_name(const struct save *save)
{
    return rri_draft_name(save->dir.manifest.header.table_id, save->segments.first_tag);
}

static int write_draft(struct save *save)
{
    struct rri_checkpoint_dir *dir = &save->dir;
    RRI_TRY(rri_manifest_trim(&dir->manifest));
    /* A damaged table must not replace a good checkpoint with one that will not load. */
    int status = rri_manifest_validate(&dir->manifest);
    if (status < 0)
        return rri_fail(status, "table \"%s\" is damaged: %s", save->capture.table->name,
                        rr_last_error());
    struct rri_file file;
    RRI_TRY(rri_file_create(&file, &dir->directory, draft_name(save).text, save->segments.mode));
    save->drafted = true;
    RRI_CRASH_POINT("save.drafting");
    status = rri_manifest_write(&dir->manifest, &file);
    rri_file_close(&file);
    return status;
}

static int write_checkpoint(struct save *save)
{
    struct rri_checkpoint_dir *dir = &save->dir;
    RRI_TRY(rri_capture(&save->capture));
    RRI_TRY(rri_segment_writer_finish(&save->capture.changing));
    RRI_TRY(rri_segment_writer_finish(&save->capture.rows));
    RRI_TRY(rri_report_progress(dir, dir->total));
    RRI_TRY(rri_check_after_copy(dir, save->capture.table, &save->old, save->capture.kept));
    RRI_TRY(write_draft(save));
    RRI_TRY(rri_directory_sync(&dir->directory));
    RRI_CRASH_POINT("save.drafted");
    save->may_stand = true;
    RRI_TRY(rri_directory_rename(&dir->directory, draft_name(save).text, RRI_MANIFEST_NAME));
    RRI_CRASH_POINT("save.renamed");
    return rri_sweep(&dir->directory, &dir->manifest);
}

static void announce(struct save *save, const rr_table *table)
{
    const struct rri_manifest *manifest = &save->dir.manifest;
    uint64_t rows = rri_manifest_rows(manifest);
    uint64_t missed = save->capture.wanted - rows;
    rri_report_result(&save->dir, rri_manifest_segment_bytes(manifest), rows, missed);
    rri_remember_save(table, manifest, missed);
}

static void remove_own_files(const struct save *save)
{
    const struct rri_directory *directory = &save->dir.directory;
    uint64_t table_id = save->dir.manifest.header.table_id;
    for (uint64_t tag = save->segments.first_tag; tag != save->segments.next_tag; tag++)
        rri_directory_remove(directory, rri_segment_name(table_id, tag).text);
    if (save->drafted)
        rri_directory_remove(directory, draft_name(save).text);
}

int rr_save(rr_table *table, const char *path, const rr_checkpoint_opts *opts)
{
    RRI_REQUIRE(table);
    struct save *save = calloc(1, sizeof *save);
    if (!save)
        return rri_fail_memory();
    int status = rri_checkpoint_dir_open(&save->dir, path, opts, table->config.id);
    if (status == RR_OK)
        status = prepare(save, table);
    if (status == RR_OK)
        status = write_checkpoint(save);
    if (status == RR_OK)
        announce(save, table);
    if (save->may_stand)
        rri_supersede_outer_saves(&save->dir);
    /* A save in this one's progress hook has done its job. */
    if (status == RR_BUSY && save->dir.result.saved_at) {
        rri_deliver_result(&save->dir);
        status = RR_OK;
    }
    rri_queue_close(&save->dir.queue);
    rri_segment_writer_close(&save->capture.changing);
    rri_segment_writer_close(&save->capture.rows);
    /* In a forked child, the files are the parent's. */
    if (!save->may_stand && rri_lock_is_ours(&save->dir.directory.lock))
        remove_own_files(save);
    rri_checkpoint_dir_close(&save->dir);
    rri_manifest_free(&save->old);
    free(save->capture.kept);
    free(save);
    return status;
}
