/* The library's statuses as Python exceptions. The classes are in _errors.py. */
#ifndef RR_PYTHON_ERRORS_H
#define RR_PYTHON_ERRORS_H

#include "support/binding.h"

bool errors_init(void);

/* The class for a failed status; a borrowed reference. */
PyObject *error_class(int status);

/* Raises the calling thread's last failure. RR_INTERRUPTED keeps what the wait hook raised. */
COLD void raise_status(int status);

INLINE bool succeeded(int status)
{
    if (UNLIKELY(status < 0)) {
        raise_status(status);
    }
    return status >= 0;
}

INLINE PyObject *none_unless_failed(int status)
{
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

/* Raises the class of `status`, with a message in the format of PyUnicode_FromFormat(). */
#define fail(status, ...) (PyErr_Format(error_class(status), __VA_ARGS__), false)
#define refuse(...) fail(RR_INVALID, __VA_ARGS__)

/* Takes the exception that is being raised, and raises it again; each passes on the reference. */
PyObject *error_take(void);
void error_restore(PyObject *error);

/* Clears the exception of a failed conversion, so that the caller can raise a clearer one.
 * Returns false for one such as KeyboardInterrupt, which must reach the user. */
bool forget_conversion_error(void);

/* Appends to the message of the SchemaError that is being raised, if one is. Returns false. */
COLD bool add_to_refusal(const char *format, ...);

#endif
