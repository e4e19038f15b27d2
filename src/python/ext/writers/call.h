/* What all the calls of writers and vector writers share. */
#ifndef RR_PYTHON_CALL_H
#define RR_PYTHON_CALL_H

#include "handle/wait.h"
#include "writers/writer.h"

typedef struct WriteCall {
    Writer *writer;
    rr_write_opts opts;
    Lead lead;
    int64_t id;    /* of a single row, */
    PyObject *ids; /* or of several */
    Hold streams, priorities;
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

/* Ends a call that write_begin() began. If it went well, gives its id or ids. */
INLINE PyObject *write_end(WriteCall *call, bool ok)
{
    Py_XDECREF(call->streams.owner);
    Py_XDECREF(call->priorities.owner);
    handle_leave(&call->writer->handle);
    if (UNLIKELY(!ok)) {
        Py_XDECREF(call->ids);
        return NULL;
    }
    return call->ids ? call->ids : PyLong_FromLongLong(call->id);
}

/* Takes the turn, and sets `lead` to one entry for each stream that the call is for.
 * `options` has the call's last WRITE_OPTIONS arguments. */
INLINE bool write_begin(WriteCall *call, Writer *writer, bool vector, bool episodes,
                        PyObject *const *options)
{
    /* Member by member: zeroing all of it would be a tenth of an add. */
    call->writer = writer;
    call->opts = (rr_write_opts)RR_WRITE_OPTS_INIT;
    call->lead = (Lead){vector, {writer->streams}};
    call->id = -1;
    call->ids = call->streams.owner = call->priorities.owner = NULL;
    if (UNLIKELY((writer->obs != NULL) != episodes)) {
        return wrong_kind_of_table(writer);
    }
    if (!to_timeout(options[WRITE_TIMEOUT], &call->opts.timeout_ns) ||
        !handle_enter(&writer->handle, &call->opts.timeout_ns)) {
        return false;
    }
    if (given(options[WRITE_STREAM]) && !choose_streams(call, options[WRITE_STREAM])) {
        write_end(call, false);
        return false;
    }
    return true;
}

/* Once the values have settled `lead`: takes the priorities, and makes room for the ids. */
INLINE bool write_prepare(WriteCall *call, PyObject *const *options)
{
    if (given(options[WRITE_PRIORITY]) && !take_priorities(call, options[WRITE_PRIORITY])) {
        return false;
    }
    if (call->lead.ndim == 0) {
        call->opts.ids = &call->id;
        return true;
    }
    call->ids = array_new(&argument_leaves.ids, &call->lead);
    call->opts.ids = array_data(call->ids);
    return call->ids != NULL;
}

bool write_slowly(WriteCall *call, Attempt attempt, bool partial);

/* `call` is the first member of what `attempt` gets. `partial`: a failed poll may write rows. */
INLINE bool write_run(WriteCall *call, Attempt attempt, bool partial)
{
    if (UNLIKELY(partial || lead_count(&call->lead) >= call->writer->quick_rows)) {
        return write_slowly(call, attempt, partial);
    }
    return succeeded(run(&call->writer->handle, attempt, call, call->opts.timeout_ns, false));
}

#endif
