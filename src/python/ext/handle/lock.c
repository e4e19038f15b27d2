/* The queue of threads that wait for a handle's lock. */
#include "handle/lock.h"

#include <semaphore.h>

enum {
    SIGNAL_CHECK_NS = 50 * 1000 * 1000
};

typedef struct Waiter {
    uintptr_t thread;
    sem_t granted;
    struct Waiter *next;
} Waiter;

/* Sleeps without the GIL, until the lock is granted or it is time to look for signals. */
static void sleep_briefly(Waiter *waiter)
{
    int64_t until_ns = clock_ns(CLOCK_REALTIME) + SIGNAL_CHECK_NS;
    PyThreadState *thread = PyEval_SaveThread();
    (void)sem_timedwait(&waiter->granted,
                        &(struct timespec){until_ns / RR_SECOND, until_ns % RR_SECOND});
    PyEval_RestoreThread(thread);
}

/* Where the queue points to `wanted`, which is NULL for its end. */
static Waiter **find_link(Handle *self, const Waiter *wanted)
{
    Waiter **link = &self->queue;
    while (*link && *link != wanted) {
        link = &(*link)->next;
    }
    return link;
}

/* Waits for the lock. The timeout applies only while the lock's thread is itself in a long wait.
 * Otherwise a call with a timeout of 0 would fail just because another thread was copying. */
static bool queue_up(Handle *self, int64_t *timeout_ns)
{
    Waiter waiter = {.thread = (uintptr_t)pthread_self()};
    sem_init(&waiter.granted, 0, 0);
    *find_link(self, NULL) = &waiter;
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t waited_ns = 0;
    bool ok = true;
    while (ok && self->locked_by != waiter.thread) {
        if (self->waiting && waited_ns >= *timeout_ns) {
            ok = fail(RR_TIMEOUT, "timed out behind another thread that waits on this %s",
                      self->kind->noun);
        } else {
            sleep_briefly(&waiter);
            waited_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
            ok = PyErr_CheckSignals() == 0;
        }
    }
    if (self->locked_by != waiter.thread) {
        *find_link(self, &waiter) = waiter.next;
    } else if (!ok) {
        handle_unlock(self);
    }
    sem_destroy(&waiter.granted);
    *timeout_ns = time_left(*timeout_ns, waited_ns);
    return ok;
}

/* Whether this thread holds the lock or waits for it. A signal handler, or a value's __array__,
 * may use the handle in the middle of a call, and would then wait for itself for ever. */
static bool is_inside_call(const Handle *self)
{
    uintptr_t thread = (uintptr_t)pthread_self();
    const Waiter *queued = self->queue;
    while (queued && queued->thread != thread) {
        queued = queued->next;
    }
    return queued || self->locked_by == thread;
}

bool wait_for_lock(Handle *self, int64_t *timeout_ns)
{
    if (self->closed) {
        return raise_closed(self);
    }
    if (self->pid != getpid()) {
        return fail(RR_CLOSED, "this %s came through a fork; open another from the table",
                    self->kind->noun);
    }
    if (is_inside_call(self)) {
        return fail(RR_BUSY, "this thread is already inside a call on this %s", self->kind->noun);
    }
    if (!queue_up(self, timeout_ns)) {
        return false;
    }
    if (self->closed) {
        handle_unlock(self);
        return raise_closed(self);
    }
    return true;
}

/* Hands the lock straight to the oldest waiter. If it were only freed, a busy thread could take it
 * again each time before the waiter woke. */
void pass_lock(Handle *self)
{
    Waiter *next = self->queue;
    if (next) {
        self->queue = next->next;
        self->locked_by = next->thread;
        sem_post(&next->granted);
    }
    if (self->closed) {
        handle_release(self);
    }
}

PyObject *handle_read_number(Handle *self, uint64_t (*read)(const void *object))
{
    if (!handle_lock_no_timeout(self)) {
        return NULL;
    }
    uint64_t answer = read(self->object);
    handle_unlock(self);
    return PyLong_FromUnsignedLongLong(answer);
}

PyObject *handle_close(Handle *self, PyObject *Py_UNUSED(ignored))
{
    self->closed = true;
    /* After a fork, the lock's thread does not exist in this process, and would never unlock. */
    if (!self->locked_by || self->pid != getpid()) {
        handle_release(self);
    } else if (!is_inside_call(self) && Py_IsInitialized()) {
        /* The other thread's wait hook sees `closed`, and ends its call. Waiting for that means
         * that the seat or slot is free when close() returns. While Python shuts down there is no
         * waiting, since the other thread is a daemon that never runs again. */
        if (!queue_up(self, &(int64_t){RR_FOREVER})) {
            return NULL;
        }
        handle_unlock(self);
    }
    Py_RETURN_NONE;
}
