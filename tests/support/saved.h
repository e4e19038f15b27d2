/* Checkpoints in the test's directory. $RR_TEST_IO=plain runs them all without io_uring. */
#ifndef TESTS_SAVED_H
#define TESTS_SAVED_H

#include "handles.h"

#define CHECKPOINT(...)                                                                            \
    OPTIONS(rr_checkpoint_opts, .timeout_ns = RR_FOREVER, .io = io_under_test(), .direct = true,   \
            __VA_ARGS__)
#define LOAD(...)                                                                                  \
    OPTIONS(rr_load_opts, .mode = 0600, .min_size = RR_AS_SAVED, .stall_timeout_ns = RR_AS_SAVED,  \
            .readers = RR_AS_SAVED, .leases = RR_AS_SAVED, __VA_ARGS__)

__attribute__((pure)) rr_io io_under_test(void);

/* A path for a checkpoint. Whatever is there is removed when the path is released. */
const char *checkpoint_path(const char *name);

/* Removes the files in a directory, and the directory, if it is there. */
void remove_checkpoint(const char *path);

/* These must succeed. */
rr_checkpoint_result save(rr_table *table, const char *path);
rr_table *load(const char *path, const rr_load_opts *opts);

/* Tries a load, and closes the table. */
int try_load(const char *path, const rr_load_opts *opts);

/* The checkpoint is sound, and holds exactly these whole rows of rows.h. */
void check_checkpoint_holds(const char *path, uint64_t first, size_t count);

/* The directory holds its checkpoint, and no other byte. */
void check_no_leftovers(const char *path);

/* The paths of a directory's files, sorted, and ending in NULL. */
const char **files_in(const char *path);

rr_buf read_file(const char *path);

#endif
