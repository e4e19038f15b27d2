/* Runs a call without the GIL, and takes the GIL back during its waits to look for signals. */
#include "handle/wait.h"

#define WARN_AFTER_NS (10 * RR_SECOND)

typedef struct WaitState {
    Handle *handle;
    PyThreadState *thread;
    bool should_warn;
    bool interrupted; /* and so an exception is set */
} WaitState;

static bool may_go_on(WaitState *state, const char *reason, int64_t waited_ns)
{
    if (PyErr_CheckSignals() < 0) {
        return false;
    }
    if (state->handle && state->handle->closed) {
        return fail(RR_CLOSED, "the %s was closed during a wait", state->handle->kind->noun);
    }
    if (state->should_warn && waited_ns >= WARN_AFTER_NS) {
        state->should_warn = false;
        return PyErr_WarnFormat(PyExc_RuntimeWarning, 1,
                                "replayring has waited 10 s, with no timeout, for %s", reason) == 0;
    }
    return true;
}

static bool on_wait(void *context, const char *reason, int64_t waited_ns)
{
    WaitState *state = context;
    PyEval_RestoreThread(state->thread);
    if (state->handle) {
        state->handle->waiting = true;
    }
    /* A signal handler may make calls of its own, with the GIL held. If one of those waited
     * and ran this hook, the hook would take the GIL a second time. */
    rr_set_wait_hook(NULL, NULL);
    state->interrupted = state->interrupted || !may_go_on(state, reason, waited_ns);
    state->thread = PyEval_SaveThread();
    rr_set_wait_hook(on_wait, state);
    return state->interrupted;
}

int run_without_gil(Handle *handle, Attempt attempt, void *call, int64_t timeout_ns)
{
    WaitState state = {handle, PyEval_SaveThread(), timeout_ns == RR_FOREVER, false};
    rr_set_wait_hook(on_wait, &state);
    int status = attempt(call, timeout_ns);
    int number = errno;
    rr_set_wait_hook(NULL, NULL);
    PyEval_RestoreThread(state.thread);
    if (handle) {
        handle->waiting = false;
    }
    errno = number;
    /* The library finishes a step that has begun to write, so the status may be RR_OK after an
     * interrupt. The exception is set by then, and the caller must raise it. */
    return state.interrupted ? RR_INTERRUPTED : status;
}
