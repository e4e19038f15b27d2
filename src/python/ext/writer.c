/* replayring.Writer and replayring.VectorWriter, and their calls for plain rows. */
#include "writer.h"

#include "opening.h"
#include "ragged.h"

#include <structmember.h>

/* ---- Options of a call ---------------------------------------------------------------------- */

bool choose_streams(WriteCall *call, PyObject *argument)
{
    if (!call->writer->vector) {
        uint64_t stream = 0;
        bool ok = to_integer(argument, "stream", 0, call->writer->streams - 1, &stream);
        call->opts.stream = (uint32_t)stream;
        return ok;
    }
    call->lead.extents[0] = ANY_EXTENT;
    rr_buf buf = {0};
    if (!take_indices(&argument_leaves.streams, argument, &call->lead, &buf, &call->streams)) {
        return false;
    }
    if (call->lead.extents[0] > call->writer->streams) {
        return refuse("streams: expected at most the writer's %u, got %zd", call->writer->streams,
                      (Py_ssize_t)call->lead.extents[0]);
    }
    call->opts.streams = buf.data;
    call->opts.stream_count = (uint32_t)call->lead.extents[0];
    return true;
}

bool take_priorities(WriteCall *call, PyObject *argument)
{
    const Node *leaf = &argument_leaves.priority;
    Lead lead = call->lead;
    PyObject *value =
        is_number(argument) ? Py_NewRef(argument) : (PyObject *)to_array(leaf, argument, &lead);
    if (!value) {
        return false;
    }
    if (!PyArray_Check(value) || PyArray_NDIM((PyArrayObject *)value) == 0) {
        lead.ndim = 0;
    }
    rr_buf buf = {0};
    bool ok = take_value(leaf, value, &lead, &buf, &call->priorities);
    Py_DECREF(value);
    call->opts.priorities = buf.data;
    call->opts.priority_count = lead_count(&lead);
    return ok;
}

bool wrong_kind_of_table(const Writer *writer)
{
    if (writer->handle.closed) {
        return raise_closed(&writer->handle);
    }
    return refuse(writer->obs ? "this table holds episodes; write with reset, step or transition"
                              : "this table holds plain rows; write with add or extend, or create "
                                "it from replayring.episodes()");
}

/* ---- Large calls, and tables with `memory` -------------------------------------------------- */

/* Counting visits every ring, so a writer does it ever more seldom. */
static bool warn_if_memory_is_short(Writer *writer)
{
    const rr_table *table = writer->handle.table;
    const rr_create_opts *made = rr_table_opts(table);
    uint64_t longest = 1024 + 16 * (uint64_t)made->writers * made->streams;
    uint64_t pause = writer->rows_written / 8;
    writer->next_look = writer->rows_written + (pause < longest ? pause : longest);
    rr_counters counters = {.size = sizeof counters};
    if (rr_count(table, &counters) < 0 || counters.memory_needed / 4 < made->memory / 3) {
        return true;
    }
    writer->next_look = UINT64_MAX;
    typedef unsigned long long Wide;
    PyObject *shortage =
        Py_BuildValue("(KNKKKK)", (Wide)rr_table_id(table), decode_name(rr_table_name(table)),
                      (Wide)counters.held, (Wide)rr_table_capacity(table), (Wide)made->memory,
                      (Wide)counters.memory_needed);
    PyObject *result = shortage ? call_package("replayring._shortage", "warn", shortage) : NULL;
    Py_XDECREF(shortage);
    Py_XDECREF(result);
    /* The rows are written, so the call must not fail even where warnings are errors. */
    if (!result && PyErr_ExceptionMatches(PyExc_Exception)) {
        PyErr_WriteUnraisable((PyObject *)writer);
    }
    return !PyErr_Occurred();
}

bool write_slowly(WriteCall *call, Attempt attempt, bool partial)
{
    Writer *writer = call->writer;
    const Layout *layout = &writer->handle.layout;
    size_t rows = lead_count(&call->lead);
    size_t ragged =
        ragged_bytes(&writer->handle.values, layout) + ragged_bytes(&writer->other_obs, layout);
    bool large = partial || is_large(rows, layout) || ragged >= LARGE_CALL_BYTES;
    if (!succeeded(run(&writer->handle, attempt, call, call->opts.timeout_ns, large))) {
        return false;
    }
    writer->rows_written += rows;
    return writer->rows_written < writer->next_look || warn_if_memory_is_short(writer);
}

/* ---- Plain rows ----------------------------------------------------------------------------- */

INLINE bool take_row(WriteCall *call, PyObject *row)
{
    Handle *handle = &call->writer->handle;
    return values_take_branch(&handle->values, &handle->layout.root, row, &call->lead);
}

