/* Variable-length fields: lists of arrays to Python, and rr_bufs to the library.
 *
 * Such a leaf's shape has ANY_EXTENT in it, which no array matches, so the quick paths for other
 * fields pass it on to this file with no test of their own.
 */
#ifndef RR_PYTHON_RAGGED_OUT_H
#define RR_PYTHON_RAGGED_OUT_H

#include "handle/wait.h"

typedef struct Output {
    Values *values; /* holds a list for each variable-length field */
    size_t rows;
    /* For a read, which may bring fewer rows: where its attempt says how many. Otherwise NULL. */
    const size_t *count;
    const rr_table *table;
} Output;

int run_with_rooms(Handle *owner, Attempt attempt, void *call, int64_t timeout_ns, Output output);

/* run() for an attempt that fills `output`, which is laid out as `owner` says. */
INLINE int run_into(Handle *owner, Attempt attempt, void *call, int64_t timeout_ns, Output output)
{
    if (UNLIKELY(owner->layout.ragged)) {
        return run_with_rooms(owner, attempt, call, timeout_ns, output);
    }
    return run(owner, attempt, call, timeout_ns, is_large(output.rows, &owner->layout));
}

#endif
