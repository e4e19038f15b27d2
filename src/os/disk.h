/* Files on a disk that hold tables: where they may lie, and moving their pages in and out. */
#ifndef RR_OS_DISK_H
#define RR_OS_DISK_H

#include "os/room.h"

/* Gives the absolute path of a file, with no link in it, which the caller frees. The file need not
 * exist. RR_NOT_FOUND if its directory does not. */
int rri_disk_resolve(const char *file, char **path);

/* The directory of such a path, which the caller frees; or NULL for lack of memory. */
char *rri_directory_of(const char *path);

/* Refuses a file or a directory whose filesystem cannot be trusted with a table. */
int rri_disk_check(const char *path);

/* Gives these bytes blocks of their own. On XFS, `cp` leaves a file and its copy sharing theirs, so
 * that a store needs new room, and a full disk would kill the process. */
int rri_disk_unshare(int fd, uint64_t offset, uint64_t bytes);

/* As rri_room(), for a file in this directory. */
int rri_disk_room(const char *directory, struct rri_room *room);

/* Each returns once the disk has the file, that part of its mapping, or a new file's name. */
int rri_disk_sync(int fd);
int rri_disk_sync_at(const void *at, size_t bytes);
int rri_disk_sync_name(const char *path);

/* Has a page fault in this range read one page, and not a megabyte around it. */
void rri_disk_read_no_more(const void *at, size_t bytes);

/* Starts to read these bytes of a mapping, and does not wait. */
void rri_disk_ask(const void *at, size_t bytes);

/* Grows whenever the calling thread has something read from a disk. */
uint64_t rri_disk_reads(void);

/* Whether this byte of a mapping is in memory. */
bool rri_disk_is_cached(const void *at);

/* For bytes that are about to be overwritten through the mapping at `at`, and lie at `offset` in
 * the file. It makes their whole pages zeros, which spares reading them, and keeps their blocks. */
void rri_disk_blank(int fd, char *at, uint64_t offset, uint64_t bytes);

/* For such bytes once they are written. It starts to write them to the disk, and does not wait. */
void rri_disk_send(int fd, char *at, uint64_t offset, uint64_t bytes);

/* A hash that stays the same for a file until the host starts again, and differs for a copy. */
int rri_disk_origin(int fd, uint64_t *origin);

#endif
