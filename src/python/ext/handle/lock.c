/* The queue of threads that wait for a handle's lock. */
#include "handle/lock.h"

enum {
    SLICE_NS = 50 * 1000 * 1000, /* between two looks for signals */
    STUCK_SLICES = 20,           /* a turn that lasts this long is no mere copy */
};

/* It lies on its thread's stack. */
typedef struct Waiter {
    struct Waiter *next;
    uintptr_t thread;
    PyThread_type_lock wake; /* another thread releases it to end this one's sleep */
    unsigned slices;         /* how many it has slept behind the present turn */

    /* A waiter that closes the handle, or that has a question, may be done without the lock. */
    bool closes;
    Question question;
    bool answered;
    uint64_t answer;
} Waiter;

static uintptr_t this_thread(void)
{
    return (uintptr_t)pthread_self();
}

static bool was_forked(const Handle *self)
{
    return self->pid != getpid();
}

/* After a fork, and while Python exits, no other thread will run again. So nobody may wait for one,
 * nor touch the queue, whose stacks may have been unmapped or reused. */
static bool others_are_gone(const Handle *self)
{
    return was_forked(self) || !Py_IsInitialized();
}

/* Where the queue points to this thread's waiter, or else the queue's end. */
static Waiter **find_own_link(Handle *self)
{
    Waiter **link = &self->queue;
    while (*link && (*link)->thread != this_thread()) {
        link = &(*link)->next;
    }
    return link;
}

/* Whether this thread holds the lock or waits for it. A signal handler, a __del__ or a value's
 * __array__ may use the handle in the middle of a call, and would then wait for itself for ever. */
static bool is_inside_call(Handle *self)
{
    return self->locked_by == this_thread() || (!others_are_gone(self) && *find_own_link(self));
}

static bool is_in_library(const Handle *self)
{
    Phase phase = self->phase;
    return phase == PHASE_RUNNING || phase == PHASE_WAITING;
}

/* ---- Reasons not to wait -------------------------------------------------------------------- */

bool is_usable(const Handle *self)
{
    return is_open(self) &&
           (!was_forked(self) ||
            fail(RR_CLOSED, "this %s came through a fork; open another from the table",
                 self->kind->noun));
}

static bool may_queue(Handle *self)
{
    if (!is_usable(self)) {
        return false;
    }
    if (is_inside_call(self)) {
        return fail(RR_BUSY,
                    "this thread is already inside a call on this %s, which a signal handler or "
                    "other code has interrupted; let that call end first",
                    self->kind->noun);
    }
    return Py_IsInitialized() ||
           fail(RR_CLOSED, "Python is exiting, and has stopped a thread inside a call on this %s",
                self->kind->noun);
}

/* The timeout does not apply behind a short turn. If it did, a call with a timeout of 0 would fail
 * just because another thread was copying. */
static bool may_go_on(const Handle *self, const Waiter *waiter, int64_t left_ns)
{
    if (!is_usable(self)) {
        return false;
    }
    bool stuck = waiter->slices >= STUCK_SLICES;
    /* A shutdown ends the turn itself, unless that is held up in Python's code. */
    if (stuck && !is_in_library(self) && rr_is_shut_down(self->table)) {
        return fail(RR_CLOSED, "table \"%s\" was shut down", rr_table_name(self->table));
    }
    return left_ns > 0 || !(stuck || self->phase >= PHASE_WAITING) ||
           fail(RR_TIMEOUT,
                "timed out behind another thread that %s this %s; give each thread "
                "its own",
                self->phase >= PHASE_WAITING ? "waits on" : "is slow with", self->kind->noun);
}

/* A closer gives up on a turn that is held up in Python's code, which may be waiting for it. */
static bool is_done(const Handle *self, const Waiter *waiter)
{
    return self->locked_by == waiter->thread || waiter->answered ||
           (waiter->closes &&
            (others_are_gone(self) || (waiter->slices >= STUCK_SLICES && !is_in_library(self))));
}

/* ---- Waiting -------------------------------------------------------------------------------- */

static void sleep_briefly(const Handle *self, Waiter *waiter, int64_t left_ns)
{
    int64_t sleep_ns = left_ns > 0 && left_ns < SLICE_NS ? left_ns : SLICE_NS;
    uintptr_t ahead = self->locked_by;
    PyThreadState *thread = PyEval_SaveThread();
    (void)PyThread_acquire_lock_timed(waiter->wake, sleep_ns / 1000 + 1, 0);
    PyEval_RestoreThread(thread);
    waiter->slices = self->locked_by == ahead ? waiter->slices + 1 : 0;
}

bool warn_of_long_wait(const char *reason)
{
    return PyErr_WarnFormat(PyExc_RuntimeWarning, 1,
                            "replayring has waited 10 s, with no timeout, for %s", reason) == 0;
}

