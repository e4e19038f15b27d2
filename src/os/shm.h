/* Shared-memory objects: files in /dev/shm, and their mappings. */
#ifndef RR_OS_SHM_H
#define RR_OS_SHM_H

#include "base/text.h"
#include "os/descriptor.h"

/* Where tables live. A relative $REPLAYRING_DIR is resolved when it is first seen, so that a later
 * chdir() loses no table. */
const char *rri_shm_directory(void);

/* The path of the table with this name, which the caller frees. A table on a disk has its path as
 * its name. */
int rri_shm_path(const char *name, char **path);

/* The same for a name in another directory. */
int rri_shm_path_in(const char *directory, const char *name, char **path);

/* The name of the table that a directory's entry stands for, or NULL. */
const char *rri_shm_name_of(const char *entry);

/* Calls `visit` with the name of each table, until it fails. */
int rri_shm_each(const char *directory, int (*visit)(void *context, const char *name),
                 void *context);

/* A file with no name yet: if its creator dies, nothing is left. */
int rri_shm_create(const char *directory, uint64_t bytes, uint32_t mode, int *fd);

int rri_shm_set_group(int fd, uint32_t group);

/* Gives a range its memory, so that touching it can never give SIGBUS. */
int rri_shm_reserve(int fd, uint64_t offset, uint64_t bytes);

/* These three leave no message for RR_EXISTS and RR_NOT_FOUND, which callers word. */
int rri_shm_link(int fd, const char *path);
int rri_shm_open(const char *path, bool writable, int *fd);
int rri_shm_unlink(const char *path);

int rri_shm_rename(const char *from, const char *to);

/* A path to an open file, which may have lost its name. */
struct rri_phrase rri_path_of(int fd);

/* Another open file description of the same file. */
int rri_shm_reopen(int fd, int *fresh);

struct rri_file_info {
    uint64_t bytes;
    uint64_t reserved_bytes;
    uint32_t mode;
    bool regular;
    bool linked;
};
int rri_shm_info(int fd, struct rri_file_info *info);

/* Keeps errno. */
bool rri_shm_exists(const char *path);

/* Whether `path` names the file that `fd` has open. */
bool rri_shm_is_at(int fd, const char *path);

/* Whether the file has lost its name, and `path` names another. While it has its name, this takes
 * one quick system call. */
bool rri_shm_is_replaced(int fd, const char *path);

/* RR_CORRUPT if the file ends first. */
int rri_shm_read(int fd, void *data, size_t bytes, uint64_t offset);

int rri_shm_write(int fd, const void *data, size_t bytes, uint64_t offset);

struct rri_mapping {
    char *at;
    size_t bytes;
};

uint32_t rri_page_bytes(void);

/* 2 MiB with pages of 4 KiB. On arm64, 32 MiB with pages of 16 KiB, and 512 MiB with 64 KiB. */
uint64_t rri_huge_page_bytes(void);

/* Maps a range so that addresses and offsets agree modulo a huge page. */
int rri_map(int fd, uint64_t offset, uint64_t bytes, bool writable, struct rri_mapping *mapping);

/* Zeroed private memory that costs nothing until it is touched. */
int rri_map_private(uint64_t bytes, bool huge_pages, struct rri_mapping *mapping);

/* Takes the fault of each page now. It changes no byte, so others may be using the pages. */
void rri_prefault(const struct rri_mapping *mapping, bool to_write);

/* Ignores a zeroed mapping. */
void rri_unmap(struct rri_mapping *mapping);

#endif
