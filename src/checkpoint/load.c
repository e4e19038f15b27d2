/* rr_load() and rr_check_checkpoint(). */
#include "base/sized.h"
#include "base/testing.h"
#include "checkpoint/config_codec.h"
#include "checkpoint/manifest_file.h"
#include "checkpoint/restore.h"
#include "checkpoint/segment_reader.h"
#include "schema/options.h"
#include "table/create.h"
#include "table/plan.h"

#include <stdlib.h>

static int read_manifest(struct rri_checkpoint_dir *dir)
{
    struct rri_file file;
    int status = rri_file_open(&file, &dir->directory, RRI_MANIFEST_NAME);
    if (status == RR_NOT_FOUND)
        return rri_fail(status, "there is no checkpoint at %s: it has no file \"%s\"",
                        dir->directory.path, RRI_MANIFEST_NAME);
    if (status == RR_OK)
        status = rri_manifest_read(&dir->manifest, &file);
    rri_file_close(&file);
    return status == RR_EXISTS ? RR_CORRUPT : status;
}

/* Opens a checkpoint, and finds all that is wrong with it short of reading a segment. */
static int examine(struct rri_checkpoint_dir *dir, const char *path, const rr_checkpoint_opts *opts,
                   struct rri_config *saved)
{
    RRI_TRY(rri_checkpoint_dir_open(dir, path, opts, 0));
    RRI_TRY(read_manifest(dir));
    int status = rri_config_from_manifest(saved, &dir->manifest);
    if (status == RR_CORRUPT)
        return rri_fail(status, "%s/%s: %s", path, RRI_MANIFEST_NAME, rr_last_error());
    RRI_TRY(status);
    for (uint64_t i = 0; i < rri_count_of(&dir->manifest, RRI_ARRAY_SEGMENTS); i++) {
        struct rri_file file;
        RRI_TRY(rri_segment_open(&file, &dir->directory, &dir->manifest, i));
        rri_file_close(&file);
    }
    return rri_queue_open(&dir->queue, dir->opts->io, dir->manifest.header.stripe_bytes);
}

/* Makes `config` the saved one, with the changes that the caller asks for. */
static int change_config(struct rri_config *config, const struct rri_config *saved,
                         const rr_load_opts *changes)
{
    RRI_CHECK_ARRAY(changes, capacities, capacity_count);
    if (changes->capacities && changes->capacity_count != saved->settings.writers)
        return rri_fail(RR_INVALID, "the checkpoint has %u writers, but %zu capacities were given",
                        saved->settings.writers, changes->capacity_count);
    if (changes->min_size < RR_AS_SAVED)
        return rri_fail(RR_INVALID, "`min_size` is negative");
    RRI_TRY(rri_check_fits_disk(changes->file && changes->stall_timeout_ns > 0 ? "stall_timeout"
                                                                               : NULL));
    rr_create_opts opts;
    RRI_TRY(rri_config_to_opts(saved, &opts));
    const uint64_t *saved_capacities = opts.capacities;
    if (changes->capacity || changes->capacities)
        opts.capacities = changes->capacities;
    opts.chunk_rows = changes->chunk_rows;
    opts.file = changes->file;
    if (changes->memory)
        opts.memory = changes->memory;
    if (changes->min_size != RR_AS_SAVED)
        opts.min_size = (uint64_t)changes->min_size;
    if (changes->stall_timeout_ns != RR_AS_SAVED)
        opts.stall_timeout_ns = changes->stall_timeout_ns;
    else if (opts.file)
        opts.stall_timeout_ns = 0;
    if (changes->readers != RR_AS_SAVED)
        opts.readers = (uint32_t)changes->readers;
    if (changes->leases != RR_AS_SAVED)
        opts.leases = (uint32_t)changes->leases;
    int status = rri_config_from_opts(config, saved->schema.fields, saved->schema.count,
                                      changes->capacity, &opts);
    free((uint64_t *)saved_capacities);
    return status;
}

