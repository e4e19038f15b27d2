#include "os/disk.h"

#include "base/error.h"
#include "os/process.h"
#include "os/shm.h"

#include <fcntl.h>
#include <linux/falloc.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The kernel cuts one piece of advice short at a device's limit, which may be as low as this. */
#define ASKED_AT_ONCE (UINT64_C(128) << 10)

#define EXTENTS_AT_ONCE 32
#define UNSHARED_AT_ONCE (UINT64_C(8) << 20)

#define ZEROS 65536
#define ZEROS_AT_ONCE 64

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

char *rri_directory_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? strndup(path, rri_max((size_t)(slash - path), 1)) : strdup(".");
}

int rri_disk_resolve(const char *file, char **path)
{
    const char *slash = strrchr(file, '/');
    const char *last = slash ? slash + 1 : file;
    *path = NULL;
    if (!*last)
        return rri_fail(RR_INVALID, "`file` must be the path of a file, not \"%s\"", file);
    *path = realpath(file, NULL);
    if (*path)
        return RR_OK;
    char *directory = errno == ENOENT ? rri_directory_of(file) : NULL;
    char *resolved = directory ? realpath(directory, NULL) : NULL;
    int status = RR_OK;
    if (!resolved)
        status = directory && errno == ENOENT
                     ? rri_fail(RR_NOT_FOUND, "there is no directory %s for the table %s",
                                directory, last)
                     : rri_fail_system("cannot find %s", file);
    else if (asprintf(path, "%s/%s", resolved[1] ? resolved : "", last) < 0)
        status = rri_fail_memory();
    *path = status < 0 ? NULL : *path;
    free(resolved);
    free(directory);
    return status;
}

#define COPIES_ON_WRITE "it needs new room to overwrite a row, so a full disk would kill the writer"
#define IS_REMOTE "its locks and mappings are not shared as a local file's are"

static const struct {
    uint32_t type;
    const char *name;
    const char *fault; /* NULL if it can be trusted */
} filesystems[] = {
    {EXT4_SUPER_MAGIC, "ext4", NULL},
    {0x58465342, "XFS", NULL},
    {TMPFS_MAGIC, "tmpfs", NULL},
    {BTRFS_SUPER_MAGIC, "Btrfs", COPIES_ON_WRITE},
    {0x2fc12fc1, "ZFS", COPIES_ON_WRITE},
    {0xca451a4e, "bcachefs", COPIES_ON_WRITE},
    {F2FS_SUPER_MAGIC, "F2FS", COPIES_ON_WRITE},
    {NFS_SUPER_MAGIC, "NFS", IS_REMOTE},
    {0xff534d42, "CIFS", IS_REMOTE},
    {0xfe534d42, "SMB", IS_REMOTE},
    {0x00c36400, "Ceph", IS_REMOTE},
    {0x0bd00bd0, "Lustre", IS_REMOTE},
    {0x47504653, "GPFS", IS_REMOTE},
    {V9FS_MAGIC, "9p", IS_REMOTE},
    {0x65735546, "FUSE", IS_REMOTE},
    {OVERLAYFS_SUPER_MAGIC, "overlayfs",
     "it hides what lies below it; in a container, mount a volume"},
    {RAMFS_MAGIC, "ramfs", "it cannot reserve room"},
    {MSDOS_SUPER_MAGIC, "FAT", "it cannot give a whole file its name at once"},
};

static int examine(const char *path, struct statfs *filesystem)
{
    if (statfs(path, filesystem) < 0)
        return rri_fail_system("cannot examine %s", path);
    struct rri_phrase unknown = {""};
    rri_append(unknown.text, sizeof unknown.text, "a filesystem of type %#x",
               (uint32_t)filesystem->f_type);
    const char *name = unknown.text;
    const char *fault = "it is not known to reserve room and to share mappings";
    for (size_t i = 0; i < RRI_COUNT_OF(filesystems); i++) {
        if (filesystems[i].type == (uint32_t)filesystem->f_type) {
            name = filesystems[i].name;
            fault = filesystems[i].fault;
        }
    }
    return fault
               ? rri_fail(RR_INVALID, "%s is on %s, which cannot hold a table: %s. Use ext4 or XFS",
                          path, name, fault)
               : RR_OK;
}

