/* Parcels and receipts as Python's bytes. */
#ifndef RR_PYTHON_MESSAGE_H
#define RR_PYTHON_MESSAGE_H

#include "support/errors.h"

/* Points `message` at the bytes of `value`, and returns a new reference that keeps them. A buffer
 * that can be written is copied, since another thread could change it after it was checked. */
PyObject *message_take(PyObject *value, const char *name, rr_buf *message);

static inline PyObject *message_to_bytes(rr_buf message)
{
    return PyBytes_FromStringAndSize(message.data, (Py_ssize_t)message.size);
}

#endif
