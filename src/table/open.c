#include "table/open.h"

#include "base/sized.h"
#include "os/disk.h"
#include "ring/wait.h"
#include "schema/header.h"
#include "table/arguments.h"
#include "table/marks.h"
#include "table/names.h"
#include "table/plan.h"

#include <inttypes.h>
#include <stdlib.h>

/* A copy of a table may have holes, which a full filesystem would turn into SIGBUS. */
static int fill_holes(const rr_table *table, const struct rri_file_info *file)
{
    uint64_t bytes = file->bytes - file->reserved_bytes;
    struct rri_room room;
    if (rri_is_file(table->name))
        RRI_TRY(rri_room_for(table->name, &room));
    else
        rri_working_room(&room);
    if (bytes > room.bytes)
        return rri_fail(RR_NO_SPACE, "%s has holes of %s to fill, but %s has %s free", table->path,
                        rri_bytes(bytes).text, rri_room_name(table->name, &room),
                        rri_bytes(room.bytes).text);
    return rri_shm_reserve(table->shared.fd, 0, file->bytes);
}

/* A table of shared memory has no marks, so on a disk it could be wrong in silence. */
static int check_file(const rr_table *table)
{
    if (!rri_settings_of(table)->on_disk)
        return rri_fail(RR_INVALID,
                        "%s is a table of shared memory; open it by its name, or save it and load "
                        "it with a `file`",
                        table->path);
    return rri_disk_check(table->path);
}

static int attach(rr_table *table, const char *name, const rr_open_opts *opts)
{
    uint64_t wanted_id = opts->table_id;
    RRI_TRY(rri_shm_path(name, &table->path));
    table->shared.path = table->path;
    int *fd = &table->shared.fd;
    int status = rri_shm_open(table->path, !table->monitor, fd);
    if (status == RR_OK && !table->monitor)
        status = rri_become_user(*fd);
    struct rri_file_info file = {0};
    if (status == RR_OK)
        status = rri_shm_info(*fd, &file);
    if (status == RR_NOT_FOUND ||
        (status == RR_OK && !file.linked && rri_goes_with_last_user(name)))
        return rri_fail_no_table(name);
    RRI_TRY(status);

    status = file.regular ? rri_config_from_header(&table->config, *fd, file.bytes)
                          : rri_fail(RR_CORRUPT, "it is not a table, nor even a regular file");
    if (status < 0)
        return rri_fail(status, "cannot open %s: %s", table->path, rr_last_error());
    if (wanted_id && wanted_id != table->config.id)
        return rri_fail(RR_NOT_FOUND,
                        "table \"%s\" was replaced: its id is %016" PRIx64 ", not %016" PRIx64,
                        name, table->config.id, wanted_id);
    if (rri_is_file(name))
        RRI_TRY(check_file(table));
    table->mode = file.mode;
    if (!table->monitor && file.reserved_bytes < file.bytes)
        RRI_TRY(fill_holes(table, &file));
    if (!table->monitor && rri_settings_of(table)->on_disk)
        RRI_TRY(rri_disk_unshare(*fd, 0, table->config.layout.sections[RRI_ROWS].offset));
    RRI_TRY(rri_table_map(table));
    if (!opts->recover)
        RRI_TRY(rri_check_marks(table));
    if (!table->monitor)
        RRI_TRY(rri_clear_dead_marks(table, false));
    if (table->prefault) {
        rri_prefault(&table->words, !table->monitor);
        rri_prefault(&table->rows, false);
    }
    return RR_OK;
}

static int open_now(const char *name, const rr_open_opts *opts, rr_table **table)
{
    char *path = NULL;
    int status = name ? RR_OK : rri_disk_resolve(opts->file, &path);
    if (status == RR_OK)
        status = rri_table_new(name ? name : path, table);
    free(path);
    if (status == RR_OK) {
        (*table)->monitor = opts->monitor;
        (*table)->prefault = opts->prefault;
        status = attach(*table, (*table)->name, opts);
    }
    if (status < 0 && *table) {
        /* It never was a user, so it must not sweep the table away. */
        (*table)->monitor = true;
        rr_close(*table);
        *table = NULL;
    }
    return status;
}

static void explain(const struct rri_wait *wait, char *text, size_t size)
{
    rri_append(text, size, "table \"%s\" to appear", (const char *)wait->context);
}

int rri_table_open(const char *name, const rr_open_opts *opts, rr_table **table)
{
    *table = NULL;
    RRI_CHECK_RESERVED(opts);
    RRI_TRY(rri_check_timeout(opts->timeout_ns));
    if (opts->file)
        RRI_TRY(rri_check_fits_disk(name ? "name" : opts->prefault ? "prefault" : NULL));
    else if (opts->recover)
        return rri_fail(RR_INVALID, "`recover` is for a table on a disk, and needs its `file`");
    else
        RRI_TRY(rri_check_table_name(name));
    struct rri_wait wait = {.timeout_ns = opts->timeout_ns,
                            .explain = explain,
                            .context = name ? name : opts->file,
                            .quiet = true};
    for (;;) {
        int status = open_now(name, opts, table);
        if (status != RR_NOT_FOUND)
            return status;
        status = rri_nap(&wait, RRI_NOT_WAITING);
        if (status < 0)
            return status == RR_TIMEOUT ? RR_NOT_FOUND : status;
    }
}
