/* Finds the exception classes, and raises them. */
#include "support/errors.h"

static const char *const class_names[] = {
    [RR_OK] = "Error",         [-RR_INVALID] = "SchemaError", [-RR_NOT_FOUND] = "NotFound",
    [-RR_EXISTS] = "Exists",   [-RR_NO_SPACE] = "NoSpace",    [-RR_TIMEOUT] = "Timeout",
    [-RR_EVICTED] = "Evicted", [-RR_BUSY] = "Busy",           [-RR_CLOSED] = "Closed",
    [-RR_CORRUPT] = "Corrupt", [-RR_INTERRUPTED] = "Error",   [-RR_SYSTEM] = "SystemFailure",
};

enum {
    CLASS_COUNT = sizeof class_names / sizeof *class_names
};

static PyObject *classes[CLASS_COUNT];
static PyObject *denied;

bool errors_init(void)
{
    PyObject *module = PyImport_ImportModule("replayring._errors");
    if (!module) {
        return false;
    }
    denied = PyObject_GetAttrString(module, "Denied");
    bool ok = denied != NULL;
    for (size_t i = 0; ok && i < CLASS_COUNT; i++) {
        classes[i] = PyObject_GetAttrString(module, class_names[i]);
        ok = classes[i] != NULL;
    }
    Py_DECREF(module);
    return ok;
}

PyObject *error_class(int status)
{
    return classes[status < 0 && -status < CLASS_COUNT ? -status : 0];
}

void raise_status(int status)
{
    int number = errno;
    if (PyErr_Occurred()) {
        return;
    }
    if (status != RR_SYSTEM) {
        PyErr_Format(error_class(status), "%s", rr_last_error());
        return;
    }
    PyObject *arguments = Py_BuildValue("(is)", number, rr_last_error());
    if (arguments) {
        bool forbidden = number == EACCES || number == EPERM;
        PyErr_SetObject(forbidden ? denied : error_class(status), arguments);
        Py_DECREF(arguments);
    }
}

PyObject *error_take(void)
{
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    if (!type) {
        return NULL;
    }
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback) {
        PyException_SetTraceback(error, traceback);
    }
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return error;
}

void error_restore(PyObject *error)
{
    if (error) {
        PyErr_Restore(Py_NewRef(Py_TYPE(error)), error, PyException_GetTraceback(error));
    }
}

bool forget_conversion_error(void)
{
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) {
        return false;
    }
    PyErr_Clear();
    return true;
}

bool add_to_refusal(const char *format, ...)
{
    if (!PyErr_ExceptionMatches(error_class(RR_INVALID))) {
        return false;
    }
    PyObject *error = error_take();
    va_list arguments;
    va_start(arguments, format);
    PyObject *addition = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    if (addition) {
        PyErr_Format(error_class(RR_INVALID), "%S%U", error, addition);
        Py_DECREF(addition);
    }
    Py_DECREF(error);
    return false;
}
