#include "table/create.h"

#include "base/sized.h"
#include "base/testing.h"
#include "base/warning.h"
#include "os/booking.h"
#include "os/disk.h"
#include "os/sleep.h"
#include "ring/wait.h"
#include "schema/compare.h"
#include "schema/header.h"
#include "table/marks.h"
#include "table/names.h"
#include "table/open.h"
#include "table/place.h"
#include "table/plan.h"

#include <stdlib.h>

/* Other processes take memory too, so the room is looked at again after this many bytes. */
#define RESERVED_AT_ONCE (UINT64_C(256) << 20)

/* A creator that takes longer than this may be stopped, and is no longer waited for. */
#define PATIENCE_NS UINT64_C(10000000000)
#define PATIENCE_NS_PER_BYTE 50

/* A creator that fails or dies loses its booking first, and its memory within this time. */
#define FREEING_NS UINT64_C(500000000)
#define FREEING_BYTES_PER_NS 4

static int fail_exists(const rr_table *table)
{
    return rri_fail(RR_EXISTS,
                    "table \"%s\" exists; remove it, or set `if_exists` to open or replace it",
                    table->name);
}

/* Sets `bytes` to the memory of whatever has this path. RR_NOT_FOUND if nothing has. */
static int find_predecessor(const char *path, uint64_t *bytes)
{
    int fd;
    int status = rri_shm_open(path, false, &fd);
    struct rri_file_info file = {0};
    if (status == RR_OK)
        status = rri_shm_info(fd, &file);
    rri_close(fd);
    *bytes = file.reserved_bytes;
    return status;
}

/* Such room need not be looked at twice. A disk that has none refuses in good order, and XFS counts
 * a removed file's blocks as free only a while later. */
static bool is_disks_room(const rr_table *table, const struct rri_room *room)
{
    return rri_is_file(table->name) && room->left[RRI_LIMIT_MEMORY] == UINT64_MAX;
}

/* A table that is being replaced goes first only if nothing else makes room, and nobody uses it.
 * It never goes for a draft, which may not be published at all.
 * RR_BUSY, with no message: whether there is room depends on what `others` have booked. */
static int make_room(rr_table *table, const char *path, bool draft, uint64_t others)
{
    uint64_t old_bytes;
    if (rri_is_file(table->name))
        RRI_TRY(rri_check_is_table(path));
    if (find_predecessor(path, &old_bytes) == RR_OK && !table->replaces)
        return fail_exists(table);
    if (draft)
        old_bytes = 0;
    char *directory = rri_directory_of(path);
    if (!directory)
        return rri_fail_memory();
    (void)rri_remove_abandoned(directory, NULL);
    free(directory);
    struct rri_room room;
    RRI_TRY(rri_room_for(table->name, &room));
    uint64_t bytes = table->config.layout.bytes;
    if (others && bytes + others > room.bytes && bytes <= room.bytes + others + old_bytes)
        return RR_BUSY;
    if (bytes > room.bytes && bytes <= rri_add_sat(room.bytes, old_bytes) &&
        rri_remove_if_unused(path)) {
        RRI_TRY(rri_room_for(table->name, &room));
        if (is_disks_room(table, &room))
            return RR_OK;
    }
    return bytes > room.bytes ? rri_fail_no_room(&table->config, table->name, &room) : RR_OK;
}

static void explain(const struct rri_wait *wait, char *text, size_t size)
{
    (void)wait;
    rri_append(text, size, "another process to finish creating a table, as both may not fit");
}

/* Books the table's memory, once it fits beside what others have booked. A creator keeps its
 * booking until its table has a name, so one that waited for a rival finds the rival's table. */
static int book_room(rr_table *table, const char *path, bool draft, struct rri_lock *booking)
{
    struct rri_wait wait = {.timeout_ns = RR_FOREVER, .explain = explain};
    uint64_t began = (uint64_t)rri_now();
    uint64_t others = 0;
    for (uint64_t last_seen = began;;) {
        uint64_t random;
        RRI_TRY(rri_entropy(&random));
        rri_book(booking, random, table->config.layout.bytes);
        uint64_t booked = rri_booked_by_others(booking);
        uint64_t now = (uint64_t)rri_now();
        if (booked >= others || now - last_seen > FREEING_NS + others / FREEING_BYTES_PER_NS) {
            others = booked;
            last_seen = now;
        }
        bool is_patient = now - began < PATIENCE_NS + others * PATIENCE_NS_PER_BYTE;
        int status = make_room(table, path, draft, is_patient ? others : 0);
        if (status != RR_BUSY)
            return status;
        rri_lock_close(booking);
        /* Two that have each stood back for the other must not come again in step. */
        for (uint64_t naps = 1 + random % 16; naps > 0; naps--)
            RRI_TRY(rri_nap(&wait, RRI_NOT_WAITING));
    }
}

