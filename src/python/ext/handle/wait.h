/* Runs library calls that may wait or take long.
 *
 * Letting go of the GIL costs little, but getting it back from a busy thread takes 5 ms. So a
 * short call is first tried with the GIL held and a timeout of 0, which is called a poll. The
 * longest that a poll keeps the GIL is about 50 ms, when writers overtake it again and again.
 */
#ifndef RR_PYTHON_WAIT_H
#define RR_PYTHON_WAIT_H

#include "handle/lock.h"

/* A call that moves this many bytes takes some tens of microseconds. */
#define LARGE_CALL_BYTES ((size_t)512 << 10)

INLINE bool is_large(size_t rows, const FieldTree *tree)
{
    return (double)rows * (double)tree->bytes >= LARGE_CALL_BYTES;
}

/* Makes one library call and returns its status. It may run without the GIL. */
typedef int (*Attempt)(void *call, int64_t timeout_ns);

/* Runs it without the GIL. Ctrl-C, or closing `handle` (which may be NULL), ends a wait with
 * RR_INTERRUPTED and sets an exception. Any other status is the caller's to raise. */
int run_without_gil(Handle *handle, Attempt attempt, void *call, int64_t timeout_ns);

/* Polls first, unless the call is `slow`. A poll that gives RR_TIMEOUT, or RR_BUSY because writers
 * overtook it, is followed by a second attempt, so it must have changed nothing. */
INLINE int run_attempt(Handle *handle, Attempt attempt, void *call, int64_t timeout_ns, bool slow)
{
    if (LIKELY(!slow)) {
        int status = attempt(call, 0);
        if (LIKELY(status != RR_TIMEOUT && status != RR_BUSY) || timeout_ns == 0) {
            return status;
        }
    }
    return run_without_gil(handle, attempt, call, timeout_ns);
}

/* The same for a call that reads rows, which on a disk is always slow. */
INLINE int run_reading(Handle *handle, Attempt attempt, void *call, int64_t timeout_ns, bool slow)
{
    return run_attempt(handle, attempt, call, timeout_ns, slow || handle->on_disk);
}

#endif