int rri_disk_check(const char *path)
{
    struct statfs filesystem;
    return examine(path, &filesystem);
}

static int unshare_range(int fd, uint64_t start, uint64_t end)
{
    for (uint64_t at = start; at < end; at += UNSHARED_AT_ONCE) {
        off_t bytes = (off_t)rri_min(UNSHARED_AT_ONCE, end - at);
        if (TEMP_FAILURE_RETRY(fallocate(fd, FALLOC_FL_UNSHARE_RANGE, (off_t)at, bytes)) < 0)
            return rri_fail_system("the table shares its blocks with a copy, and cannot take at "
                                   "least %s of its own; remove the copy, or free some room",
                                   rri_bytes(end - at).text);
    }
    return RR_OK;
}

/* XFS wants free room for all of a range that it is to unshare, even if none of it is shared. So on
 * a full disk only the extents that are shared may be named. */
int rri_disk_unshare(int fd, uint64_t offset, uint64_t bytes)
{
    union {
        struct fiemap map;
        char room[sizeof(struct fiemap) + EXTENTS_AT_ONCE * sizeof(struct fiemap_extent)];
    } found = {.room = {0}};
    for (uint64_t end = offset + bytes; offset < end;) {
        found.map = (struct fiemap){offset, end - offset, .fm_extent_count = EXTENTS_AT_ONCE};
        /* A filesystem that lacks the call shares no blocks. */
        if (TEMP_FAILURE_RETRY(ioctl(fd, FS_IOC_FIEMAP, &found.map)) < 0)
            return errno == EOPNOTSUPP || errno == ENOTTY
                       ? RR_OK
                       : rri_fail_system("cannot list the blocks of the table's file");
        for (uint32_t i = 0; i < found.map.fm_mapped_extents; i++) {
            const struct fiemap_extent *extent = &found.map.fm_extents[i];
            uint64_t start = rri_max(extent->fe_logical, offset);
            offset = rri_min(extent->fe_logical + extent->fe_length, end);
            if (extent->fe_flags & FIEMAP_EXTENT_SHARED)
                RRI_TRY(unshare_range(fd, start, offset));
        }
        if (found.map.fm_mapped_extents < EXTENTS_AT_ONCE)
            break;
    }
    return RR_OK;
}

int rri_disk_room(const char *directory, struct rri_room *room)
{
    struct statfs filesystem;
    RRI_TRY(examine(directory, &filesystem));
    if (filesystem.f_type == TMPFS_MAGIC)
        return rri_room_in(directory, room);
    /* The filesystem needs a little for its own records of the file. */
    uint64_t free_bytes = rri_mul_sat(filesystem.f_bavail, (uint64_t)filesystem.f_frsize);
    free_bytes = rri_sub_sat(free_bytes, free_bytes / 4096 + 65536);
    *room =
        (struct rri_room){{free_bytes, UINT64_MAX, UINT64_MAX}, RRI_LIMIT_FILESYSTEM, free_bytes};
    return RR_OK;
}

int rri_disk_sync(int fd)
{
    return TEMP_FAILURE_RETRY(fsync(fd)) == 0
               ? RR_OK
               : rri_fail_system("cannot write the table to its disk");
}

static char *page_start(const void *at)
{
    return (char *)at - (uintptr_t)at % rri_page_bytes();
}

int rri_disk_sync_at(const void *at, size_t bytes)
{
    bytes += (size_t)((const char *)at - page_start(at));
    return TEMP_FAILURE_RETRY(msync(page_start(at), bytes, MS_SYNC)) == 0
               ? RR_OK
               : rri_fail_system("cannot write the table to its disk");
}