static int reserve(rr_table *table)
{
    uint64_t bytes = table->config.layout.bytes;
    for (uint64_t done = 0; done < bytes; done += RESERVED_AT_ONCE) {
        struct rri_room room = {.bytes = UINT64_MAX};
        if (done)
            RRI_TRY(rri_room_for(table->name, &room));
        if (room.bytes < bytes - done && !is_disks_room(table, &room)) {
            room.bytes += done;
            return rri_fail_no_room(&table->config, table->name, &room);
        }
        RRI_TRY(rri_shm_reserve(table->shared.fd, done, rri_min(RESERVED_AT_ONCE, bytes - done)));
    }
    return RR_OK;
}

/* Reserves and maps the file. RR_EXISTS, early, if the name is in use and not to be replaced. */
static int build(rr_table *table, const struct rri_file_opts *opts, struct rri_lock *booking)
{
    char *path;
    RRI_TRY(rri_shm_path(table->name, &path));
    char *directory = rri_directory_of(path);
    table->replaces = opts->if_exists == RR_IF_EXISTS_REPLACE;
    /* A disk that others fill meanwhile refuses in good order, so its room needs no booking. */
    int status = !directory   ? rri_fail_memory()
                 : opts->file ? make_room(table, path, opts->draft, 0)
                              : book_room(table, path, opts->draft, booking);
    table->mode = opts->mode;
    if (status == RR_OK)
        status =
            rri_shm_create(directory, table->config.layout.bytes, table->mode, &table->shared.fd);
    free(directory);
    free(path);
    RRI_TRY(status);
    if (opts->group)
        RRI_TRY(rri_shm_set_group(table->shared.fd, (uint32_t)opts->group));
    RRI_CRASH_POINT("create.opened");
    if (rri_become_user(table->shared.fd) < 0)
        return rri_fail_system("cannot lock the file of table \"%s\"", table->name);
    RRI_TRY(rri_table_map(table));
    RRI_TRY(rri_place(table, opts, reserve));
    RRI_CRASH_POINT("create.reserved");
    rri_config_to_header(&table->config, table->words.at);
    atomic_store(&table->shared.control->epoch, 1);
    RRI_CRASH_POINT("create.written");
    return RR_OK;
}

/* Only rename() replaces a name atomically. Until then the table passes for an unnamed one, which
 * is swept away if its creator dies. */
static int link_over(const rr_table *table, const char *path)
{
    if (rri_is_file(table->name))
        RRI_TRY(rri_check_is_table(path));
    char *temporary = NULL;
    char *directory = rri_directory_of(path);
    int status =
        directory ? rri_shm_path_in(directory, rri_made_up_name(table->config.id).text, &temporary)
                  : rri_fail_memory();
    free(directory);
    if (status == RR_OK)
        status = rri_shm_link(table->shared.fd, temporary);
    if (status == RR_OK) {
        RRI_CRASH_POINT("replace.linked");
        status = rri_take_name_away(path, temporary);
        if (status < 0)
            (void)rri_shm_unlink(temporary);
    }
    free(temporary);
    return status;
}

/* Gives the file its name. On a disk, no power cut leaves that to a table that is not whole. */
static int publish(rr_table *table)
{
    char *path;
    if (table->shared.on_disk)
        RRI_TRY(rri_disk_sync(table->shared.fd));
    RRI_TRY(rri_shm_path(table->name, &path));
    int status = rri_shm_link(table->shared.fd, path);
    if (status == RR_EXISTS)
        status = table->replaces ? link_over(table, path) : fail_exists(table);
    if (status < 0) {
        free(path);
        return status;
    }
    table->shared.path = table->path = path;
    RRI_CRASH_POINT("create.linked");
    return table->shared.on_disk ? rri_disk_sync_name(path) : RR_OK;
}

