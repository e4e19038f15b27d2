/* Tables' names, and the life of a table that has none.
 *
 * An unnamed table is linked under a made-up name, so that other processes can open it. Each user
 * of a table holds a shared lock on one byte of its file; whoever can lock that byte alone knows
 * that nobody is left. */
#ifndef RR_TABLE_NAMES_H
#define RR_TABLE_NAMES_H

#include "base/text.h"
#include "format/names.h"

int rri_check_table_name(const char *name);

/* For a table about to be created, which may not look like an unnamed one. */
int rri_check_new_name(const char *name);

/* A table on a disk has the absolute path of its file as its name. No other name has a slash. */
RRI_INLINE bool rri_is_file(const char *name)
{
    return *name == '/';
}

/* RR_EXISTS if there is anything but a table at this path. */
int rri_check_is_table(const char *path);

/* rr_gc(), in any directory. */
int rri_remove_abandoned(const char *directory, size_t *removed);

bool rri_is_unnamed(const char *name);

/* True of an unnamed table, and of a file on a disk that is called as such a table's is. */
bool rri_goes_with_last_user(const char *name);

struct rri_phrase rri_made_up_name(uint64_t table_id);

/* Counts `fd` as a user until it, its copies and its mappings are gone.
 * RR_NOT_FOUND, with no message: the table is being swept away. */
int rri_become_user(int fd);

/* Whether it removed the table, which it does if nobody uses it. */
bool rri_remove_if_unused(const char *path);

/* Removes the name at `path`, or gives it to the file at `replacement` if that is not NULL. It
 * tells the users of the table that had it. RR_NOT_FOUND has no message. */
int rri_take_name_away(const char *path, const char *replacement);

RRI_COLD int rri_fail_no_table(const char *name);

#endif
