/* A handle's lock, which lets one thread at a time make a call.
 *
 * The library allows one thread at a time on a writer, sampler or follower. The GIL alone cannot
 * see to that: a call lets go of it to wait or to copy much, and so may any Python code that a
 * conversion runs. So each call also takes the handle's lock. The GIL guards the lock's state,
 * which makes taking a free lock a plain store.
 *
 * A thread waits for the lock as it would in the library: until its timeout, Ctrl-C, close(), a
 * shutdown or a fork. It never waits for itself, or for a thread that will not run again.
 *
 * Calls on a table take no lock. One that may let go of the GIL takes a reference of its own with
 * handle_borrow_table(), so that another thread may close the table meanwhile.
 */
#ifndef RR_PYTHON_LOCK_H
#define RR_PYTHON_LOCK_H

#include "handle/handle.h"

#include <pthread.h>
#include <time.h>

INLINE int64_t clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * RR_SECOND + now.tv_nsec;
}

INLINE int64_t time_left(int64_t timeout_ns, int64_t spent_ns)
{
    if (timeout_ns == RR_FOREVER) {
        return RR_FOREVER;
    }
    return spent_ns < timeout_ns ? timeout_ns - spent_ns : 0;
}

/* A wait with no timeout says what it is for, once, when it has lasted this long. */
#define WARN_AFTER_NS (10 * RR_SECOND)
bool warn_of_long_wait(const char *reason);

/* is_open(), and it did not come through a fork. */
bool is_usable(const Handle *self);

bool wait_for_lock(Handle *self, int64_t *timeout_ns);
void pass_lock(Handle *self);

/* Takes the lock. The time spent waiting for it comes off `timeout_ns`. */
INLINE bool handle_lock(Handle *self, int64_t *timeout_ns)
{
    if (UNLIKELY(self->locked_by || self->closed)) {
        return wait_for_lock(self, timeout_ns);
    }
    self->locked_by = (uintptr_t)pthread_self();
    return true;
}

INLINE bool handle_lock_no_timeout(Handle *self)
{
    return handle_lock(self, &(int64_t){RR_FOREVER});
}

/* A short library call that is allowed while another call on the handle is paused. It keeps the
 * GIL, runs no Python code, and returns a status. Any thread may run it. */
typedef int (*Question)(const Handle *self, uint64_t *answer);

/* Runs a question as soon as no call is running in the library: at the latest, at the next pause of
 * a call that waits. So a signal handler or another thread can ask it in the middle of that wait.
 */
bool handle_ask(Handle *self, Question question, uint64_t *answer);

/* Answers the questions in the queue, unless a call is running in the library. */
void answer_questions(Handle *self);

/* Releases the handle's buffers, and then the lock. */
INLINE void handle_unlock(Handle *self)
{
    buffers_release(&self->buffers);
    self->locked_by = 0;
    if (UNLIKELY(self->queue || self->closed)) {
        pass_lock(self);
    }
}

/* The method close(). It waits for a call that another thread has under way. */
PyObject *handle_close(Handle *self, PyObject *ignored);

#endif