/* Waits until is_done(). After a failure the thread does not hold the lock. */
static bool queue_up(Handle *self, Waiter *waiter, int64_t *timeout_ns)
{
    waiter->thread = this_thread();
    waiter->wake = PyThread_allocate_lock();
    if (!waiter->wake) {
        PyErr_NoMemory();
        return false;
    }
    (void)PyThread_acquire_lock(waiter->wake, NOWAIT_LOCK);
    *find_own_link(self) = waiter;
    int64_t whole_ns = *timeout_ns;
    int64_t start_ns = clock_ns();
    bool should_warn = whole_ns == RR_FOREVER && !waiter->closes;
    bool ok = true;
    while (ok && !is_done(self, waiter)) {
        if (should_warn && clock_ns() - start_ns >= WARN_AFTER_NS) {
            should_warn = false;
            ok = warn_of_long_wait("another thread's call on the same writer, sampler or follower; "
                                   "give each thread its own");
            continue;
        }
        ok = waiter->closes || may_go_on(self, waiter, *timeout_ns);
        if (ok) {
            sleep_briefly(self, waiter, *timeout_ns);
            ok = PyErr_CheckSignals() == 0;
            *timeout_ns = time_left(whole_ns, clock_ns() - start_ns);
            answer_questions(self);
        }
    }
    if (others_are_gone(self)) {
        self->queue = NULL;
    } else if (*find_own_link(self)) {
        *find_own_link(self) = waiter->next;
    }
    PyThread_free_lock(waiter->wake);
    ok = ok && (waiter->closes || is_usable(self));
    if (!ok && self->locked_by == waiter->thread) {
        handle_unlock(self);
    }
    return ok;
}

bool wait_for_lock(Handle *self, int64_t *timeout_ns)
{
    return may_queue(self) && queue_up(self, &(Waiter){0}, timeout_ns);
}

/* Hands the lock straight to the oldest waiter. If it were only freed, a busy thread could take it
 * again each time before the waiter woke. */
void pass_lock(Handle *self)
{
    Waiter *next = self->queue;
    if (next && !others_are_gone(self)) {
        self->queue = next->next;
        self->locked_by = next->thread;
        PyThread_release_lock(next->wake);
    }
    if (self->closed) {
        handle_release(self);
    }
}

PyObject *handle_close(Handle *self, PyObject *Py_UNUSED(ignored))
{
    self->closed = true;
    if (is_inside_call(self)) {
        Py_RETURN_NONE; /* that call releases the handle as it ends */
    }
    /* After a fork, the lock's thread does not exist in this process, and would never unlock.
     * While Python exits it does, and may still be in the library. */
    if (!self->locked_by || was_forked(self)) {
        handle_release(self);
    } else if (Py_IsInitialized()) {
        /* The other thread's wait hook sees `closed`, and ends its call. Waiting for that means
         * that the seat or slot is free when close() returns. */
        if (!queue_up(self, &(Waiter){.closes = true}, &(int64_t){RR_FOREVER})) {
            return NULL;
        }
        if (self->locked_by == this_thread()) {
            handle_unlock(self);
        }
    }
    Py_RETURN_NONE;
}

/* ---- Questions ------------------------------------------------------------------------------ */

void answer_questions(Handle *self)
{
    if (!self->queue || self->closed || is_in_library(self) || others_are_gone(self)) {
        return;
    }
    for (Waiter **link = &self->queue; *link;) {
        Waiter *waiter = *link;
        /* One that fails keeps its place, since its message belongs to this thread. */
        waiter->answered = waiter->question && waiter->question(self, &waiter->answer) == RR_OK;
        if (waiter->answered) {
            *link = waiter->next;
            PyThread_release_lock(waiter->wake);
        } else {
            link = &waiter->next;
        }
    }
}

/* For a thread that cannot queue. It keeps the GIL, so the lock's thread stops at its next pause.
 */
static void await_pause(const Handle *self)
{
    for (int i = 0; i < STUCK_SLICES && is_in_library(self); i++) {
        (void)nanosleep(&(struct timespec){.tv_nsec = SLICE_NS}, NULL);
    }
}

bool handle_ask(Handle *self, Question question, uint64_t *answer)
{
    if (is_in_library(self) && (!Py_IsInitialized() || is_inside_call(self))) {
        await_pause(self);
    }
    if (!is_in_library(self)) {
        return is_open(self) && succeeded(question(self, answer));
    }
    Waiter waiter = {.question = question};
    if (!may_queue(self) || !queue_up(self, &waiter, &(int64_t){RR_FOREVER})) {
        return false;
    }
    if (waiter.answered) {
        *answer = waiter.answer;
        return true;
    }
    bool ok = succeeded(question(self, answer));
    handle_unlock(self);
    return ok;
}