static int fill(void *context, rr_table *table)
{
    struct rri_checkpoint_dir *dir = context;
    RRI_TRY(rri_queue_fit(&dir->queue));
    RRI_TRY(rri_restore(dir, table));
    RRI_CRASH_POINT("load.filled");
    return RR_OK;
}

/* If the table that is to be replaced has to go first to make room, it must not go for a
 * checkpoint that turns out to be damaged. */
static int verify_before_replacing(struct rri_checkpoint_dir *dir, const struct rri_config *config,
                                   const struct rri_file_opts *file_opts)
{
    struct rri_room room;
    RRI_TRY(rri_room_for_new(file_opts, &room));
    return config->layout.bytes > room.bytes ? rri_read_segments(dir, NULL, NULL) : RR_OK;
}

static bool is_taken(const struct rri_file_opts *opts)
{
    const char *name = opts->name;
    if (opts->file)
        return rri_shm_exists(opts->file);
    char *path = NULL;
    bool taken = name && rri_shm_path(name, &path) == RR_OK && rri_shm_exists(path);
    free(path);
    return taken;
}

static int load(struct rri_checkpoint_dir *dir, struct rri_config *config,
                const struct rri_file_opts *file_opts, rr_table **table)
{
    RRI_TRY(rri_check_file_opts(file_opts, config->settings.writers));
    uint64_t saved_rows = rri_manifest_rows(&dir->manifest);
    uint64_t saved_bytes = rri_manifest_segment_bytes(&dir->manifest);
    RRI_TRY(rri_fit_rings(&dir->manifest, config));
    RRI_TRY(rri_manifest_trim(&dir->manifest));
    bool replaces = false;
    if (file_opts->if_exists == RR_IF_EXISTS_REPLACE) {
        RRI_TRY(verify_before_replacing(dir, config, file_opts));
        replaces = is_taken(file_opts);
    }
    int loaded = rri_table_create(config, file_opts, fill, dir, table);
    if (loaded < 0 && replaces && !is_taken(file_opts))
        return rri_fail(loaded, "%s; the old table \"%s\" had been removed to make room",
                        rr_last_error(), file_opts->file ? file_opts->file : file_opts->name);
    RRI_TRY(loaded);
    uint64_t rows = rri_manifest_rows(&dir->manifest);
    rri_report_result(dir, saved_bytes, loaded ? rows : 0, loaded ? saved_rows - rows : 0);
    return RR_OK;
}

int rr_load(const char *path, const rr_load_opts *table_opts, const rr_checkpoint_opts *opts,
            rr_table **table)
{
    RRI_REQUIRE(table);
    *table = NULL;
    RRI_TAKE_OPTS(table_opts, rr_load_opts);
    RRI_CHECK_RESERVED(table_opts);
    struct rri_checkpoint_dir *dir = calloc(1, sizeof *dir);
    if (!dir)
        return rri_fail_memory();
    struct rri_config saved = {0};
    struct rri_config config = {0};
    int status = examine(dir, path, opts, &saved);
    if (status == RR_OK)
        status = change_config(&config, &saved, table_opts);
    if (status == RR_OK)
        status = load(dir, &config, RRI_FILE_OPTS(table_opts), table);
    rri_config_free(&config);
    rri_config_free(&saved);
    rri_checkpoint_dir_close(dir);
    free(dir);
    return status;
}

int rr_check_checkpoint(const char *path, const rr_checkpoint_opts *opts)
{
    struct rri_checkpoint_dir *dir = calloc(1, sizeof *dir);
    if (!dir)
        return rri_fail_memory();
    struct rri_config saved = {0};
    int status = examine(dir, path, opts, &saved);
    if (status == RR_OK)
        status = rri_read_segments(dir, NULL, NULL);
    if (status == RR_OK)
        rri_report_result(dir, rri_manifest_segment_bytes(&dir->manifest),
                          rri_manifest_rows(&dir->manifest), 0);
    rri_config_free(&saved);
    rri_checkpoint_dir_close(dir);
    free(dir);
    return status;
}
