#include "saved.h"

#include "rows.h"
#include "scratch.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

rr_io io_under_test(void)
{
    const char *chosen = getenv("RR_TEST_IO");
    return chosen && strcmp(chosen, "plain") == 0 ? RR_IO_PLAIN : RR_IO_AUTO;
}

void remove_checkpoint(const char *path)
{
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
    rmdir(path);
}

static void release_path(void *path)
{
    remove_checkpoint(path);
    free(path);
}

const char *checkpoint_path(const char *name)
{
    return keep(strdup(text("%s/%s", scratch_dir(), name)), release_path);
}

rr_checkpoint_result save(rr_table *table, const char *path)
{
    rr_checkpoint_result result = {.size = sizeof result};
    OK(rr_save(table, path, CHECKPOINT(.result = &result)));
    return result;
}

static void close_loaded(void *table)
{
    rr_close(table);
}

rr_table *load(const char *path, const rr_load_opts *opts)
{
    rr_table *table;
    OK(rr_load(path, opts, CHECKPOINT(), &table));
    return keep(table, close_loaded);
}

int try_load(const char *path, const rr_load_opts *opts)
{
    rr_table *table;
    int status = rr_load(path, opts, CHECKPOINT(), &table);
    CHECK((status == RR_OK) == (table != NULL));
    rr_close(table);
    return status;
}

void check_checkpoint_holds(const char *path, uint64_t first, size_t count)
{
    OK(rr_check_checkpoint(path, CHECKPOINT()));
    rr_table *table = load(path, NULL);
    check_table_holds(table, first, count);
    release(table);
}

static int is_no_dot(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

const char **files_in(const char *path)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_no_dot, alphasort);
    CHECKF(count >= 0, "cannot list %s", path);
    const char **paths = new_zeroed((size_t)count + 1, sizeof *paths);
    for (int i = 0; i < count; i++) {
        paths[i] = text("%s/%s", path, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return paths;
}

void check_no_leftovers(const char *path)
{
    uint64_t mark = keep_mark();
    rr_checkpoint_result result = {.size = sizeof result};
    OK(rr_check_checkpoint(path, CHECKPOINT(.result = &result)));
    uint64_t bytes = 0;
    for (const char **file = files_in(path); *file; file++) {
        struct stat about;
        EQ(stat(*file, &about), 0);
        CHECKF(about.st_size > 0, "%s is empty", *file);
        bytes += (uint64_t)about.st_size;
    }
    EQ(bytes, result.bytes);
    release_since(mark);
}

rr_buf read_file(const char *path)
{
    struct stat about;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    CHECKF(fd >= 0 && fstat(fd, &about) == 0, "cannot read %s", path);
    rr_buf contents = {new_zeroed((size_t)about.st_size + 1, 1), (size_t)about.st_size};
    EQ(read(fd, contents.data, contents.size), contents.size);
    close(fd);
    return contents;
}
