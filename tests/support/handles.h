/* Handles and memory that last until the end of the test. Each call must succeed.
 * Only one thread may use these. */
#ifndef TESTS_HANDLES_H
#define TESTS_HANDLES_H

#include "check.h"
#include "options.h"

rr_table *new_table(const rr_field *fields, size_t field_count, uint64_t capacity,
                    const rr_create_opts *opts);
rr_table *open_table(const char *name, const rr_open_opts *opts);
rr_writer *new_writer(rr_table *table, const rr_writer_opts *opts);
rr_sampler *new_sampler(rr_table *table, const rr_sampler_opts *opts);
rr_follower *new_follower(rr_table *table, const rr_follower_opts *opts);
rr_updater *new_updater(rr_table *table);
rr_lease *new_lease(rr_follower *follower, size_t max_rows);
int64_t *held_ids(rr_table *table, size_t *count);
void *new_zeroed(size_t count, size_t size);
const char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Has `close` called on `handle` at the end of the test, and returns the handle. */
void *keep(void *handle, void (*close)(void *));

/* Closes one of these early. */
void release(void *handle);

/* Closes all that was made since keep_mark() returned `mark`, newest first. 0: everything. */
uint64_t keep_mark(void);
void release_since(uint64_t mark);

#endif
