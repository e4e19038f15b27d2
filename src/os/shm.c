#include "os/shm.h"

#include "base/error.h"
#include "base/text.h"
#include "os/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "replayring."

/* A relative directory, and what it meant. None is ever freed, since a caller may hold its text. */
struct resolved {
    struct resolved *earlier;
    const char *relative; /* the end of `absolute` */
    char absolute[];
};

static _Atomic(struct resolved *) all_resolved;
static _Atomic(struct resolved *) in_use;

static const char *resolve(const char *relative)
{
    struct resolved *known = atomic_load(&in_use);
    if (known && strcmp(known->relative, relative) == 0)
        return known->absolute;
    char here[PATH_MAX];
    known = getcwd(here, sizeof here) ? malloc(sizeof *known + strlen(here) + strlen(relative) + 2)
                                      : NULL;
    if (!known)
        return relative;
    char *end = stpcpy(stpcpy(known->absolute, here), "/");
    known->relative = memcpy(end, relative, strlen(relative) + 1);
    known->earlier = atomic_exchange(&all_resolved, known);
    atomic_store(&in_use, known);
    return known->absolute;
}

const char *rri_shm_directory(void)
{
    const char *chosen = secure_getenv("REPLAYRING_DIR");
    if (chosen && *chosen && *chosen != '/')
        return resolve(chosen);
    atomic_store(&in_use, NULL);
    return chosen && *chosen ? chosen : "/dev/shm";
}

int rri_shm_path(const char *name, char **path)
{
    if (*name == '/')
        return (*path = strdup(name)) ? RR_OK : rri_fail_memory();
    return rri_shm_path_in(rri_shm_directory(), name, path);
}

int rri_shm_path_in(const char *directory, const char *name, char **path)
{
    size_t size = strlen(directory) + sizeof "/" PREFIX + strlen(name);
    *path = malloc(size);
    if (!*path)
        return rri_fail_memory();
    (void)snprintf(*path, size, "%s/" PREFIX "%s", directory, name);
    return RR_OK;
}

const char *rri_shm_name_of(const char *entry)
{
    return strncmp(entry, PREFIX, strlen(PREFIX)) == 0 ? entry + strlen(PREFIX) : NULL;
}

int rri_shm_each(const char *directory, int (*visit)(void *context, const char *name),
                 void *context)
{
    int fd = rri_open_at(AT_FDCWD, directory, O_RDONLY | O_DIRECTORY, 0);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing) {
        rri_close(fd);
        return rri_fail_system("cannot list %s", directory);
    }
    int status = RR_OK;
    while (status == RR_OK) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry) {
            if (errno)
                status = rri_fail_system("cannot list %s", directory);
            break;
        }
        const char *name = rri_shm_name_of(entry->d_name);
        if (name)
            status = visit(context, name);
    }
    closedir(listing);
    return status;
}

int rri_shm_create(const char *directory, uint64_t bytes, uint32_t mode, int *fd)
{
    /* Past this limit ftruncate() does not just fail: it raises SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
        return rri_fail(RR_NO_SPACE, "the table needs %s, but `ulimit -f` limits a file to %s",
                        rri_bytes(bytes).text, rri_bytes(limit.rlim_cur).text);
    *fd = rri_open_at(AT_FDCWD, directory, O_TMPFILE | O_RDWR, 0600);
    /* A kernel that does not know the flag sees only the O_DIRECTORY in it. */
    if (*fd < 0 && (errno == EOPNOTSUPP || errno == EISDIR))
        return rri_fail_system(
            "tables need O_TMPFILE, which %s does not have; gVisor and NFS "
            "lack it, so use another container runtime, or set REPLAYRING_DIR to a tmpfs",
            directory);
    if (*fd < 0)
        return rri_fail_system("cannot create a file in %s", directory);
    if (ftruncate(*fd, (off_t)bytes) < 0)
        return rri_fail_system("cannot size a file to %s", rri_bytes(bytes).text);
    if (fchmod(*fd, mode) < 0)
        return rri_fail_system("cannot give a file the mode %#o", mode);
    return RR_OK;
}

