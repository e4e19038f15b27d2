#include "os/file.h"

#include "base/error.h"
#include "os/shm.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY)

/* Some filesystems cannot sync a directory, and say so with EINVAL. */
static bool sync_names(int fd)
{
    return fsync(fd) == 0 || errno == EINVAL;
}

/* Leaves a message, and returns true, if `path` is a symbolic link that leads nowhere. */
static bool is_dangling(const char *path)
{
    char target[256] = "";
    if (access(path, F_OK) == 0 || errno != ENOENT || readlink(path, target, sizeof target - 1) < 0)
        return false;
    errno = ENOENT;
    rri_set_error(false, "%s is a symbolic link to %s, which does not exist; create or mount that",
                  path, target);
    return true;
}

static int refuse_dangling(const char *path)
{
    return is_dangling(path) ? RR_NOT_FOUND : RR_OK;
}

static int make_directory(const char *path)
{
    if (access(path, F_OK) == 0)
        return RR_OK;
    /* Its target may be on a disk that is not mounted, so it is not made. */
    if (is_dangling(path))
        return RR_SYSTEM;
    if (mkdir(path, 0777) < 0 && errno != EEXIST)
        return rri_fail_system("cannot create the directory %s", path);
    int made = rri_open_at(AT_FDCWD, path, DIRECTORY_FLAGS, 0);
    if (made < 0 && errno != EACCES)
        return rri_fail_system("cannot open the directory %s", path);
    int parent = made < 0 ? -1 : rri_open_at(made, "..", DIRECTORY_FLAGS, 0);
    /* A parent that may be written but not read cannot be synced. */
    bool synced = parent < 0 ? errno == EACCES : sync_names(parent);
    rri_close(parent);
    rri_close(made);
    return synced ? RR_OK : rri_fail_system("cannot sync the parent of %s", path);
}

/* Visits "a", "a/b" and "a/b/c", until a visit fails. */
static int walk_down(const char *path, int (*visit)(const char *prefix))
{
    char *prefix = strdup(path);
    if (!prefix)
        return rri_fail_memory();
    int status = RR_OK;
    for (size_t end = 1; status == RR_OK && path[end - 1]; end++) {
        if (path[end] != '/' && path[end])
            continue;
        prefix[end] = '\0';
        status = visit(prefix);
        prefix[end] = path[end];
    }
    free(prefix);
    return status;
}

static int open_directory(const void *path, int *fd)
{
    *fd = rri_open_at(AT_FDCWD, path, DIRECTORY_FLAGS, 0);
    if (*fd >= 0)
        return RR_OK;
    if (errno != ENOENT)
        return rri_fail_system("cannot open the directory %s", (const char *)path);
    RRI_TRY(walk_down(path, refuse_dangling));
    return rri_fail(RR_NOT_FOUND, "no such directory");
}

int rri_directory_open(struct rri_directory *directory, const char *path, bool create)
{
    if (create)
        RRI_TRY(walk_down(path, make_directory));
    RRI_TRY(rri_lock_open_with(&directory->lock, open_directory, path));
    directory->path = path;
    return RR_OK;
}

void rri_directory_close(struct rri_directory *directory)
{
    int error = errno;
    if (rri_lock_is_ours(&directory->lock))
        (void)flock(directory->lock.fd, LOCK_UN);
    rri_lock_close(&directory->lock);
    directory->path = NULL;
    errno = error;
}

