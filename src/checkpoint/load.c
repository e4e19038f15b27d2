/* rr_load() and rr_check_checkpoint(). */
#include "checkpoint/outline.h"
#include "checkpoint/restore.h"
#include "checkpoint/reuse.h"
#include "checkpoint/scan.h"
#include "os/room.h"
#include "os/testing.h"
#include "table/create.h"
#include "table/options.h"

static int read_manifest(struct rri_job *job)
{
    struct rri_file file;
    int status = rri_file_open(&file, &job->directory, RRI_MANIFEST_NAME);
    if (status == RR_NOT_FOUND)
        return rri_fail(status, "there is no checkpoint at %s: it has no file \"%s\"",
                        job->directory.path, RRI_MANIFEST_NAME);
    if (status == RR_OK)
        status = rri_manifest_read(&job->manifest, &file);
    rri_file_close(&file);
    return status == RR_EXISTS ? RR_CORRUPT : status;
}

/* All that can be found wrong without reading a segment or reserving memory. */
static int examine(struct rri_job *job, const rr_load_opts *table_opts, rr_table **table)
{
    RRI_TRY(read_manifest(job));
    int status = rri_design_saved(&job->manifest, table_opts, table);
    if (status == RR_CORRUPT)
        return rri_fail(status, "%s/%s: %s", job->directory.path, RRI_MANIFEST_NAME,
                        rr_last_error());
    RRI_TRY(status);
    for (uint64_t i = 0; i < rri_count_of(&job->manifest, RRI_PART_SEGMENTS); i++) {
        struct rri_file file;
        RRI_TRY(rri_segment_open(&file, &job->directory, &job->manifest, i));
        rri_file_close(&file);
    }
    return rri_queue_open(&job->queue, job->opts->io, job->manifest.header.stripe_bytes);
}

static int fill(void *job, rr_table *table)
{
    RRI_TRY(rri_restore(job, table));
    RRI_CRASH_POINT("load.filled");
    return RR_OK;
}

/* If the table that is to be replaced has to go first to make room, it must not go for a
 * checkpoint that turns out to be damaged. */
static int verify_before_replacing(struct rri_job *job, const rr_table *table)
{
    struct rri_room room;
    RRI_TRY(rri_room(&room));
    return table->description.layout.bytes > room.bytes ? rri_scan_segments(job, NULL, NULL)
                                                        : RR_OK;
}

static int load_into(struct rri_job *job, rr_table *fresh, rr_if_exists if_exists, rr_table **table)
{
    uint64_t saved_rows = rri_manifest_rows(&job->manifest);
    uint64_t saved_bytes = rri_manifest_segment_bytes(&job->manifest);
    RRI_TRY(rri_fit_rings(&job->manifest, fresh));
    RRI_TRY(rri_trim(&job->manifest));
    if (if_exists == RR_IF_EXISTS_REPLACE)
        RRI_TRY(verify_before_replacing(job, fresh));
    RRI_TRY(rri_table_establish(fresh, if_exists, fill, job, table));
    uint64_t rows = rri_manifest_rows(&job->manifest);
    bool loaded = *table == fresh;
    rri_job_report(job, saved_bytes, loaded ? rows : 0, loaded ? saved_rows - rows : 0);
    return RR_OK;
}

int rr_load(const char *path, const rr_load_opts *table_opts, const rr_checkpoint_opts *opts,
            rr_table **table)
{
    RRI_REQUIRE(table);
    *table = NULL;
    RRI_TAKE_OPTS(table_opts, rr_load_opts, RR_LOAD_OPTS_INIT);
    RRI_CHECK_RESERVED(table_opts);
    struct rri_job job = {0};
    rr_table *fresh = NULL;
    int status = rri_job_begin(&job, path, opts, false);
    if (status == RR_OK)
        status = examine(&job, table_opts, &fresh);
    if (status == RR_OK)
        status = load_into(&job, fresh, table_opts->if_exists, table);
    rr_close(fresh);
    rri_job_end(&job);
    return status;
}

int rr_check_checkpoint(const char *path, const rr_checkpoint_opts *opts)
{
    static const rr_load_opts as_saved = RR_LOAD_OPTS_INIT;
    struct rri_job job = {0};
    rr_table *design = NULL;
    int status = rri_job_begin(&job, path, opts, false);
    if (status == RR_OK)
        status = examine(&job, &as_saved, &design);
    if (status == RR_OK)
        status = rri_scan_segments(&job, NULL, NULL);
    if (status == RR_OK)
        rri_job_report(&job, rri_manifest_segment_bytes(&job.manifest),
                       rri_manifest_rows(&job.manifest), 0);
    rr_close(design);
    rri_job_end(&job);
    return status;
}