int rri_shm_set_group(int fd, uint32_t group)
{
    if (fchown(fd, (uid_t)-1, group) == 0)
        return RR_OK;
    return rri_fail_system("cannot give the table to group %u, of which this process must be a "
                           "member (`id` lists its groups)",
                           group);
}

int rri_shm_reserve(int fd, uint64_t offset, uint64_t bytes)
{
    /* A signal undoes the whole call, so a call must be short enough to fit between two. */
    uint64_t at_once = UINT64_C(8) << 20;
    for (uint64_t done = 0; done < bytes;) {
        uint64_t length = rri_min(at_once, bytes - done);
        if (fallocate(fd, 0, (off_t)(offset + done), (off_t)length) == 0)
            done += length;
        else if (errno == EINTR)
            at_once = rri_max(at_once / 2, rri_page_bytes());
        else
            return rri_fail_system("cannot reserve the %s of a table's file",
                                   rri_bytes(offset + bytes).text);
    }
    return RR_OK;
}

struct rri_phrase rri_path_of(int fd)
{
    struct rri_phrase path = {""};
    rri_append(path.text, sizeof path.text, "/proc/thread-self/fd/%d", fd);
    return path;
}

int rri_shm_link(int fd, const char *path)
{
    if (linkat(AT_FDCWD, rri_path_of(fd).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
        return RR_OK;
    return errno == EEXIST ? RR_EXISTS : rri_fail_system("cannot create %s through /proc", path);
}

/* Words errno. If the file's permissions are the cause, it says what they are. */
static int fail_on(const char *verb, const char *path, const char *remedy)
{
    int error = errno;
    struct stat file;
    bool foreign =
        (error == EACCES || error == EPERM) && lstat(path, &file) == 0 && file.st_uid != geteuid();
    errno = error;
    if (!foreign)
        return rri_fail_system("cannot %s %s", verb, path);
    return rri_fail_system("cannot %s %s, of user %u and group %u with mode %o; %s", verb, path,
                           file.st_uid, file.st_gid, file.st_mode & 0777, remedy);
}

#define ONLY_ITS_OWNER "in /dev/shm only its owner may, so share a REPLAYRING_DIR of your own"

int rri_shm_open(const char *path, bool writable, int *fd)
{
    /* Anyone may put things in /dev/shm: follow no link, and hang on no pipe. */
    *fd = rri_open_at(AT_FDCWD, path, (writable ? O_RDWR : O_RDONLY) | O_NOFOLLOW | O_NONBLOCK, 0);
    if (*fd >= 0)
        return RR_OK;
    if (errno == ELOOP || errno == EISDIR || errno == ENXIO)
        return rri_fail(RR_CORRUPT, "%s is not a table: it is not a regular file", path);
    return errno == ENOENT
               ? RR_NOT_FOUND
               : fail_on("open", path,
                         "to share a table, create it with a `group` and a `mode` of octal 660");
}

int rri_shm_unlink(const char *path)
{
    if (unlink(path) == 0)
        return RR_OK;
    return errno == ENOENT ? RR_NOT_FOUND : fail_on("remove", path, ONLY_ITS_OWNER);
}

int rri_shm_rename(const char *from, const char *to)
{
    return rename(from, to) == 0 ? RR_OK : fail_on("replace", to, ONLY_ITS_OWNER);
}

int rri_shm_reopen(int fd, int *fresh)
{
    *fresh = rri_open_at(AT_FDCWD, rri_path_of(fd).text, O_RDWR, 0);
    return *fresh >= 0 ? RR_OK : rri_fail_system("cannot reopen the table through /proc");
}

int rri_shm_info(int fd, struct rri_file_info *info)
{
    struct stat file;
    if (fstat(fd, &file) < 0)
        return rri_fail_system("cannot examine the table's file");
    *info = (struct rri_file_info){
        .bytes = (uint64_t)file.st_size,
        .reserved_bytes = (uint64_t)file.st_blocks * 512,
        .mode = file.st_mode & 0777,
        .regular = S_ISREG(file.st_mode),
        .linked = file.st_nlink > 0,
    };
    return RR_OK;
}

bool rri_shm_exists(const char *path)
{
    int error = errno;
    bool exists = access(path, F_OK) == 0;
    errno = error;
    return exists;
}

bool rri_shm_is_at(int fd, const char *path)
{
    struct stat opened;
    struct stat named;
    return fstat(fd, &opened) == 0 && lstat(path, &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

bool rri_shm_is_replaced(int fd, const char *path)
{
    struct stat file;
    return fstat(fd, &file) == 0 && file.st_nlink == 0 && lstat(path, &file) == 0;
}

int rri_shm_read(int fd, void *data, size_t bytes, uint64_t offset)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t got = pread(fd, (char *)data + done, bytes - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            return rri_fail(RR_CORRUPT, "the file ends early");
        else if (errno != EINTR)
            return rri_fail_system("cannot read the table's file");
    }
    return RR_OK;
}

int rri_shm_write(int fd, const void *data, size_t bytes, uint64_t offset)
{
    while (bytes > 0) {
        ssize_t put = pwrite(fd, data, bytes, (off_t)offset);
        if (put < 0 && errno == EINTR)
            continue;
        if (put <= 0)
            return rri_fail_system("cannot write the table's file");
        data = (const char *)data + put;
        bytes -= (size_t)put;
        offset += (uint64_t)put;
    }
    return RR_OK;
}

uint32_t rri_page_bytes(void)
{
    return (uint32_t)sysconf(_SC_PAGESIZE);
}

uint64_t rri_huge_page_bytes(void)
{
    static _Atomic uint64_t known;
    if (!RRI_PEEK(&known)) {
        char text[32] = "";
        (void)rri_read_text("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size", text,
                            sizeof text);
        uint64_t bytes = strtoull(text, NULL, 10);
        /* Without that file: as much as a page of 8-byte entries maps. */
        RRI_POKE(&known, bytes ? bytes : (uint64_t)rri_page_bytes() / 8 * rri_page_bytes());
    }
    return RRI_PEEK(&known);
}

/* Maps `bytes` inside a larger reservation, and gives back what is left on either side. */
static int map_aligned(int fd, uint64_t offset, uint64_t bytes, int protection, int flags,
                       struct rri_mapping *mapping)
{
    size_t length = rri_round_up(bytes, rri_page_bytes());
    size_t huge_page = rri_huge_page_bytes();
    size_t room = length + huge_page;
    char *start = mmap(NULL, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return rri_fail_system("cannot map %s", rri_bytes(bytes).text);
    size_t lead = (offset - (uintptr_t)start) % huge_page;
    char *at = start + lead;
    if (mmap(at, length, protection, flags | MAP_FIXED, fd, (off_t)offset) == MAP_FAILED) {
        int status = rri_fail_system("cannot map %s", rri_bytes(bytes).text);
        munmap(start, room);
        return status;
    }
    if (lead)
        munmap(start, lead);
    munmap(at + length, huge_page - lead);
    *mapping = (struct rri_mapping){at, length};
    return RR_OK;
}

int rri_map(int fd, uint64_t offset, uint64_t bytes, bool writable, struct rri_mapping *mapping)
{
    return map_aligned(fd, offset, bytes, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED,
                       mapping);
}

int rri_map_private(uint64_t bytes, bool huge_pages, struct rri_mapping *mapping)
{
    RRI_TRY(
        map_aligned(-1, 0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, mapping));
    if (huge_pages)
        (void)madvise(mapping->at, mapping->bytes, MADV_HUGEPAGE);
    return RR_OK;
}

void rri_prefault(const struct rri_mapping *mapping, bool to_write)
{
    for (size_t at = 0, page = rri_page_bytes(); at < mapping->bytes; at += page) {
        volatile char *byte = mapping->at + at;
        if (to_write)
            (void)__atomic_fetch_or(byte, 0, __ATOMIC_RELAXED);
        else
            (void)__atomic_load_n(byte, __ATOMIC_RELAXED);
    }
}

void rri_unmap(struct rri_mapping *mapping)
{
    if (mapping->at)
        munmap(mapping->at, mapping->bytes);
    *mapping = (struct rri_mapping){0};
}
