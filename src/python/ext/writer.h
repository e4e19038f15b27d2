/* What all the calls of writers and vector writers share. */
#ifndef RR_PYTHON_WRITER_H
#define RR_PYTHON_WRITER_H

#include "arguments.h"
#include "arrays.h"
#include "wait.h"

typedef struct Writer {
    Handle handle;
    uint32_t index;
    uint32_t streams;
    bool vector;
    bool may_wait;
    size_t quick_rows; /* a call with fewer keeps the GIL; 0 if the table has `memory` */

    /* For the warning that `memory` is short. */
    uint64_t rows_written;
    uint64_t next_look;

    /* The rest is for a table of episodes; `obs` is NULL for any other. */
    const Node *obs, *action, *reward; /* `action` is NULL if the table has none */
    Node extras;                       /* the step's other fields, borrowed from the layout */
    Values other_obs;                  /* the observation before a transition, or a final one */
    Values entry;                      /* one stream's final observation */
} Writer;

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

/* In episodes.c. */
bool episodes_lay_out(Writer *self);
PyObject *writer_reset(Writer *self, FAST_PARAMETERS);
PyObject *writer_step(Writer *self, FAST_PARAMETERS);
PyObject *writer_transition(Writer *self, FAST_PARAMETERS);
PyObject *vector_reset(Writer *self, FAST_PARAMETERS);
PyObject *vector_step(Writer *self, FAST_PARAMETERS);
PyObject *vector_transition(Writer *self, FAST_PARAMETERS);

#endif
