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
#include "checkpoint/manifest_file.h"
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
    struct rri_manifest old;
    bool drafted;
    bool may_stand; /* the rename was tried, and on NFS one that fails may yet have renamed */
};

static int fail_not_ours(void)
{
    return rri_fail(RR_EXISTS, "will not overwrite %s; remove it, or save to another directory",
                    rr_last_error());
}

/* Reads the checkpoint that is there, clears away what killed saves left, and reuses what it can.
 */
static int build_on_old(struct save *save)
{
    const struct rri_directory *directory = &save->dir.directory;
    struct rri_file file;
    int status = rri_file_open(&file, directory, RRI_MANIFEST_NAME);
    if (status == RR_NOT_FOUND)
        return rri_sweep(directory, &save->old);
    if (status < 0)
        return status == RR_CORRUPT ? fail_not_ours() : status;
    status = rri_manifest_read(&save->old, &file);
    rri_file_close(&file);
    /* A damaged checkpoint is replaced, but nothing of it goes before the new one stands. */
    if (status == RR_CORRUPT)
        return RR_OK;
    if (status < 0)
        return status == RR_EXISTS ? fail_not_ours() : status;
    RRI_TRY(rri_sweep(directory, &save->old));
    return rri_reuse(&save->segments, save->capture.table, &save->old, file.modified,
                     save->capture.kept);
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
    capture->priorities.segments = capture->rows.segments = segments;
    capture->kept = calloc(rri_ring_count(table), sizeof *capture->kept);
    if (!capture->kept)
        return rri_fail_memory();
    RRI_TRY(rri_queue_open(&dir->queue, dir->opts->io, stripe_bytes));
    int status = build_on_old(save);
    rri_manifest_free(&save->old);
    return status;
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
    RRI_TRY(rri_segment_writer_finish(&save->capture.priorities));
    RRI_TRY(rri_segment_writer_finish(&save->capture.rows));
    RRI_TRY(rri_report_progress(dir, dir->total));
    RRI_TRY(write_draft(save));
    RRI_TRY(rri_directory_sync(&dir->directory));
    RRI_CRASH_POINT("save.drafted");
    save->may_stand = true;
    RRI_TRY(rri_directory_rename(&dir->directory, draft_name(save).text, RRI_MANIFEST_NAME));
    RRI_CRASH_POINT("save.renamed");
    return rri_sweep(&dir->directory, &dir->manifest);
}

static void announce(const struct save *save, const rr_table *table)
{
    const struct rri_manifest *manifest = &save->dir.manifest;
    struct rri_control *control = table->shared.control;
    uint64_t rows = rri_manifest_rows(manifest);
    uint64_t missed = save->capture.wanted - rows;
    rri_report_result(&save->dir, rri_manifest_segment_bytes(manifest), rows, missed);
    if (table->monitor)
        return;
    RRI_POKE(&control->saved_rows, rows);
    RRI_POKE(&control->missed_rows, missed);
    RRI_POKE(&control->saved_at, manifest->header.saved_at);
    atomic_fetch_add(&control->saves, 1);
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
    int status = rri_checkpoint_dir_open(&save->dir, path, opts, true);
    if (status == RR_OK)
        status = prepare(save, table);
    if (status == RR_OK)
        status = write_checkpoint(save);
    if (status == RR_OK)
        announce(save, table);
    rri_queue_close(&save->dir.queue);
    rri_segment_writer_close(&save->capture.priorities);
    rri_segment_writer_close(&save->capture.rows);
    if (!save->may_stand)
        remove_own_files(save);
    rri_checkpoint_dir_close(&save->dir);
    free(save->capture.kept);
    free(save);
    return status;
}
