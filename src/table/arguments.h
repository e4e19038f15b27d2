/* May this table be created? That is a stricter question than whether one is safe to open, which
 * format/ answers. A rule for new tables goes here, where it cannot refuse what users have stored.
 */
#ifndef RR_TABLE_ARGUMENTS_H
#define RR_TABLE_ARGUMENTS_H

#include "schema/config.h"

/* The options that say how a new table's file is made. Unlike a config, they are not saved. */
struct rri_file_opts {
    const char *name;
    const char *file;
    rr_if_exists if_exists;
    uint32_t mode;
    uint64_t group;
    rr_numa numa;
    uint32_t node_count;
    const uint32_t *nodes;
    bool huge_pages;
    bool draft; /* it is left without its name */
};

/* Those of an rr_create_opts or an rr_load_opts. */
#define RRI_FILE_OPTS(opts)                                                                        \
    (&(const struct rri_file_opts){(opts)->name, (opts)->file, (opts)->if_exists, (opts)->mode,    \
                                   (opts)->group, (opts)->numa, (opts)->node_count, (opts)->nodes, \
                                   (opts)->huge_pages, false})

/* Refuses this option for a table on a disk, unless it is NULL. */
int rri_check_fits_disk(const char *option);

/* Checks what can be checked on any host. */
int rri_check_file_opts(const struct rri_file_opts *opts, uint32_t writers);

/* Checks rr_create()'s arguments, and builds their config. */
int rri_check_arguments(const rr_field *fields, size_t field_count, uint64_t capacity,
                        const rr_create_opts *opts, struct rri_config *config);

#endif
