/* Files on disk. Each is named relative to a directory that is held open, and no link is followed
 * inside that directory. */
#ifndef RR_OS_FILE_H
#define RR_OS_FILE_H

#include "base/text.h"
#include "os/lock.h"

/* What O_DIRECT asks of addresses, offsets and sizes, on any common device. */
#define RRI_SECTOR 4096

struct rri_directory {
    const char *path; /* the caller's; NULL while it is not open */
    struct rri_lock lock;
};

/* With `create`, makes it and its parents, durably. The path is resolved here and never again, so
 * a later chdir() changes nothing. The message of RR_NOT_FOUND gives only the cause. */
int rri_directory_open(struct rri_directory *directory, const char *path, bool create);

/* Drops its lock too. Ignores a zeroed directory. */
void rri_directory_close(struct rri_directory *directory);

/* Whether this process has opened both, and they are one directory, by whatever paths. */
bool rri_directory_is_same(const struct rri_directory *one, const struct rri_directory *other);

/* 1 if this process now holds the lock, 0 if another does, or an error. */
int rri_directory_try_lock(const struct rri_directory *directory, bool exclusive);

/* Makes its names outlive a power loss. */
int rri_directory_sync(const struct rri_directory *directory);

int rri_directory_each(const struct rri_directory *directory,
                       void (*visit)(void *context, const char *name), void *context);
int rri_directory_rename(const struct rri_directory *directory, const char *from, const char *to);

/* For cleaning up, so it reports nothing, and keeps errno. */
void rri_directory_remove(const struct rri_directory *directory, const char *name);

struct rri_file {
    const struct rri_directory *directory; /* NULL while it is not open */
    struct rri_phrase name;
    int fd;
    bool direct;
    bool in_memory;   /* it was created on a tmpfs, so what is written takes memory for good */
    uint64_t bytes;   /* when it was opened */
    int64_t modified; /* likewise, in nanoseconds since 1970 */
};

/* For writing. It must not exist. */
int rri_file_create(struct rri_file *file, const struct rri_directory *directory, const char *name,
                    uint32_t mode);

/* For reading. RR_NOT_FOUND leaves no message. RR_CORRUPT: it is not a regular file. */
int rri_file_open(struct rri_file *file, const struct rri_directory *directory, const char *name);

/* Ignores a zeroed file, and keeps errno. */
void rri_file_close(struct rri_file *file);

/* Turns O_DIRECT on or off, if the filesystem allows. */
void rri_file_set_direct(struct rri_file *file, bool direct);

/* A hint: direct writes run side by side only where the file has its blocks already. */
void rri_file_reserve(const struct rri_file *file, uint64_t bytes);

/* Refuses a size that `ulimit -f` would answer with a signal. */
int rri_file_check_limit(const struct rri_file *file, uint64_t bytes);

/* A part of a file, and the memory that it goes to or comes from. */
struct rri_transfer {
    struct rri_file *file;
    char *data;
    size_t bytes;
    uint64_t offset;
    bool write;
};

/* Moves all but the first `done` bytes. RR_CORRUPT: the file ends first. */
int rri_file_transfer(const struct rri_transfer *transfer, size_t done);

/* Words errno as the transfer's failure. */
RRI_COLD int rri_fail_transfer(const struct rri_transfer *transfer);

/* A hint: starts putting what was written on the disk, so that little is left for the sync. */
void rri_file_write_behind(const struct rri_transfer *transfer);

/* Cuts the file to `bytes`, and makes its contents outlive a power loss. */
int rri_file_sync(const struct rri_file *file, uint64_t bytes);

#endif
