/* Directories of tables that go away however a test ends. */
#ifndef TESTS_SCRATCH_H
#define TESTS_SCRATCH_H

#include <stddef.h>

/* Makes a directory in /dev/shm and sets $REPLAYRING_DIR to it. A detached process removes it once
 * this one has ended, even by SIGKILL. Call it before starting threads. */
void scratch_begin_run(void);

/* Makes a directory inside $REPLAYRING_DIR, and moves $REPLAYRING_DIR there. */
void scratch_begin_test(void);

/* Removes the directory that this process last made, with all that is in it. */
void scratch_end(void);

const char *scratch_dir(void);

/* The path of the directory's only file, valid until the next call. */
const char *scratch_only_file(void);

/* Not counting "." and "..". */
size_t count_entries(const char *path);

void write_file(const char *path, const void *data, size_t size);

#endif
