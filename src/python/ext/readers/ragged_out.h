/* Runs a call that fills a batch, and turns its variable-length fields into lists of arrays. */
#ifndef RR_PYTHON_RAGGED_OUT_H
#define RR_PYTHON_RAGGED_OUT_H

#include "handle/wait.h"

typedef struct Output {
    const FieldTree *tree;
    Buffers *buffers; /* holds a list for each variable-length field */
    size_t rows;
    /* A follower's read may bring fewer rows. For one, this is where its attempt says how many, and
     * the table that it reads. Otherwise both are NULL. */
    const size_t *count;
    const rr_table *table;
    /* For a random draw, and otherwise NULL: the bytes that each room has at least, which the
     * sampler keeps between calls. Its attempt gives RR_EVICTED if it lost a draw that had lacked
     * room, and the next attempt draws anew. */
    size_t *least_room;
} Output;

int run_with_rooms(Handle *handle, Attempt attempt, void *call, int64_t timeout_ns, Output output);

/* run_attempt() for an attempt that fills `output`. */
INLINE int run_into(Handle *handle, Attempt attempt, void *call, int64_t timeout_ns, Output output)
{
    if (UNLIKELY(output.tree->ragged)) {
        return run_with_rooms(handle, attempt, call, timeout_ns, output);
    }
    return run_reading(handle, attempt, call, timeout_ns, is_large(output.rows, output.tree));
}

#endif