static int attempt_add(void *context, int64_t timeout_ns)
{
    WriteCall *call = context;
    const Handle *handle = &call->writer->handle;
    call->opts.timeout_ns = timeout_ns;
    return rr_add(handle->object, handle->values.bufs, handle->values.count, &call->opts);
}

static int attempt_extend(void *context, int64_t timeout_ns)
{
    WriteCall *call = context;
    const Handle *handle = &call->writer->handle;
    bool vector = call->writer->vector;
    size_t rows = call->lead.ndim > vector ? (size_t)call->lead.extents[vector] : 1;
    call->opts.timeout_ns = timeout_ns;
    return (vector ? rr_vector_extend : rr_extend)(handle->object, handle->values.bufs,
                                                   handle->values.count, rows, &call->opts);
}

INLINE PyObject *add(Writer *self, bool vector, Signature *signature, FAST_PARAMETERS)
{
    PyObject *bound[1 + WRITE_OPTIONS] = {0};
    WriteCall call;
    if (!bind_arguments(signature, FAST_ARGUMENTS, bound) ||
        !write_begin(&call, self, vector, false, bound + 1)) {
        return NULL;
    }
    return write_end(&call, take_row(&call, bound[0]) && write_prepare(&call, bound + 1) &&
                                write_run(&call, vector ? attempt_extend : attempt_add, false));
}

static PyObject *writer_add(Writer *self, FAST_PARAMETERS)
{
    static Signature signature = {"add", 1, 1, .names = {"row", WRITE_NAMES("stream")}};
    return add(self, false, &signature, FAST_ARGUMENTS);
}

static PyObject *vector_add(Writer *self, FAST_PARAMETERS)
{
    static Signature signature = {"add", 1, 1, .names = {"row", WRITE_NAMES("streams")}};
    return add(self, true, &signature, FAST_ARGUMENTS);
}

/* Tells the exception that is being raised how many rows stay. */
COLD static void note_written(size_t written)
{
    PyObject *error = error_take();
    PyObject *count = PyLong_FromSize_t(written);
    if (!count || PyObject_SetAttrString(error, "written", count) < 0) {
        PyErr_Clear();
    }
    Py_XDECREF(count);
    error_restore(error);
}

static PyObject *extend(Writer *self, FAST_PARAMETERS)
{
    static Signature signatures[] = {
        {"extend", 1, 1, .names = {"rows", WRITE_NAMES("stream")}},
        {"extend", 1, 1, .names = {"rows", WRITE_NAMES("streams")}},
    };
    PyObject *bound[1 + WRITE_OPTIONS] = {0};
    WriteCall call;
    if (!bind_arguments(&signatures[self->vector], FAST_ARGUMENTS, bound) ||
        !write_begin(&call, self, self->vector, false, bound + 1)) {
        return NULL;
    }
    size_t written = 0;
    call.opts.written = &written;
    call.lead.extents[call.lead.ndim++] = ANY_EXTENT;
    bool ok = take_row(&call, bound[0]) && write_prepare(&call, bound + 1) &&
              write_run(&call, attempt_extend, self->may_wait && call.opts.timeout_ns != 0);
    if (UNLIKELY(!ok) && written) {
        note_written(written);
    }
    return write_end(&call, ok);
}

/* ---- Opening and closing -------------------------------------------------------------------- */

static int open_object(rr_table *table, const void *opts, void **object)
{
    return rr_writer_open(table, opts, (rr_writer **)object);
}

static void close_object(void *object)
{
    rr_writer_close(object);
}

static const HandleKind kind = {"writer", close_object, NULL};

static const Option open_options[] = {
    {"index", OPTION(rr_writer_opts, index, OPTION_INDEX)},
    {"timeout", OPTION(rr_writer_opts, timeout_ns, OPTION_SECONDS)},
    {"autoreset", OPTION(rr_writer_opts, autoreset, OPTION_CHOICE),
     CHOICES("", "next_step", "same_step", "disabled")},
    {"paced", OPTION(rr_writer_opts, paced, OPTION_BOOL)},
    {0},
};

static PyObject *open_as(PyTypeObject *type, Handle *table, PyObject *options)
{
    rr_writer_opts opts = RR_WRITER_OPTS_INIT;
    Opener opener = {type, &kind, open_options, open_object};
    Writer *self = (Writer *)open_handle(&opener, table, options, &opts, &opts.timeout_ns);
    if (!self) {
        return NULL;
    }
    const rr_create_opts *made = rr_table_opts(self->handle.table);
    self->index = rr_writer_index(self->handle.object);
    self->streams = made->streams;
    self->vector = type == &vector_writer_type;
    self->may_wait = made->samples_per_insert > 0 || made->consumer_count || made->stall_timeout_ns;
    self->quick_rows = made->memory ? 0 : LARGE_CALL_BYTES / self->handle.layout.bytes + 1;
    self->next_look = made->memory ? 0 : UINT64_MAX;
    return handle_if(&self->handle, !made->episodes || episodes_lay_out(self));
}

