/* Reads a Python object as a Number, with no rounding that the field itself would not make. */
#include "convert/scalars.h"

#include "convert/numbers.h"
#include "support/errors.h"

#include <math.h>
#include <numpy/arrayscalars.h>

/* False, with no exception, if the int takes more than 64 bits. */
static bool read_integer(PyObject *value, Number *result)
{
    int overflow = 0;
    *result =
        (Number){NUMBER_SIGNED, .signed_value = PyLong_AsLongLongAndOverflow(value, &overflow)};
    if (!overflow) {
        return true;
    }
    *result = (Number){NUMBER_UNSIGNED, .unsigned_value = PyLong_AsUnsignedLongLong(value)};
    bool ok = !PyErr_Occurred();
    PyErr_Clear();
    return ok;
}

bool store_common_scalar(PyObject *value, rr_dtype dtype, void *target)
{
    Number read = {NUMBER_SIGNED, .signed_value = 0};
    if (PyLong_Check(value)) {
        return read_integer(value, &read) && number_store(read, dtype, target);
    }
    if (PyFloat_Check(value)) {
        read = (Number){NUMBER_REAL, .real = PyFloat_AS_DOUBLE(value)};
    } else if (PyArray_IsScalar(value, Bool)) {
        read.signed_value = PyArrayScalar_VAL(value, Bool);
    } else if (PyArray_IsScalar(value, Long)) {
        read.signed_value = PyArrayScalar_VAL(value, Long);
    } else if (PyArray_IsScalar(value, Float)) {
        read = (Number){NUMBER_REAL, .real = PyArrayScalar_VAL(value, Float)};
    } else if (PyArray_IsScalar(value, Int)) {
        read.signed_value = PyArrayScalar_VAL(value, Int);
    } else {
        return false;
    }
    return number_store(read, dtype, target);
}

static bool read_whole(PyObject *value, double nearest, Number *result)
{
    /* The int of a Decimal such as 1e999999999 would take for ever to make. */
    PyObject *whole = fabs(nearest) <= 0x1p64 ? PyNumber_Long(value) : NULL;
    bool ok =
        whole && PyObject_RichCompareBool(value, whole, Py_EQ) > 0 && read_integer(whole, result);
    Py_XDECREF(whole);
    return ok;
}

/* A value on its way to a narrower float would be rounded twice. So if it lies between two doubles,
 * it becomes the odd one, and the second rounding then gives what a single one would. */
static bool read_real(PyObject *value, double nearest, rr_dtype dtype, Number *result)
{
    *result = (Number){NUMBER_REAL, .real = nearest};
    if (isnan(nearest)) {
        return true;
    }
    PyObject *rounded = PyFloat_FromDouble(nearest);
    int above = rounded ? PyObject_RichCompareBool(value, rounded, Py_GT) : -1;
    int below = above >= 0 ? PyObject_RichCompareBool(value, rounded, Py_LT) : -1;
    Py_XDECREF(rounded);
    if (below < 0 || (isinf(nearest) && above != below)) {
        return false;
    }
    uint64_t bits;
    memcpy(&bits, &nearest, sizeof bits);
    if (above != below && dtype != RR_FLOAT64 && bits % 2 == 0) {
        result->real = nextafter(nearest, above ? INFINITY : -INFINITY);
    }
    return true;
}

bool store_ratio(PyObject *value, rr_dtype dtype, void *target)
{
    if (!PyObject_HasAttrString((PyObject *)Py_TYPE(value), "as_integer_ratio")) {
        return false;
    }
    Number read;
    double nearest = PyFloat_AsDouble(value);
    bool ok = !PyErr_Occurred() && (dtype >= RR_FLOAT16 ? read_real(value, nearest, dtype, &read)
                                                        : read_whole(value, nearest, &read));
    return forget_conversion_error() && ok && number_store(read, dtype, target);
}
