/* The less common steps of a write: its options, and the path for large calls. */
#include "writers/call.h"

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

static size_t ragged_bytes(const Values *values, const Layout *layout)
{
    size_t bytes = 0;
    for (size_t i = 0; layout->ragged && i < values->count; i++) {
        if (layout->leaves[i]->ragged && values->holds[i].owner) {
            bytes += values->holds[i].word;
        }
    }
    return bytes;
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
