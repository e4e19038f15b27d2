#include "handle/wait.h"

#define WARN_AFTER_NS (10 * RR_SECOND)

typedef struct Watch {
    Handle *owner;
    PyThreadState *thread;
    bool should_warn;
    bool interrupted; /* and so an exception is set */
} Watch;

static bool may_go_on(Watch *watch, const char *reason, int64_t waited_ns)
{
    if (PyErr_CheckSignals() < 0) {
        return false;
    }
    if (watch->owner && watch->owner->closed) {
        return fail(RR_CLOSED, "the %s was closed during a wait", watch->owner->kind->noun);
    }
    if (watch->should_warn && waited_ns >= WARN_AFTER_NS) {
        watch->should_warn = false;
        return PyErr_WarnFormat(PyExc_RuntimeWarning, 1,
                                "replayring has waited 10 s, with no timeout, for %s", reason) == 0;
    }
    return true;
}

static bool on_wait(void *context, const char *reason, int64_t waited_ns)
{
    Watch *watch = context;
    PyEval_RestoreThread(watch->thread);
    if (watch->owner) {
        watch->owner->waiting = true;
    }
    /* A signal handler may make calls of its own, with the GIL held. */
    rr_set_wait_hook(NULL, NULL);
    watch->interrupted = watch->interrupted || !may_go_on(watch, reason, waited_ns);
    watch->thread = PyEval_SaveThread();
    rr_set_wait_hook(on_wait, watch);
    return watch->interrupted;
}

int run_released(Handle *owner, Attempt attempt, void *call, int64_t timeout_ns)
{
    Watch watch = {owner, PyEval_SaveThread(), timeout_ns == RR_FOREVER, false};
    rr_set_wait_hook(on_wait, &watch);
    int status = attempt(call, timeout_ns);
    int number = errno;
    rr_set_wait_hook(NULL, NULL);
    PyEval_RestoreThread(watch.thread);
    if (owner) {
        owner->waiting = false;
    }
    errno = number;
    /* A step that has begun to write is finished all the same. */
    return watch.interrupted ? RR_INTERRUPTED : status;
}
