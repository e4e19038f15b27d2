/* Runs library calls that may wait or take long.
 *
 * Letting go of the GIL costs little, but getting it back from a busy thread takes 5 ms. So a
 * short call keeps it, and is tried as a poll first.
 */
#ifndef RR_PYTHON_WAIT_H
#define RR_PYTHON_WAIT_H

#include "handle/lock.h"

/* A call that moves this many bytes takes some tens of microseconds. */
#define LARGE_CALL_BYTES ((size_t)512 << 10)

INLINE bool is_large(size_t rows, const Layout *layout)
{
    return (double)rows * (double)layout->bytes >= LARGE_CALL_BYTES;
}

/* Makes one library call and returns its status. It may run without the GIL. */
typedef int (*Attempt)(void *call, int64_t timeout_ns);

/* Runs it without the GIL. Ctrl-C, or closing `owner` (which may be NULL), ends a wait with
 * RR_INTERRUPTED and sets an exception. Any other status is the caller's to raise. */
int run_released(Handle *owner, Attempt attempt, void *call, int64_t timeout_ns);

/* The attempt must change nothing when it gives RR_TIMEOUT, unless it is `large`. */
INLINE int run(Handle *owner, Attempt attempt, void *call, int64_t timeout_ns, bool large)
{
    if (LIKELY(!large)) {
        int status = attempt(call, 0);
        if (LIKELY(status != RR_TIMEOUT) || timeout_ns == 0) {
            return status;
        }
    }
    return run_released(owner, attempt, call, timeout_ns);
}

#endif
