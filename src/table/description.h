/* The start of a table's file, which never changes: its blueprint and layout, under a checksum.
 *
 * Reading it trusts nothing. The blueprint goes through the same checks as rr_create()'s
 * arguments, and the layout is worked out anew and must be the one that the file states. */
#ifndef RR_TABLE_DESCRIPTION_H
#define RR_TABLE_DESCRIPTION_H

#include "table/layout.h"

struct rri_description {
    struct rri_blueprint blueprint;
    struct rri_layout layout;
    uint64_t id;
    int64_t created; /* nanoseconds since 1970 */
};

uint64_t rri_description_bytes(const struct rri_blueprint *blueprint);

/* Lays the blueprint out, and checks the limits that depend on that. */
int rri_description_finish(struct rri_description *description);

/* `to` is zeroed. */
void rri_description_write(const struct rri_description *description, char *to);

/* The description starts zeroed, and its blueprint is to be freed also after a failure. */
int rri_description_read(struct rri_description *description, int fd, uint64_t file_bytes);

#endif
