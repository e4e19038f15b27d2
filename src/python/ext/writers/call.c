/* The less common steps of a write: its options, and the path for large calls. */
#include "writers/call.h"

#include "convert/fill.h"

/* ---- Options of a call ---------------------------------------------------------------------- */

bool choose_streams(WriteCall *call, PyObject *argument)
{
    if (!call->writer->vector) {
        uint64_t stream = 0;
        bool ok = to_integer(argument, "stream", 0, call->writer->streams - 1, &stream);
        call->opts.stream = (uint32_t)stream;
        return ok;
    }
    call->leading.extents[0] = ANY_EXTENT;
    rr_buf buf = {0};
    if (!take_indices(&builtin_leaves.streams, argument, &call->leading, &buf, &call->streams)) {
        return false;
    }
    if (call->leading.extents[0] > call->writer->streams) {
        return refuse("streams: expected at most the writer's %u, got %zd", call->writer->streams,
                      (Py_ssize_t)call->leading.extents[0]);
    }
    call->opts.streams = buf.data;
    call->opts.stream_count = (uint32_t)call->leading.extents[0];
    return true;
}

bool take_priorities(WriteCall *call, PyObject *argument)
{
    const Node *leaf = &builtin_leaves.priority;
    LeadingAxes leading = call->leading;
    PyObject *value = is_number(argument) || PyArray_CheckExact(argument)
                          ? Py_NewRef(argument)
                          : to_plain(leaf, argument, &leading);
    if (!value) {
        return false;
    }
    if (!has_entries(value)) {
        leading.ndim = 0;
    }
    rr_buf buf = {0};
    bool ok = take_value(leaf, value, &leading, &buf, &call->priorities);
    Py_DECREF(value);
    call->opts.priorities = buf.data;
    call->opts.priority_count = entry_count(&leading);
    return ok;
}

bool write_settle(WriteCall *call)
{
    Writer *writer = call->writer;
    rr_write_opts *opts = &call->opts;
    rr_buf streams = {(void *)opts->streams, opts->stream_count * sizeof(uint32_t)};
    rr_buf priorities = {(void *)opts->priorities, opts->priority_count * sizeof(double)};
    bool ok = buffers_settle(&writer->handle.buffers, &writer->handle.tree) &&
              buffers_settle(&writer->other_obs, &writer->handle.tree) &&
              settle(&builtin_leaves.streams, &streams, &call->streams) &&
              settle(&builtin_leaves.priority, &priorities, &call->priorities);
    opts->streams = streams.data;
    opts->priorities = priorities.data;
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

void note_written(size_t written)
{
    PyObject *error = error_take();
    PyObject *count = PyLong_FromSize_t(written);
    if (!count || PyObject_SetAttrString(error, "written", count) < 0) {
        PyErr_Clear();
    }
    Py_XDECREF(count);
    error_restore(error);
}

/* ---- Large calls, and tables with `memory` -------------------------------------------------- */

/* Warns if the table needs a third more `memory` than it has. Finding that out visits every ring,
 * so the checks grow further apart as the writer goes on. */
static bool warn_if_memory_is_short(Writer *writer)
{
    const rr_table *table = writer->handle.table;
    const rr_create_opts *config = rr_table_opts(table);
    uint64_t longest_interval = 1024 + 16 * (uint64_t)config->writers * config->streams;
    uint64_t interval = writer->rows_written / 8;
    writer->next_memory_check =
        writer->rows_written + (interval < longest_interval ? interval : longest_interval);
    rr_counters counters = {.size = sizeof counters};
    if (rr_count(table, &counters) < 0 || counters.memory_needed / 4 < config->memory / 3) {
        return true;
    }
    writer->next_memory_check = UINT64_MAX;
    PyObject *shortage = Py_BuildValue(
        "(KNKKKK)", (ULL)rr_table_id(table), decode_name(rr_table_name(table)), (ULL)counters.held,
        (ULL)rr_table_capacity(table), (ULL)config->memory, (ULL)counters.memory_needed);
    PyObject *result = shortage ? call_package("replayring._shortage", "warn", shortage) : NULL;
    Py_XDECREF(shortage);
    Py_XDECREF(result);
    /* The rows are written, so the call must not fail even where warnings are errors. */
    if (!result && PyErr_ExceptionMatches(PyExc_Exception)) {
        PyErr_WriteUnraisable((PyObject *)writer);
    }
    return !PyErr_Occurred();
}

static size_t total_ragged_bytes(const Buffers *buffers, const FieldTree *tree)
{
    size_t bytes = 0;
    for (size_t i = 0; tree->ragged && i < buffers->count; i++) {
        if (tree->leaves[i]->ragged && buffers->holds[i].owner) {
            bytes += buffers->holds[i].ragged_bytes;
        }
    }
    return bytes;
}

bool write_run_slow(WriteCall *call, Attempt attempt, bool poll_may_write)
{
    Writer *writer = call->writer;
    const FieldTree *tree = &writer->handle.tree;
    size_t rows = entry_count(&call->leading);
    size_t ragged = total_ragged_bytes(&writer->handle.buffers, tree) +
                    total_ragged_bytes(&writer->other_obs, tree);
    bool slow = poll_may_write || is_large(rows, tree) || ragged >= LARGE_CALL_BYTES;
    if (!succeeded(run_attempt(&writer->handle, attempt, call, call->opts.timeout_ns, slow))) {
        return false;
    }
    writer->rows_written += rows;
    return writer->rows_written < writer->next_memory_check || warn_if_memory_is_short(writer);
}
