/* The steps that every call of a writer goes through, in this order: write_begin(), taking the
 * values, write_prepare(), write_run() and write_end(). */
#ifndef RR_PYTHON_CALL_H
#define RR_PYTHON_CALL_H

#include "handle/wait.h"
#include "writers/writer.h"

typedef struct WriteCall {
    Writer *writer;
    rr_write_opts opts;
    LeadingAxes leading;
    int64_t id;    /* the result for a single row */
    PyObject *ids; /* the result for several */
    Hold streams, priorities;
    uint64_t python_runs; /* when it began: see settle.h */
} WriteCall;

/* The options that every call ends with. For a vector writer the first is "streams". */
enum {
    WRITE_STREAM,
    WRITE_PRIORITY,
    WRITE_TIMEOUT,
    WRITE_OPTIONS,
};
#define WRITE_NAMES(stream) stream, "priority", "timeout"

bool choose_streams(WriteCall *call, PyObject *argument);
bool take_priorities(WriteCall *call, PyObject *argument);
COLD bool wrong_kind_of_table(const Writer *writer);

/* Tells the exception that is being raised how many rows stay. */
COLD void note_written(size_t written);

/* Ends a call that write_begin() began. If it went well, gives its id or ids. */
INLINE PyObject *write_end(WriteCall *call, bool ok)
{
    Py_XDECREF(call->streams.owner);
    Py_XDECREF(call->priorities.owner);
    handle_unlock(&call->writer->handle);
    if (UNLIKELY(!ok || call->writer->remote)) {
        Py_XDECREF(call->ids);
        return ok ? Py_NewRef(Py_None) : NULL;
    }
    return call->ids ? call->ids : PyLong_FromLongLong(call->id);
}

/* Takes the lock, and sets `leading` to one entry for each stream that the call is for.
 * `options` has the call's last WRITE_OPTIONS arguments. */
INLINE bool write_begin(WriteCall *call, Writer *writer, bool vector, bool episodes,
                        PyObject *const *options)
{
    /* Member by member: zeroing all of it would be a tenth of an add. */
    call->writer = writer;
    call->opts = (rr_write_opts)RR_WRITE_OPTS_INIT;
    call->leading = (LeadingAxes){vector, {writer->streams}};
    call->id = -1;
    call->python_runs = python_runs;
    call->ids = call->streams.owner = call->priorities.owner = NULL;
    if (UNLIKELY((writer->obs != NULL) != episodes)) {
        return wrong_kind_of_table(writer);
    }
    if (!to_timeout(options[WRITE_TIMEOUT], &call->opts.timeout_ns) ||
        !handle_lock(&writer->handle, &call->opts.timeout_ns)) {
        return false;
    }
    if (is_given(options[WRITE_STREAM]) && !choose_streams(call, options[WRITE_STREAM])) {
        write_end(call, false);
        return false;
    }
    return true;
}

/* Takes the priorities, and makes the array of ids. The values must have fixed `leading` by now. */
INLINE bool write_prepare(WriteCall *call, PyObject *const *options)
{
    if (is_given(options[WRITE_PRIORITY]) && !take_priorities(call, options[WRITE_PRIORITY])) {
        return false;
    }
    if (call->leading.ndim == 0) {
        call->opts.ids = &call->id;
        return true;
    }
    call->ids = call->leading.ndim == 1
                    ? array_recycled(&builtin_leaves.ids, entry_count(&call->leading),
                                     &call->writer->recent_ids)
                    : array_new(&builtin_leaves.ids, &call->leading);
    call->opts.ids = array_data(call->ids);
    return call->ids != NULL;
}

INLINE bool needs_settling(const WriteCall *call)
{
    return UNLIKELY(call->python_runs != python_runs);
}

/* settle() for the writer's buffers, and for the call's streams and priorities. */
bool write_settle(WriteCall *call);

bool write_run_slow(WriteCall *call, Attempt attempt, bool poll_may_write);

/* Makes the library's call. `call` is the first member of the struct that `attempt` gets.
 * `poll_may_write` says that a poll could write some rows and then time out. No poll is made then,
 * since the second attempt would write those rows again. */
INLINE bool write_run(WriteCall *call, Attempt attempt, bool poll_may_write)
{
    if (needs_settling(call) && !write_settle(call)) {
        return false;
    }
    if (UNLIKELY(poll_may_write || entry_count(&call->leading) >= call->writer->slow_from_rows)) {
        return write_run_slow(call, attempt, poll_may_write);
    }
    return succeeded(
        run_attempt(&call->writer->handle, attempt, call, call->opts.timeout_ns, false));
}

#endif