static int open_alike(const rr_table *wanted, rr_table **table)
{
    rr_open_opts opts = RR_OPEN_OPTS_INIT;
    opts.file = rri_is_file(wanted->name) ? wanted->name : NULL;
    RRI_TRY(rri_table_open(opts.file ? NULL : wanted->name, &opts, table));
    if (rri_config_compare(&(*table)->config, &wanted->config) == RR_OK)
        return RR_OK;
    int status = rri_fail(RR_EXISTS, "table \"%s\" exists, but differs in its %s", wanted->name,
                          rr_last_error());
    rr_close(*table);
    *table = NULL;
    return status;
}

static int create_or_open(rr_table *fresh, const struct rri_file_opts *opts, rri_filler fill,
                          void *context, rr_table **table)
{
    bool may_open = opts->if_exists == RR_IF_EXISTS_OPEN;
    int status = may_open ? open_alike(fresh, table) : RR_NOT_FOUND;
    if (status != RR_NOT_FOUND)
        return status;
    struct rri_lock booking = {0};
    status = build(fresh, opts, &booking);
    if (status == RR_OK && fill)
        status = fill(context, fresh);
    if (status == RR_OK && !opts->draft)
        status = publish(fresh);
    rri_lock_close(&booking);
    if (status == RR_OK) {
        *table = rr_retain(fresh);
        return 1;
    }
    /* Another creator came first. */
    return status == RR_EXISTS && may_open ? open_alike(fresh, table) : status;
}

int rri_table_create(struct rri_config *config, const struct rri_file_opts *opts, rri_filler fill,
                     void *context, rr_table **table)
{
    if (!opts->name && !opts->file && opts->if_exists == RR_IF_EXISTS_OPEN)
        RRI_TRY(rri_warn(NULL, RR_WARN_UNUSED,
                         "`if_exists` has no effect without a `name`, so this is a new table"));
    while (config->id == 0)
        RRI_TRY(rri_entropy(&config->id));
    config->created = rri_wall_now();
    char *path = NULL;
    if (opts->file)
        RRI_TRY(rri_disk_resolve(opts->file, &path));
    const char *name = path ? path : opts->name;
    rr_table *fresh;
    int status = rri_table_new(name ? name : rri_made_up_name(config->id).text, &fresh);
    free(path);
    if (status == RR_OK) {
        fresh->config = *config;
        *config = (struct rri_config){0};
        status = create_or_open(fresh, opts, fill, context, table);
    }
    rr_close(fresh);
    return status;
}

static int create(const rr_field *fields, size_t field_count, uint64_t capacity,
                  const rr_create_opts *opts, bool draft, rr_table **table)
{
    RRI_REQUIRE(table);
    *table = NULL;
    RRI_TAKE_OPTS(opts, rr_create_opts);
    if (draft && opts->if_exists == RR_IF_EXISTS_OPEN)
        return rri_fail(RR_INVALID, "a draft is a new table, so `if_exists` cannot open another; "
                                    "call rr_open() if this call gives RR_EXISTS");
    struct rri_file_opts file_opts = *RRI_FILE_OPTS(opts);
    file_opts.draft = draft;
    struct rri_config config = {0};
    int status = rri_check_arguments(fields, field_count, capacity, opts, &config);
    if (status == RR_OK)
        status = rri_table_create(&config, &file_opts, NULL, NULL, table);
    rri_config_free(&config);
    return status < 0 ? status : RR_OK;
}

int rr_create(const rr_field *fields, size_t field_count, uint64_t capacity,
              const rr_create_opts *opts, rr_table **table)
{
    return create(fields, field_count, capacity, opts, false, table);
}

int rr_create_draft(const rr_field *fields, size_t field_count, uint64_t capacity,
                    const rr_create_opts *opts, rr_table **table)
{
    return create(fields, field_count, capacity, opts, true, table);
}

int rr_publish(rr_table *table)
{
    RRI_REQUIRE(table);
    if (table->path)
        return rri_fail(RR_INVALID, "table \"%s\" is no draft: it has had its name", table->name);
    /* A writer that closed left its mark, as it does on any file that has no name. */
    RRI_TRY(rri_clear_dead_marks(table, false));
    return publish(table);
}
