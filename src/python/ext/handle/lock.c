/* The queue of threads that wait for a handle's lock. */
#include "handle/lock.h"

#include <semaphore.h>

enum {
    SLICE_NS = 50 * 1000 * 1000
};

typedef struct Turn {
    uintptr_t thread;
    sem_t granted;
    struct Turn *next;
} Turn;

static void sleep_a_slice(Turn *mine)
{
    int64_t until_ns = clock_ns(CLOCK_REALTIME) + SLICE_NS;
    PyThreadState *thread = PyEval_SaveThread();
    (void)sem_timedwait(&mine->granted,
                        &(struct timespec){until_ns / RR_SECOND, until_ns % RR_SECOND});
    PyEval_RestoreThread(thread);
}

/* Where the queue points to `wanted`, which is NULL for its end. */
static Turn **find_link(Handle *self, const Turn *wanted)
{
    Turn **link = &self->queue;
    while (*link && *link != wanted) {
        link = &(*link)->next;
    }
    return link;
}

/* A timeout counts only against a holder that waits, so a poll does not fail behind a copy. */
static bool queue_up(Handle *self, int64_t *timeout_ns)
{
    Turn mine = {.thread = (uintptr_t)pthread_self()};
    sem_init(&mine.granted, 0, 0);
    *find_link(self, NULL) = &mine;
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t waited_ns = 0;
    bool ok = true;
    while (ok && self->holder != mine.thread) {
        if (self->waiting && waited_ns >= *timeout_ns) {
            ok = fail(RR_TIMEOUT, "timed out behind another thread that waits on this %s",
                      self->kind->noun);
        } else {
            sleep_a_slice(&mine);
            waited_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
            ok = PyErr_CheckSignals() == 0;
        }
    }
    if (self->holder != mine.thread) {
        *find_link(self, &mine) = mine.next;
    } else if (!ok) {
        handle_leave(self);
    }
    sem_destroy(&mine.granted);
    *timeout_ns = time_left(*timeout_ns, waited_ns);
    return ok;
}

/* A signal handler, or a value's __array__, may use the handle in the middle of a call. */
static bool is_inside_call(const Handle *self)
{
    uintptr_t thread = (uintptr_t)pthread_self();
    const Turn *queued = self->queue;
    while (queued && queued->thread != thread) {
        queued = queued->next;
    }
    return queued || self->holder == thread;
}

bool wait_for_turn(Handle *self, int64_t *timeout_ns)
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
        handle_leave(self);
        return raise_closed(self);
    }
    return true;
}

/* Hands the turn straight to the oldest waiter, so that a busy thread cannot starve it. */
void pass_turn(Handle *self)
{
    Turn *next = self->queue;
    if (next) {
        self->queue = next->next;
        self->holder = next->thread;
        sem_post(&next->granted);
    }
    if (self->closed) {
        handle_release(self);
    }
}

PyObject *handle_ask(Handle *self, uint64_t (*read)(const void *object))
{
    if (!handle_enter_patiently(self)) {
        return NULL;
    }
    uint64_t answer = read(self->object);
    handle_leave(self);
    return PyLong_FromUnsignedLongLong(answer);
}

PyObject *handle_close(Handle *self, PyObject *Py_UNUSED(ignored))
{
    self->closed = true;
    /* After a fork, a holder is a thread that this process does not have. */
    if (!self->holder || self->pid != getpid()) {
        handle_release(self);
    } else if (!is_inside_call(self) && Py_IsInitialized()) {
        /* The holder's wait hook sees `closed`. Once this returns, the seat or slot is free.
         * While Python shuts down, the holder is a daemon thread that never runs again. */
        if (!queue_up(self, &(int64_t){RR_FOREVER})) {
            return NULL;
        }
        handle_leave(self);
    }
    Py_RETURN_NONE;
}
