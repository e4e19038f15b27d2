#include "parcels/message.h"

PyObject *message_take(PyObject *value, const char *name, rr_buf *message)
{
    if (!PyObject_CheckBuffer(value)) {
        (void)refuse("%s: expected bytes, got %s", name, Py_TYPE(value)->tp_name);
        return NULL;
    }
    PyObject *view = PyMemoryView_FromObject(value);
    if (!view) {
        return NULL;
    }
    const Py_buffer *buffer = PyMemoryView_GET_BUFFER(view);
    if (buffer->readonly && PyBuffer_IsContiguous(buffer, 'C')) {
        *message = (rr_buf){buffer->buf, (size_t)buffer->len};
        return view;
    }
    PyObject *copy = PyBytes_FromObject(view);
    Py_DECREF(view);
    if (copy) {
        *message = (rr_buf){PyBytes_AS_STRING(copy), (size_t)PyBytes_GET_SIZE(copy)};
    }
    return copy;
}
