/* Says what a field expects, and what it got. */
#include "convert/mismatch.h"

typedef struct TypeText {
    char text[320];
} TypeText;

/* "float32[n, 17]", or "float32" for a scalar. */
static TypeText format_type(const Node *leaf, const LeadingAxes *leading)
{
    TypeText type;
    PyOS_snprintf(type.text, sizeof type.text, "%s", rr_dtype_name(leaf->dtype));
    int ndim = leading->ndim + leaf->ndim;
    for (int i = 0; i < ndim; i++) {
        npy_intp extent = i < leading->ndim ? leading->extents[i] : leaf->shape[i - leading->ndim];
        char shown[24] = "n";
        if (extent != ANY_EXTENT) {
            PyOS_snprintf(shown, sizeof shown, "%zd", (Py_ssize_t)extent);
        }
        size_t used = strlen(type.text);
        PyOS_snprintf(type.text + used, sizeof type.text - used, "%s%s%s", i ? ", " : "[", shown,
                      i == ndim - 1 ? "]" : "");
    }
    return type;
}

bool wrong_value(const Node *leaf, const LeadingAxes *leading, const char *format, ...)
{
    TypeText expected = format_type(leaf, leading);
    va_list arguments;
    va_start(arguments, format);
    PyObject *got = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    if (got) {
        PyErr_Format(error_class(RR_INVALID), "%U: expected %s, got %U", leaf->label, expected.text,
                     got);
        Py_DECREF(got);
    }
    return false;
}

bool wrong_shape(const Node *leaf, const LeadingAxes *leading, PyObject *value)
{
    PyObject *got = call_package("replayring._values", "describe", value);
    if (got) {
        wrong_value(leaf, leading, "%S", got);
        Py_DECREF(got);
    }
    return false;
}

bool unreadable(const Node *leaf, const LeadingAxes *leading, PyObject *value)
{
    if (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError)) {
        return false;
    }
    bool describes_value = PyErr_ExceptionMatches(error_class(RR_INVALID));
    PyObject *cause = error_take();
    if (describes_value) {
        wrong_value(leaf, leading, "%S", cause);
        Py_DECREF(cause);
        return false;
    }
    wrong_value(leaf, leading, "a %s that is no array: %S", Py_TYPE(value)->tp_name, cause);
    PyObject *error = error_take();
    PyException_SetCause(error, cause);
    error_restore(error);
    return false;
}
