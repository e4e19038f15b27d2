/* Runs a call without the GIL, and takes the GIL back during its waits to look for signals. */
#include "handle/wait.h"

#if PY_VERSION_HEX < 0x030D0000
#define PyThreadState_GetUnchecked _PyThreadState_UncheckedGet
#endif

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
        return warn_of_long_wait(reason);
    }
    return true;
}

static void enter_phase(const WaitState *state, Phase phase)
{
    if (state->handle) {
        state->handle->phase = phase;
    }
}

static bool on_wait(void *context, const char *reason, int64_t waited_ns);

/* Points this thread's wait hook at `state`, which may be NULL. Returns what it pointed at. */
static WaitState *swap_hook(WaitState *state)
{
    static _Thread_local WaitState *current;
    WaitState *before = current;
    current = state;
    rr_set_wait_hook(state ? on_wait : NULL, state);
    return before;
}

static bool on_wait(void *context, const char *reason, int64_t waited_ns)
{
    WaitState *state = context;
    /* Another hook of the call, such as a save's progress, has run Python code that polls. Taking
     * the GIL a second time would hang. */
    if (PyThreadState_GetUnchecked() == state->thread) {
        return false;
    }
    enter_phase(state, PHASE_PAUSED);
    PyEval_RestoreThread(state->thread);
    if (state->handle) {
        answer_questions(state->handle);
    }
    /* The calls that a signal handler makes are no part of this wait. */
    swap_hook(NULL);
    state->interrupted = state->interrupted || !may_go_on(state, reason, waited_ns);
    swap_hook(state);
    enter_phase(state, PHASE_WAITING);
    PyEval_SaveThread();
    return state->interrupted;
}

int run_without_gil(Handle *handle, Attempt attempt, void *call, int64_t timeout_ns)
{
    WaitState state = {handle, PyThreadState_Get(), timeout_ns == RR_FOREVER, false};
    WaitState *outer = swap_hook(&state);
    enter_phase(&state, PHASE_RUNNING);
    PyEval_SaveThread();
    int status = attempt(call, timeout_ns);
    int number = errno;
    enter_phase(&state, PHASE_PYTHON);
    swap_hook(outer);
    PyEval_RestoreThread(state.thread);
    errno = number;
    /* The library finishes a step that has begun to write, so the status may be RR_OK after an
     * interrupt. The exception is set by then, and the caller must raise it. */
    return state.interrupted ? RR_INTERRUPTED : status;
}
