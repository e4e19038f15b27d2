#include "table/create.h"

#include "os/sleep.h"
#include "os/testing.h"
#include "table/names.h"
#include "table/options.h"
#include "table/placement.h"
#include "table/plan.h"

#include <stdlib.h>

/* Other processes take memory too, so the room is looked at again after each such piece. */
#define RESERVED_AT_ONCE (UINT64_C(256) << 20)

static int design(rr_table *table, const rr_field *fields, size_t field_count, uint64_t capacity,
                  const rr_create_opts *opts)
{
    struct rri_description *description = &table->description;
    if (opts->name)
        RRI_TRY(rri_check_new_name(opts->name));
    RRI_TRY(rri_blueprint_build(&description->blueprint, fields, field_count, capacity, opts));
    RRI_TRY(rri_check_placement(opts));
    RRI_TRY(rri_description_finish(description));
    while (description->id == 0)
        RRI_TRY(rri_entropy(&description->id));
    description->created = rri_wall_now();
    return rri_table_set_name(table,
                              opts->name ? opts->name : rri_made_up_name(description->id).text);
}

int rri_table_design(const rr_field *fields, size_t field_count, uint64_t capacity,
                     const rr_create_opts *opts, rr_table **table)
{
    RRI_TRY(rri_table_new(table));
    int status = design(*table, fields, field_count, capacity, opts);
    if (status < 0) {
        rr_close(*table);
        *table = NULL;
    }
    return status;
}

static int fail_exists(const rr_table *table)
{
    return rri_fail(RR_EXISTS,
                    "table \"%s\" exists; remove it, or set `if_exists` to open or replace it",
                    table->name);
}

/* The memory of whatever has this path, or RR_NOT_FOUND. */
static int find_predecessor(const char *path, uint64_t *bytes)
{
    int fd;
    int status = rri_shm_open(path, false, &fd);
    struct rri_file_info file = {0};
    if (status == RR_OK)
        status = rri_shm_info(fd, &file);
    rri_shm_close(fd);
    *bytes = file.reserved_bytes;
    return status;
}

/* A table that is being replaced goes first only if nothing else makes room, and nobody uses it. */
static int make_room(rr_table *table, const char *path, bool replace)
{
    uint64_t old_bytes;
    if (find_predecessor(path, &old_bytes) == RR_OK && !replace)
        return fail_exists(table);
    (void)rr_gc(NULL);
    struct rri_room room;
    RRI_TRY(rri_room(&room));
    uint64_t bytes = table->description.layout.bytes;
    if (bytes > room.bytes && bytes <= rri_plus(room.bytes, old_bytes) &&
        rri_remove_if_unused(path))
        RRI_TRY(rri_room(&room));
    return bytes > room.bytes ? rri_fail_no_room(table, &room) : RR_OK;
}

static int reserve(rr_table *table)
{
    uint64_t bytes = table->description.layout.bytes;
    for (uint64_t done = 0; done < bytes; done += RESERVED_AT_ONCE) {
        struct rri_room room = {.bytes = UINT64_MAX};
        if (done)
            RRI_TRY(rri_room(&room));
        if (room.bytes < bytes - done) {
            room.bytes += done;
            return rri_fail_no_room(table, &room);
        }
        RRI_TRY(rri_shm_reserve(table->commons.fd, done, rri_min(RESERVED_AT_ONCE, bytes - done)));
    }
    return RR_OK;
}

/* Reserves and maps the file. RR_EXISTS, early, if the name is in use and not to be replaced. */
static int build(rr_table *table, bool replace)
{
    char *path;
    RRI_TRY(rri_shm_path(table->name, &path));
    int status = make_room(table, path, replace);
    free(path);
    RRI_TRY(status);
    RRI_TRY(rri_shm_create(table->description.layout.bytes, rri_opts_of(table)->mode,
                           &table->commons.fd));
    RRI_CRASH_POINT("create.opened");
    if (rri_become_user(table->commons.fd) < 0)
        return rri_fail_system("cannot lock a file in %s", rri_shm_directory());
    RRI_TRY(rri_table_map(table));
    RRI_TRY(rri_place(table, reserve));
    RRI_CRASH_POINT("create.reserved");
    rri_description_write(&table->description, table->words.at);
    atomic_store(&table->commons.control->epoch, 1);
    RRI_CRASH_POINT("create.written");
    return RR_OK;
}

/* Only rename() replaces a name atomically. Until then the table passes for an unnamed one, which
 * is swept away if its creator dies. */
static int link_over(const rr_table *table, const char *path)
{
    char *temporary;
    RRI_TRY(rri_shm_path(rri_made_up_name(table->description.id).text, &temporary));
    int status = rri_shm_link(table->commons.fd, temporary);
    if (status == RR_OK) {
        RRI_CRASH_POINT("replace.linked");
        status = rri_shm_rename(temporary, path);
        if (status < 0)
            (void)rri_shm_unlink(temporary);
    }
    free(temporary);
    return status;
}

/* Gives the file its name. */
static int publish(rr_table *table, bool replace)
{
    char *path;
    RRI_TRY(rri_shm_path(table->name, &path));
    int status = rri_shm_link(table->commons.fd, path);
    if (status == RR_EXISTS)
        status = replace ? link_over(table, path) : fail_exists(table);
    if (status < 0) {
        free(path);
        return status;
    }
    table->path = path;
    RRI_CRASH_POINT("create.linked");
    return RR_OK;
}

static int open_alike(const rr_table *wanted, rr_table **table)
{
    RRI_TRY(rr_open(wanted->name, NULL, table));
    const char *what = rri_blueprint_difference(rri_blueprint_of(wanted), rri_blueprint_of(*table));
    if (!what)
        return RR_OK;
    rr_close(*table);
    *table = NULL;
    return rri_fail(RR_EXISTS, "table \"%s\" exists, but differs in its %s", wanted->name, what);
}

int rri_table_establish(rr_table *fresh, rr_if_exists if_exists, rri_filler fill, void *context,
                        rr_table **table)
{
    bool may_open = if_exists == RR_IF_EXISTS_OPEN;
    bool replace = if_exists == RR_IF_EXISTS_REPLACE;
    int status = may_open ? open_alike(fresh, table) : RR_NOT_FOUND;
    if (status != RR_NOT_FOUND)
        return status;
    status = build(fresh, replace);
    if (status == RR_OK && fill)
        status = fill(context, fresh);
    if (status == RR_OK)
        status = publish(fresh, replace);
    if (status == RR_OK)
        *table = rr_retain(fresh);
    /* Another creator came first. */
    return status == RR_EXISTS && may_open ? open_alike(fresh, table) : status;
}

int rr_create(const rr_field *fields, size_t field_count, uint64_t capacity,
              const rr_create_opts *opts, rr_table **table)
{
    RRI_REQUIRE(table);
    *table = NULL;
    RRI_TAKE_OPTS(opts, rr_create_opts, RR_CREATE_OPTS_INIT);
    rr_table *fresh;
    RRI_TRY(rri_table_design(fields, field_count, capacity, opts, &fresh));
    int status = rri_table_establish(fresh, opts->if_exists, NULL, NULL, table);
    rr_close(fresh);
    return status;
}