bool rri_directory_is_same(const struct rri_directory *one, const struct rri_directory *other)
{
    struct stat first;
    struct stat second;
    return rri_lock_is_ours(&one->lock) && rri_lock_is_ours(&other->lock) &&
           fstat(one->lock.fd, &first) == 0 && fstat(other->lock.fd, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

int rri_directory_try_lock(const struct rri_directory *directory, bool exclusive)
{
    if (flock(directory->lock.fd, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0)
        return 1;
    if (errno == EWOULDBLOCK || errno == EINTR)
        return 0;
    /* Where nothing can be locked nobody can be saving, so a reader may go on. */
    return exclusive ? rri_fail_system("cannot lock the directory %s", directory->path) : 1;
}

int rri_directory_sync(const struct rri_directory *directory)
{
    return sync_names(directory->lock.fd)
               ? RR_OK
               : rri_fail_system("cannot sync the directory %s", directory->path);
}

int rri_directory_each(const struct rri_directory *directory,
                       void (*visit)(void *context, const char *name), void *context)
{
    int fd = rri_open_at(directory->lock.fd, ".", DIRECTORY_FLAGS, 0);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing) {
        rri_close(fd);
        return rri_fail_system("cannot list %s", directory->path);
    }
    for (const struct dirent *entry; (entry = readdir(listing));)
        visit(context, entry->d_name);
    closedir(listing);
    return RR_OK;
}

int rri_directory_rename(const struct rri_directory *directory, const char *from, const char *to)
{
    if (renameat(directory->lock.fd, from, directory->lock.fd, to) < 0)
        return rri_fail_system("cannot replace %s/%s", directory->path, to);
    return RR_OK;
}

void rri_directory_remove(const struct rri_directory *directory, const char *name)
{
    int error = errno;
    (void)unlinkat(directory->lock.fd, name, 0);
    errno = error;
}

static bool open_file(struct rri_file *file, const struct rri_directory *directory,
                      const char *name, int flags, uint32_t mode)
{
    *file = (struct rri_file){0};
    rri_append(file->name.text, sizeof file->name.text, "%s", name);
    do
        file->fd = rri_open_at(directory->lock.fd, name, flags | O_NOFOLLOW, mode);
    while (file->fd < 0 && errno == EINTR);
    file->directory = file->fd < 0 ? NULL : directory;
    return file->directory;
}

int rri_file_create(struct rri_file *file, const struct rri_directory *directory, const char *name,
                    uint32_t mode)
{
    if (!open_file(file, directory, name, O_WRONLY | O_CREAT | O_EXCL, mode))
        return rri_fail_system("cannot create %s/%s", directory->path, name);
    struct statfs filesystem;
    file->in_memory = fstatfs(file->fd, &filesystem) == 0 &&
                      (filesystem.f_type == TMPFS_MAGIC || filesystem.f_type == RAMFS_MAGIC);
    return RR_OK;
}

int rri_file_open(struct rri_file *file, const struct rri_directory *directory, const char *name)
{
    struct stat about = {0};
    /* O_NONBLOCK, so as not to hang on a pipe. It is cleared, since io_uring would heed it. */
    bool opened = open_file(file, directory, name, O_RDONLY | O_NONBLOCK, 0) &&
                  fstat(file->fd, &about) == 0 && fcntl(file->fd, F_SETFL, 0) == 0;
    if (opened && S_ISREG(about.st_mode)) {
        file->bytes = (uint64_t)about.st_size;
        file->modified =
            (int64_t)((uint64_t)about.st_mtim.tv_sec * RR_SECOND + (uint64_t)about.st_mtim.tv_nsec);
        return RR_OK;
    }
    rri_file_close(file);
    if (opened || errno == ELOOP || errno == ENXIO)
        return rri_fail(RR_CORRUPT, "%s/%s is not a regular file%s", directory->path, name,
                        !opened && errno == ELOOP ? ": it is a symbolic link" : "");
    return errno == ENOENT ? RR_NOT_FOUND
                           : rri_fail_system("cannot open %s/%s", directory->path, name);
}

void rri_file_close(struct rri_file *file)
{
    if (file->directory)
        rri_close(file->fd);
    file->directory = NULL;
}

void rri_file_set_direct(struct rri_file *file, bool direct)
{
    if (direct != file->direct)
        file->direct = fcntl(file->fd, F_SETFL, direct ? O_DIRECT : 0) == 0 && direct;
}

static uint64_t size_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

void rri_file_reserve(const struct rri_file *file, uint64_t bytes)
{
    if (!file->in_memory)
        (void)fallocate(file->fd, 0, 0, (off_t)rri_min(bytes, size_limit()));
}

int rri_file_check_limit(const struct rri_file *file, uint64_t bytes)
{
    if (bytes > size_limit())
        return rri_fail(RR_NO_SPACE, "cannot write %s/%s: `ulimit -f` limits a file to %s",
                        file->directory->path, file->name.text, rri_bytes(size_limit()).text);
    return RR_OK;
}

int rri_fail_transfer(const struct rri_transfer *transfer)
{
    return rri_fail_system("cannot %s %s/%s", transfer->write ? "write" : "read",
                           transfer->file->directory->path, transfer->file->name.text);
}

int rri_file_transfer(const struct rri_transfer *transfer, size_t done)
{
    struct rri_file *file = transfer->file;
    while (done < transfer->bytes) {
        char *data = transfer->data + done;
        size_t left = transfer->bytes - done;
        off_t offset = (off_t)(transfer->offset + done);
        ssize_t moved = transfer->write ? pwrite(file->fd, data, left, offset)
                                        : pread(file->fd, data, left, offset);
        if (moved > 0) {
            done += (size_t)moved;
        } else if (moved == 0 && !transfer->write) {
            return rri_fail(RR_CORRUPT, "%s/%s is truncated", file->directory->path,
                            file->name.text);
        } else if (moved == 0) {
            errno = ENOSPC;
            return rri_fail_transfer(transfer);
        } else if (errno == EINVAL && file->direct) {
            /* The device has larger sectors, or a short transfer has left the rest unaligned. */
            rri_file_set_direct(file, false);
        } else if (errno != EINTR) {
            return rri_fail_transfer(transfer);
        }
    }
    return RR_OK;
}

void rri_file_write_behind(const struct rri_transfer *transfer)
{
    if (transfer->write && !transfer->file->direct)
        (void)sync_file_range(transfer->file->fd, (off_t)transfer->offset, (off_t)transfer->bytes,
                              SYNC_FILE_RANGE_WRITE);
}

int rri_file_sync(const struct rri_file *file, uint64_t bytes)
{
    int result;
    do
        result = ftruncate(file->fd, (off_t)bytes) < 0 ? -1 : fsync(file->fd);
    while (result < 0 && errno == EINTR);
    if (result < 0)
        return rri_fail_system("cannot sync %s/%s", file->directory->path, file->name.text);
    return RR_OK;
}