PyObject *open_writer(Handle *table, PyObject *options)
{
    return open_as(&writer_type, table, options);
}

PyObject *open_vector_writer(Handle *table, PyObject *options)
{
    return open_as(&vector_writer_type, table, options);
}

static void writer_dealloc(Writer *self)
{
    values_free(&self->other_obs);
    values_free(&self->entry);
    PyMem_Free(self->extras.children);
    Py_XDECREF(self->extras.label);
    handle_dealloc(&self->handle);
}

static PyObject *writer_repr(Writer *self)
{
    return handle_repr(&self->handle, "seat %u, %u stream%s", self->index, self->streams,
                       self->streams == 1 ? "" : "s");
}

/* ---- The types ------------------------------------------------------------------------------ */

#define ONE "stream=0, priority=None, timeout=None)\n--\n\n"
#define MANY "streams=None, priority=None, timeout=None)\n--\n\n"

static PyMethodDef writer_methods[] = {
    {"add", FAST_METHOD(writer_add),
     "add($self, row, *, " ONE
     "Adds one row, a dict with a value for each field. Returns its id.\n\n"
     "Once this returns, the row outlives the process. If it raises, nothing was written."},
    {"extend", FAST_METHOD(extend),
     "extend($self, rows, *, " ONE
     "Adds consecutive rows, each field as [rows, ...]. Returns their ids.\n\n"
     "`priority` is one number or one per row. After a `Timeout`, its `written` rows stay."},
    {"reset", FAST_METHOD(writer_reset),
     "reset($self, obs, *, stream=0, timeout=None)\n--\n\n"
     "Starts an episode at `obs`. If the last one is still open, it is cut."},
    {"step", FAST_METHOD(writer_step),
     "step($self, action, reward, next_obs, terminated, truncated, *, extras=None, " ONE
     "Adds a step to the open episode. Returns its id."},
    {"transition", FAST_METHOD(writer_transition),
     "transition($self, obs, action, reward, next_obs, terminated, truncated, *, extras=None, " ONE
     "Adds a step with no need for reset(). Returns its id.\n\n"
     "It continues the open episode if that stands at `obs`, and otherwise starts another."},
    {0},
};

static PyMethodDef vector_methods[] = {
    {"add", FAST_METHOD(vector_add),
     "add($self, row, *, " MANY
     "Adds a row to each stream, each field as [streams, ...]. Returns their ids."},
    {"extend", FAST_METHOD(extend),
     "extend($self, rows, *, " MANY
     "Adds rows to each stream, each field as [streams, rows, ...].\n\n"
     "Returns their ids, as [streams, rows]."},
    {"reset", FAST_METHOD(vector_reset),
     "reset($self, obs, mask=None, *, streams=None, timeout=None)\n--\n\n"
     "Starts an episode in each stream, or in those where `mask` is true.\n\n"
     "`obs` has an entry for every stream, also with a mask."},
    {"step", FAST_METHOD(vector_step),
     "step($self, actions, rewards, next_obs, terminated, truncated, final_obs=None, *, "
     "extras=None, " MANY "Adds what a vector environment's step() returned. Returns the ids.\n\n"
     "In \"next_step\" mode a resetting tick stores no step, and its id is -1.\n"
     "In \"same_step\" mode pass `infos.get(\"final_obs\")`."},
    {"transition", FAST_METHOD(vector_transition),
     "transition($self, obs, actions, rewards, next_obs, terminated, truncated, *, "
     "extras=None, " MANY
     "Writer.transition() for each stream. `next_obs` is the true one, also at an end."},
    {0},
};

static PyMemberDef members[] = {
    {"index", T_UINT, offsetof(Writer, index), READONLY, "The seat that this writer took."},
    {"streams", T_UINT, offsetof(Writer, streams), READONLY, "How many streams the seat has."},
    {0},
};

#define WRITER_SLOTS(name)                                                                         \
    HANDLE_SLOTS(name, Writer, 0), .tp_dealloc = (destructor)writer_dealloc,                       \
                                   .tp_repr = (reprfunc)writer_repr, .tp_members = members

PyTypeObject writer_type = {
    WRITER_SLOTS("Writer"),
    .tp_doc = "Holds a seat of a table, and writes to one stream a call. See Table.writer().",
    .tp_methods = writer_methods,
};

PyTypeObject vector_writer_type = {
    WRITER_SLOTS("VectorWriter"),
    .tp_doc = "Holds a seat of a table, and writes to all its streams at once, or to those that\n"
              "a call's `streams` lists. See Table.vector_writer().",
    .tp_methods = vector_methods,
};
