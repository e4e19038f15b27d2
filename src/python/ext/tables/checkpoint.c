/* Runs a save, load or check without the GIL, and reports its progress. */
#include "tables/checkpoint.h"

#include "handle/wait.h"
#include "tables/config.h"

/* Getting the GIL back from a busy thread takes 5 ms, so it is asked for seldom. */
#define PROGRESS_INTERVAL_NS (RR_SECOND / 20)

typedef struct CheckpointCall {
    const char *path;
    CheckpointConfig config;
    rr_checkpoint_result result;
    rr_table *table;
    PyThreadState *thread;
    PyObject *progress;
    int64_t reported_at;
    bool reported_end;
    uint64_t total;
} CheckpointCall;

/* Whether to take the GIL for a report. The user's function always hears of the end. */
static bool is_due(CheckpointCall *call, bool at_end)
{
    int64_t now = clock_ns();
    bool first_end = at_end && !call->reported_end && call->progress != Py_None;
    if (now - call->reported_at < PROGRESS_INTERVAL_NS && !first_end) {
        return false;
    }
    call->reported_at = now;
    call->reported_end = at_end;
    return true;
}

/* Ctrl-C, or an exception in the caller's function, ends the call. */
static bool on_progress(void *context, uint64_t done, uint64_t total)
{
    CheckpointCall *call = context;
    /* The total grows when a save starts again, or has compared before it writes. */
    call->reported_end &= total == call->total;
    call->total = total;
    if (!is_due(call, done == total)) {
        return false;
    }
    /* PyGILState_Ensure() would crash a daemon thread that is still saving when Python has exited.
     */
    PyEval_RestoreThread(call->thread);
    bool ok = PyErr_CheckSignals() == 0;
    if (ok && call->progress != Py_None) {
        PyObject *returned = PyObject_CallFunction(call->progress, "KK", (unsigned long long)done,
                                                   (unsigned long long)total);
        ok = returned != NULL;
        Py_XDECREF(returned);
    }
    PyEval_SaveThread();
    return !ok;
}

static PyObject *result_of(const CheckpointCall *call)
{
    const rr_checkpoint_result *result = &call->result;
    return Py_BuildValue("{sK sK sK sK sd sI ss sO si}", "rows", (ULL)result->rows, "missed",
                         (ULL)result->missed, "bytes", (ULL)result->bytes, "transferred",
                         (ULL)result->transferred, "time", (double)result->saved_at / 1e9, "format",
                         result->format, "io", result->io == RR_IO_URING ? "io_uring" : "plain",
                         "direct", result->direct ? Py_True : Py_False, "uring_errno",
                         result->uring_errno);
}

/* Returns the result, as a dict. */
static PyObject *run_checkpoint(CheckpointCall *call, Attempt attempt, PyObject *args)
{
    PyObject *options;
    if (!PyArg_ParseTuple(args, "yOO", &call->path, &options, &call->progress)) {
        return NULL;
    }
    call->config = (CheckpointConfig){RR_CHECKPOINT_OPTS_INIT, RR_LOAD_OPTS_INIT};
    call->thread = PyThreadState_Get();
    call->result.size = sizeof call->result;
    call->config.opts.result = &call->result;
    call->config.opts.progress = on_progress;
    call->config.opts.progress_context = call;
    PyObject *keepalive = PyList_New(0);
    bool ok = keepalive && read_options(options, checkpoint_options, &call->config, keepalive) &&
              succeeded(run_without_gil(NULL, attempt, call, call->config.opts.timeout_ns));
    Py_XDECREF(keepalive);
    return ok ? result_of(call) : NULL;
}

static int attempt_save(void *context, int64_t Py_UNUSED(timeout_ns))
{
    const CheckpointCall *call = context;
    return rr_save(call->table, call->path, &call->config.opts);
}

PyObject *checkpoint_save(Handle *table, PyObject *args)
{
    CheckpointCall call = {.table = handle_borrow_table(table)};
    PyObject *result = call.table ? run_checkpoint(&call, attempt_save, args) : NULL;
    rr_close(call.table);
    return result;
}

static int attempt_load(void *context, int64_t Py_UNUSED(timeout_ns))
{
    CheckpointCall *call = context;
    return rr_load(call->path, &call->config.table_opts, &call->config.opts, &call->table);
}

PyObject *checkpoint_load(PyObject *args, rr_table **table)
{
    CheckpointCall call = {0};
    PyObject *result = run_checkpoint(&call, attempt_load, args);
    *table = call.table;
    return result;
}

static int attempt_check(void *context, int64_t Py_UNUSED(timeout_ns))
{
    const CheckpointCall *call = context;
    return rr_check_checkpoint(call->path, &call->config.opts);
}

PyObject *checkpoint_check(PyObject *Py_UNUSED(module), PyObject *args)
{
    return run_checkpoint(&(CheckpointCall){0}, attempt_check, args);
}
