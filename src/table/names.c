#include "table/names.h"

#include "base/error.h"
#include "format/words.h"
#include "os/disk.h"
#include "os/lock.h"
#include "os/shm.h"
#include "schema/header.h"

#include <argz.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define UNNAMED "unnamed-"

bool rri_is_unnamed(const char *name)
{
    return strncmp(name, UNNAMED, strlen(UNNAMED)) == 0;
}

bool rri_goes_with_last_user(const char *name)
{
    const char *in_directory = rri_is_file(name) ? rri_shm_name_of(strrchr(name, '/') + 1) : name;
    return in_directory && rri_is_unnamed(in_directory);
}

int rri_check_table_name(const char *name)
{
    if (name && strchr(name, '/'))
        return rri_fail(RR_INVALID,
                        "table \"%s\": a name cannot hold a slash; give a path on a disk as `file`",
                        name);
    return rri_check_name("table", name);
}

int rri_check_new_name(const char *name)
{
    RRI_TRY(rri_check_table_name(name));
    if (rri_is_unnamed(name))
        return rri_fail(RR_INVALID,
                        "table \"%s\": names that start with \"" UNNAMED "\" are reserved", name);
    return RR_OK;
}

struct rri_phrase rri_made_up_name(uint64_t table_id)
{
    struct rri_phrase name = {""};
    rri_append(name.text, sizeof name.text, UNNAMED "%016" PRIx64, table_id);
    return name;
}

int rri_check_is_table(const char *path)
{
    int fd;
    struct rri_stored_header header;
    int status = rri_shm_open(path, false, &fd);
    if (status == RR_NOT_FOUND || status == RR_SYSTEM)
        return status == RR_NOT_FOUND ? RR_OK : status;
    bool is_table = status == RR_OK &&
                    rri_shm_read(fd, header.magic, sizeof header.magic, 0) == 0 &&
                    memcmp(header.magic, RRI_TABLE_MAGIC, sizeof header.magic) == 0;
    rri_close(fd);
    return is_table ? RR_OK
                    : rri_fail(RR_EXISTS, "%s exists and is no table, so it stays as it is", path);
}

int rri_fail_no_table(const char *name)
{
    if (rri_is_file(name))
        return rri_fail(RR_NOT_FOUND, "there is no table at %s on this host", name);
    return rri_fail(RR_NOT_FOUND, "there is no table \"%s\" in %s on this host", name,
                    rri_shm_directory());
}

int rri_become_user(int fd)
{
    int locked = rri_lock_try_shared(fd, RRI_USER_BYTE);
    if (locked == 0)
        return RR_NOT_FOUND;
    return locked < 0 ? locked : RR_OK;
}

bool rri_remove_if_unused(const char *path)
{
    int fd;
    if (rri_shm_open(path, true, &fd) < 0)
        return false;
    bool removed = rri_lock_try(fd, RRI_USER_BYTE) > 0 && rri_shm_is_at(fd, path) &&
                   rri_shm_unlink(path) == RR_OK;
    rri_lock_drop(fd, RRI_USER_BYTE);
    rri_close(fd);
    return removed;
}

struct sweep {
    const char *directory;
    size_t removed;
};

static int sweep_one(void *context, const char *name)
{
    struct sweep *sweep = context;
    if (!rri_is_unnamed(name))
        return RR_OK;
    char *path;
    RRI_TRY(rri_shm_path_in(sweep->directory, name, &path));
    sweep->removed += rri_remove_if_unused(path);
    free(path);
    return RR_OK;
}

int rri_remove_abandoned(const char *directory, size_t *removed)
{
    struct sweep sweep = {directory, 0};
    int status = rri_shm_each(directory, sweep_one, &sweep);
    if (removed)
        *removed = sweep.removed;
    return status;
}

int rr_gc(size_t *removed)
{
    return rri_remove_abandoned(rri_shm_directory(), removed);
}

/* With this hint, a follower that polls needs no system call to learn of it. */
static void note_lost_name(int fd)
{
    struct rri_file_info file;
    struct rri_config config = {0};
    if (rri_shm_info(fd, &file) == RR_OK && file.regular && !file.linked &&
        rri_config_from_header(&config, fd, file.bytes) == RR_OK)
        (void)rri_shm_write(fd, &(uint32_t){1}, sizeof(uint32_t),
                            config.layout.sections[RRI_CONTROL].offset +
                                offsetof(struct rri_control, lost_name));
    rri_config_free(&config);
}

int rri_take_name_away(const char *path, const char *replacement)
{
    int fd;
    (void)rri_shm_open(path, true, &fd);
    int status = replacement ? rri_shm_rename(replacement, path) : rri_shm_unlink(path);
    if (status == RR_OK && fd >= 0)
        note_lost_name(fd);
    rri_close(fd);
    return status;
}

int rr_remove(const char *name)
{
    char *path;
    RRI_TRY(rri_check_table_name(name));
    RRI_TRY(rri_shm_path(name, &path));
    int status = rri_take_name_away(path, NULL);
    free(path);
    return status == RR_NOT_FOUND ? rri_fail_no_table(name) : status;
}

int rr_remove_file(const char *file)
{
    char *path;
    RRI_REQUIRE(file);
    RRI_TRY(rri_disk_resolve(file, &path));
    int status = rri_check_is_table(path);
    if (status == RR_OK)
        status = rri_take_name_away(path, NULL);
    if (status == RR_NOT_FOUND)
        status = rri_fail_no_table(path);
    free(path);
    return status;
}

/* Names one after another, each with its NUL. */
struct listing {
    char *text;
    size_t bytes;
};

static int add_name(void *context, const char *name)
{
    struct listing *listing = context;
    if (rri_check_name("table", name) < 0)
        return RR_OK;
    return argz_add(&listing->text, &listing->bytes, name) == 0 ? RR_OK : rri_fail_memory();
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The array and the names that it points at are one allocation. */
static int sort_names(const struct listing *listing, char ***names)
{
    size_t count = argz_count(listing->text, listing->bytes);
    char **array = calloc(1, (count + 1) * sizeof *array + listing->bytes);
    if (!array)
        return rri_fail_memory();
    if (count)
        argz_extract(memcpy(array + count + 1, listing->text, listing->bytes), listing->bytes,
                     array);
    qsort(array, count, sizeof *array, compare_names);
    *names = array;
    return RR_OK;
}

int rr_list(char ***names)
{
    RRI_REQUIRE(names);
    *names = NULL;
    struct listing listing = {0};
    int status = rri_shm_each(rri_shm_directory(), add_name, &listing);
    if (status == RR_OK)
        status = sort_names(&listing, names);
    free(listing.text);
    return status;
}
