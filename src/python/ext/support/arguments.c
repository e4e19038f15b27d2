/* Binds arguments to parameters, and converts single numbers and strings. */
#include "support/arguments.h"

#include <math.h>

static bool intern_names(Signature *signature)
{
    /* Backwards, since callers take a first name that is interned to mean that all of them are. */
    for (int i = MAX_PARAMETERS - 1; i >= 0; i--) {
        if (signature->names[i] && !signature->interned[i]) {
            signature->interned[i] = PyUnicode_InternFromString(signature->names[i]);
            if (!signature->interned[i]) {
                return false;
            }
        }
    }
    return true;
}

static int find_parameter(const Signature *signature, PyObject *name)
{
    for (int i = 0; i < MAX_PARAMETERS && signature->names[i]; i++) {
        if (signature->interned[i] == name) {
            return i;
        }
    }
    for (int i = 0; i < MAX_PARAMETERS && signature->names[i]; i++) {
        if (PyUnicode_CompareWithASCIIString(name, signature->names[i]) == 0) {
            return i;
        }
    }
    return -1;
}

#define raise_type_error(...) (PyErr_Format(PyExc_TypeError, __VA_ARGS__), false)

bool bind_keywords(Signature *signature, FAST_PARAMETERS, PyObject **bound)
{
    const char *function = signature->function;
    if (UNLIKELY(!signature->interned[0]) && !intern_names(signature)) {
        return false;
    }
    if (nargs > signature->positional) {
        return raise_type_error("%s() takes at most %d positional arguments (%zd given)", function,
                                signature->positional, nargs);
    }
    for (Py_ssize_t i = 0; i < nargs; i++) {
        bound[i] = args[i];
    }
    for (Py_ssize_t i = 0; kwnames && i < PyTuple_GET_SIZE(kwnames); i++) {
        PyObject *name = PyTuple_GET_ITEM(kwnames, i);
        int index = find_parameter(signature, name);
        if (index < 0) {
            return raise_type_error("%s() got an unexpected keyword argument %R", function, name);
        }
        if (bound[index]) {
            return raise_type_error("%s() got multiple values for argument %R", function, name);
        }
        bound[index] = args[nargs + i];
    }
    for (Py_ssize_t i = nargs; i < signature->required; i++) {
        if (!bound[i]) {
            return raise_type_error("%s() missing required argument '%s'", function,
                                    signature->names[i]);
        }
    }
    return true;
}

/* The value as an int; NULL, with or without an exception, if it is no whole number.
 * Bools are refused, or a mask would pass for a list of seats. */
static PyObject *as_integer(PyObject *value)
{
    if (PyBool_Check(value) || PyArray_IsScalar(value, Bool)) {
        return NULL;
    }
    if (PyArray_Check(value) && !PyArray_CheckExact(value)) { /* it may be masked */
        PyObject *plain = call_package("replayring._values", "plain", value);
        PyObject *integer = plain ? PyNumber_Index(plain) : NULL;
        Py_XDECREF(plain);
        return integer;
    }
    bool whole =
        PyFloat_Check(value) && PyFloat_AS_DOUBLE(value) == floor(PyFloat_AS_DOUBLE(value));
    return whole ? PyNumber_Long(value) : PyNumber_Index(value);
}

bool to_integer(PyObject *value, const char *name, uint64_t minimum, uint64_t maximum,
                uint64_t *result)
{
    PyObject *integer = PyLong_CheckExact(value) ? Py_NewRef(value) : as_integer(value);
    uint64_t number = integer ? PyLong_AsUnsignedLongLong(integer) : UINT64_MAX;
    bool known = integer && (number != UINT64_MAX || !PyErr_Occurred());
    Py_XDECREF(integer);
    if (known && number >= minimum && number <= maximum) {
        *result = number;
        return true;
    }
    return forget_conversion_error() &&
           refuse("%s: expected an integer from %llu to %llu, got %.80R", name,
                  (unsigned long long)minimum, (unsigned long long)maximum, value);
}

bool to_truth(PyObject *value, const char *name, bool *result)
{
    bool known = PyLong_Check(value) || PyArray_IsScalar(value, Bool);
    int number = known ? PyObject_IsTrue(value) : -1;
    *result = number == 1;
    return number >= 0 || (forget_conversion_error() &&
                           refuse("%s: expected True or False, got %.80R", name, value));
}

bool to_real(PyObject *value, const char *name, double *result)
{
    /* NumPy would drop a duration's unit, and an imaginary part. */
    bool is_real = !PyArray_IsScalar(value, Timedelta) && !PyArray_IsScalar(value, Datetime) &&
                   !PyArray_IsScalar(value, ComplexFloating);
    double number = is_real ? PyFloat_AsDouble(value) : NAN;
    if (number >= 0) {
        *result = number;
        return true;
    }
    return forget_conversion_error() &&
           refuse("%s: expected a number that is not negative, got %.80R", name, value);
}

bool to_nanoseconds(PyObject *value, const char *name, int64_t *result)
{
    double seconds = INFINITY;
    if (value == Py_True) { /* as in the get(True) of a queue, which waits for ever */
        return refuse("%s: expected seconds, or None to wait for ever, got True", name);
    }
    if (value != Py_None && !to_real(value, name, &seconds)) {
        return false;
    }
    double nanoseconds = ceil(seconds * (double)RR_SECOND);
    *result = nanoseconds < (double)RR_FOREVER ? (int64_t)nanoseconds : RR_FOREVER;
    return true;
}

bool to_choice(PyObject *value, const char *name, const char *const *choices, int *result)
{
    for (int i = 0; PyUnicode_Check(value) && choices[i]; i++) {
        if (*choices[i] && PyUnicode_CompareWithASCIIString(value, choices[i]) == 0) {
            *result = i;
            return true;
        }
    }
    char listed[256] = "";
    for (int i = 0; choices[i]; i++) {
        size_t used = strlen(listed);
        if (*choices[i]) {
            PyOS_snprintf(listed + used, sizeof listed - used, "%s'%s'", used ? ", " : "",
                          choices[i]);
        }
    }
    return refuse("%s: expected one of %s, got %.80R", name, listed, value);
}

bool to_text(PyObject *value, const char *name, const char **result)
{
    const char *text = NULL;
    Py_ssize_t size = 0;
    if (PyBytes_Check(value)) {
        text = PyBytes_AS_STRING(value);
        size = PyBytes_GET_SIZE(value);
    } else if (PyUnicode_Check(value)) {
        text = PyUnicode_AsUTF8AndSize(value, &size);
    }
    if (text && strlen(text) == (size_t)size) {
        *result = text;
        return true;
    }
    return forget_conversion_error() &&
           refuse("%s: expected a string of valid Unicode with no NUL, got %.80R", name, value);
}
