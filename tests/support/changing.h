/* Self-checking rows with mutable fields. Those follow from the row's serial number and a version,
 * so that a mixture of two updates shows, and so does another row's box. */
#ifndef TESTS_CHANGING_H
#define TESTS_CHANGING_H

#include "rows.h"

enum {
    CHANGING_FIELDS = 3
};

/* "serial": uint64; and the mutable "version": uint32[3], and "echo": uint64[ECHO_WORDS]. Their box
 * does not divide a page. */
extern const rr_field changing_fields[CHANGING_FIELDS];

rr_table *changing_table(uint64_t capacity, const rr_create_opts *opts);

/* Fills a buffer for each field with one row. */
void fill_changing(const rr_buf *row, uint64_t serial, uint32_t version);

/* Adds rows of version 0 that are numbered from `first`, never waiting. Returns the last id. */
int64_t add_changing(rr_writer *writer, uint64_t first, uint64_t count);

/* Must succeed. False if the row is evicted. */
bool set_version(rr_updater *updater, int64_t id, uint64_t serial, uint32_t version);

/* Gives each row that the table holds this version. */
void set_all_versions(rr_table *table, rr_updater *updater, uint32_t version);

/* Checks that the row is whole. */
uint32_t version_at(const batch *rows, size_t index);

/* In the order of rr_ids(). */
batch *held_rows(rr_table *table);

/* The table is sound and holds `count` rows, each whole and of this version. */
void check_versions(rr_table *table, size_t count, uint32_t version);

#endif
