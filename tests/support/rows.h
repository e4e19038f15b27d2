/* Self-checking rows: every word follows from the row's serial number, so that a torn, stale or
 * poisoned row shows. */
#ifndef TESTS_ROWS_H
#define TESTS_ROWS_H

#include "batch.h"

enum {
    ROW_FIELDS = 2,
    ECHO_WORDS = 15
};

/* "serial": uint64, and "echo": uint64[ECHO_WORDS]. */
extern const rr_field row_fields[ROW_FIELDS];

rr_table *row_table(uint64_t capacity, const rr_create_opts *opts);

void fill_echo(uint64_t *echo, uint64_t serial);

/* Buffers for rr_extend(), of `count` rows numbered from `first`. */
rr_buf *make_rows(uint64_t first, size_t count);

int try_add(rr_writer *writer, uint64_t serial, const rr_write_opts *opts);
int try_extend(rr_writer *writer, uint64_t first, size_t count, const rr_write_opts *opts);

/* These must succeed, and return the last row's id. */
int64_t add_rows(rr_writer *writer, uint64_t first, uint64_t count);
int64_t add_with_priority(rr_writer *writer, uint64_t serial, double priority);

uint64_t serial_at(const batch *rows, size_t index);

/* Every row is whole; in a batch of sequences, also consecutive. */
void check_whole(const batch *rows);

/* The batch is exactly these whole rows, in order. */
void check_serials(const batch *rows, uint64_t first, size_t count);

/* The table holds exactly these whole rows, in order. */
void check_table_holds(rr_table *table, uint64_t first, size_t count);

/* Checks that the leased rows are whole and consecutive, and returns the first one's serial. */
uint64_t check_leased(const rr_lease *lease);

#endif
