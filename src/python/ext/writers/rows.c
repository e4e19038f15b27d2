/* The writers' calls for plain rows: add() and extend(). */
#include "writers/call.h"

INLINE bool take_row(WriteCall *call, PyObject *row)
{
    Handle *handle = &call->writer->handle;
    return buffers_take_branch(&handle->buffers, &handle->tree.root, row, &call->leading);
}

static int attempt_add(void *context, int64_t timeout_ns)
{
    WriteCall *call = context;
    const Handle *handle = &call->writer->handle;
    call->opts.timeout_ns = timeout_ns;
    return rr_add(handle->object, handle->buffers.bufs, handle->buffers.count, &call->opts);
}

static int attempt_extend(void *context, int64_t timeout_ns)
{
    WriteCall *call = context;
    const Handle *handle = &call->writer->handle;
    bool vector = call->writer->vector;
    size_t rows = call->leading.ndim > vector ? (size_t)call->leading.extents[vector] : 1;
    call->opts.timeout_ns = timeout_ns;
    return (vector ? rr_vector_extend : rr_extend)(handle->object, handle->buffers.bufs,
                                                   handle->buffers.count, rows, &call->opts);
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

PyObject *writer_add(Writer *self, FAST_PARAMETERS)
{
    static Signature signature = {"add", 1, 1, .names = {"row", WRITE_NAMES("stream")}};
    return add(self, false, &signature, FAST_ARGUMENTS);
}

PyObject *vector_add(Writer *self, FAST_PARAMETERS)
{
    static Signature signature = {"add", 1, 1, .names = {"row", WRITE_NAMES("streams")}};
    return add(self, true, &signature, FAST_ARGUMENTS);
}

PyObject *writer_extend(Writer *self, FAST_PARAMETERS)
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
    call.leading.extents[call.leading.ndim++] = ANY_EXTENT;
    bool ok = take_row(&call, bound[0]) && write_prepare(&call, bound + 1) &&
              write_run(&call, attempt_extend, self->may_wait && call.opts.timeout_ns != 0);
    if (UNLIKELY(!ok) && written) {
        note_written(written);
    }
    return write_end(&call, ok);
}