int rri_disk_sync_name(const char *path)
{
    char *directory = rri_directory_of(path);
    int fd = directory ? rri_open_at(AT_FDCWD, directory, O_RDONLY | O_DIRECTORY, 0) : -1;
    int status = fd >= 0 && TEMP_FAILURE_RETRY(fsync(fd)) == 0
                     ? RR_OK
                     : rri_fail_system("%s was created, but a power cut may lose it, since its "
                                       "directory cannot be synced",
                                       path);
    rri_close(fd);
    free(directory);
    return status;
}

void rri_disk_read_no_more(const void *at, size_t bytes)
{
    (void)madvise(page_start(at), (size_t)((const char *)at - page_start(at)) + bytes, MADV_RANDOM);
}

void rri_disk_ask(const void *at, size_t bytes)
{
    const char *end = (const char *)at + bytes;
    for (char *next = page_start(at); next < end; next += ASKED_AT_ONCE)
        (void)madvise(next, rri_min((size_t)(end - next), ASKED_AT_ONCE), MADV_WILLNEED);
}

uint64_t rri_disk_reads(void)
{
    struct rusage usage = {0};
    (void)getrusage(RUSAGE_THREAD, &usage);
    return (uint64_t)usage.ru_inblock + (uint64_t)usage.ru_majflt;
}

bool rri_disk_is_cached(const void *at)
{
    unsigned char state = 0;
    return mincore(page_start(at), 1, &state) == 0 && state & 1;
}

/* Punching a hole would be as quick, but would give up the blocks that were reserved. */
void rri_disk_blank(int fd, char *at, uint64_t offset, uint64_t bytes)
{
    static char zeros[ZEROS];
    uint64_t page = rri_page_bytes();
    uint64_t start = rri_round_up(offset, page);
    /* A write past `ulimit -f` raises SIGXFSZ, though the file is that long already. */
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    (void)getrlimit(RLIMIT_FSIZE, &limit);
    uint64_t end = rri_min(offset + bytes, limit.rlim_cur) / page * page;
    /* The last page has other bytes too, so it must be read. That can go on meanwhile. */
    if (start < end && end < offset + bytes)
        rri_disk_ask(at + bytes - 1, 1);
    for (uint64_t next = start; next < end;) {
        struct iovec parts[ZEROS_AT_ONCE];
        int count = 0;
        for (uint64_t part = next; part < end && count < ZEROS_AT_ONCE; part += ZEROS)
            parts[count++] = (struct iovec){zeros, rri_min(ZEROS, end - part)};
        ssize_t put = pwritev(fd, parts, count, (off_t)next);
        if (put <= 0 && errno != EINTR)
            return;
        next += put > 0 ? (uint64_t)put : 0;
    }
    /* One call in place of a fault for each page. Before Linux 5.14 it fails, harmlessly. */
    if (start < end)
        (void)madvise(at + (start - offset), end - start, MADV_POPULATE_WRITE);
}

void rri_disk_send(int fd, char *at, uint64_t offset, uint64_t bytes)
{
    /* The last page may get more bytes yet. */
    char *start = page_start(at);
    size_t length = (size_t)(page_start(at + bytes) - start);
    if (length == 0)
        return;
    /* The kernel would otherwise write-protect the pages one by one. */
    (void)madvise(start, length, MADV_DONTNEED);
    (void)sync_file_range(fd, (off_t)offset - (at - start), (off_t)length, SYNC_FILE_RANGE_WRITE);
}

int rri_disk_origin(int fd, uint64_t *origin)
{
    struct stat file;
    if (fstat(fd, &file) < 0)
        return rri_fail_system("cannot examine the table's file");
    char text[64];
    if (!rri_read_text("/proc/sys/kernel/random/boot_id", text, sizeof text))
        return rri_fail_system("cannot read /proc/sys/kernel/random/boot_id");
    /* The first and the last group of a random UUID. */
    const char *last = strrchr(text, '-');
    uint64_t boot = strtoull(text, NULL, 16) << 32 ^ strtoull(last ? last + 1 : text, NULL, 16);
    /* An odd multiplier carries each bit into those above it. */
    const uint64_t spread = UINT64_C(0x9e3779b97f4a7c15);
    *origin = boot ^ (file.st_dev * spread + file.st_ino) * spread;
    return RR_OK;
}
