/* Runs a save, load or check without the GIL, and reports its progress. */
#include "tables/checkpoint.h"

#include "handle/wait.h"

#include <time.h>

/* Getting the GIL back from a busy thread takes 5 ms, so it is asked for seldom. */
#define PROGRESS_INTERVAL_NS (RR_SECOND / 20)

typedef struct CheckpointCall {
    const char *path;
    rr_checkpoint_opts opts;
    rr_load_opts table_opts;
    rr_checkpoint_result result;
    rr_table *table;
    PyObject *progress;
    int64_t reported_at;
    bool reported_end;
} CheckpointCall;

#define LOAD_OPTION(member, option_kind) OPTION(CheckpointCall, table_opts.member, option_kind)

static const Option checkpoint_options[] = {
    {"timeout", OPTION(CheckpointCall, opts.timeout_ns, OPTION_SECONDS)},
    {"io", OPTION(CheckpointCall, opts.io, OPTION_CHOICE), CHOICES("auto", "io_uring", "plain")},
    {"direct", OPTION(CheckpointCall, opts.direct, OPTION_BOOL)},
    {"full", OPTION(CheckpointCall, opts.full, OPTION_BOOL)},
    {"name", LOAD_OPTION(name, OPTION_TEXT)},
    {"if_exists", LOAD_OPTION(if_exists, OPTION_CHOICE), CHOICES("error", "open", "replace")},
    {"capacity", LOAD_OPTION(capacity, OPTION_U64), .minimum = 1},
    {"capacities", LOAD_OPTION(capacities, OPTION_U64S),
     COUNTED_BY(CheckpointCall, table_opts.capacity_count), .minimum = 1},
    {"memory", LOAD_OPTION(memory, OPTION_U64), .minimum = 1},
    {"mode", LOAD_OPTION(mode, OPTION_U32)},
    {"readers", LOAD_OPTION(readers, OPTION_INDEX)},
    {"leases", LOAD_OPTION(leases, OPTION_INDEX)},
    {"min_size", LOAD_OPTION(min_size, OPTION_U64)},
    {"stall_timeout", LOAD_OPTION(stall_timeout_ns, OPTION_SECONDS)},
    {"chunk_rows", LOAD_OPTION(chunk_rows, OPTION_U32), .minimum = 1},
    {"numa", LOAD_OPTION(numa, OPTION_CHOICE),
     CHOICES("auto", "none", "local", "interleave", "nodes")},
    {"nodes", LOAD_OPTION(nodes, OPTION_U32S), COUNTED_BY(CheckpointCall, table_opts.node_count)},
    {"huge_pages", LOAD_OPTION(huge_pages, OPTION_BOOL)},
    {0},
};

/* Whether to take the GIL for a report. The user's function always hears of the end. */
static bool is_due(CheckpointCall *call, bool at_end)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    int64_t now = clock.tv_sec * RR_SECOND + clock.tv_nsec;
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
    if (!is_due(call, done == total)) {
        return false;
    }
    PyGILState_STATE gil = PyGILState_Ensure();
    bool ok = PyErr_CheckSignals() == 0;
    if (ok && call->progress != Py_None) {
        PyObject *returned = PyObject_CallFunction(call->progress, "KK", (unsigned long long)done,
                                                   (unsigned long long)total);
        ok = returned != NULL;
        Py_XDECREF(returned);
    }
    PyGILState_Release(gil);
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
    rr_checkpoint_opts_init(&call->opts, sizeof call->opts);
    rr_load_opts_init(&call->table_opts, sizeof call->table_opts);
    call->result.size = sizeof call->result;
    call->opts.result = &call->result;
    call->opts.progress = on_progress;
    call->opts.progress_context = call;
    PyObject *keepalive = PyList_New(0);
    bool ok = keepalive && read_options(options, checkpoint_options, call, keepalive) &&
              succeeded(run_without_gil(NULL, attempt, call, call->opts.timeout_ns));
    Py_XDECREF(keepalive);
    return ok ? result_of(call) : NULL;
}

static int attempt_save(void *context, int64_t Py_UNUSED(timeout_ns))
{
    const CheckpointCall *call = context;
    return rr_save(call->table, call->path, &call->opts);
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
    return rr_load(call->path, &call->table_opts, &call->opts, &call->table);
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
    return rr_check_checkpoint(call->path, &call->opts);
}

PyObject *checkpoint_check(PyObject *Py_UNUSED(module), PyObject *args)
{
    return run_checkpoint(&(CheckpointCall){0}, attempt_check, args);
}
