/* Turns one Python value into the bytes of one field. */
#ifndef RR_PYTHON_LEAF_H
#define RR_PYTHON_LEAF_H

#include "convert/tree.h"

#include <math.h>

#define ANY_EXTENT RR_VARIABLE

/* The axes that a call expects before a field's own: none, [rows], or [streams, rows].
 * The last may be ANY_EXTENT, which the first value then settles for the others. */
typedef struct Lead {
    int ndim;
    npy_intp extents[2];
} Lead;

/* What keeps a buffer's bytes alive. It starts as zeros; clear `owner` afterwards, also after a
 * failure. */
typedef struct Hold {
    PyObject *owner;
    union { /* the bytes of a converted scalar */
        uint64_t word;
        float single;
    };
} Hold;

INLINE size_t lead_count(const Lead *lead)
{
    return lead->ndim == 0
               ? 1
               : (size_t)lead->extents[0] * (lead->ndim == 1 ? 1 : (size_t)lead->extents[1]);
}

INLINE bool has_shape(PyArrayObject *array, const Node *leaf, Lead *lead)
{
    const npy_intp *extents = PyArray_DIMS(array);
    if (PyArray_NDIM(array) != lead->ndim + leaf->ndim) {
        return false;
    }
    for (int i = 0; i < leaf->ndim; i++) {
        if (extents[lead->ndim + i] != leaf->shape[i]) {
            return false;
        }
    }
    for (int i = 0; i < lead->ndim; i++) {
        if (lead->extents[i] == ANY_EXTENT) {
            lead->extents[i] = extents[i];
        } else if (lead->extents[i] != extents[i]) {
            return false;
        }
    }
    return true;
}

/* The quick cases: an array or NumPy scalar whose own bytes are right, and Python's float and bool.
 * For any other value it returns false, with no exception. */
INLINE bool take_quickly(const Node *leaf, PyObject *value, Lead *lead, rr_buf *buf, Hold *hold)
{
    if (PyArray_CheckExact(value)) {
        PyArrayObject *array = (PyArrayObject *)value;
        if (LIKELY(PyArray_DESCR(array) == leaf->descr &&
                   PyArray_CHKFLAGS(array, NPY_ARRAY_CARRAY_RO) && has_shape(array, leaf, lead))) {
            *buf = (rr_buf){PyArray_DATA(array), leaf->bytes * lead_count(lead)};
            hold->owner = Py_NewRef(value);
            return true;
        }
    } else if (leaf->scalar_type && lead->ndim == 0) {
        if (Py_IS_TYPE(value, leaf->scalar_type)) {
            /* In numpy/arrayscalars.h, each scalar's value follows the object's header. */
            *buf = (rr_buf){value + 1, leaf->bytes};
            hold->owner = Py_NewRef(value);
            return true;
        }
        *buf = (rr_buf){&hold->word, leaf->bytes};
        if (leaf->dtype == RR_FLOAT32 && PyFloat_CheckExact(value)) {
            hold->single = (float)PyFloat_AS_DOUBLE(value);
            if (LIKELY(!isinf(hold->single))) {
                return true;
            }
        } else if (leaf->dtype == RR_BOOL && PyBool_Check(value)) {
            *(uint8_t *)&hold->word = value == Py_True;
            return true;
        }
    }
    return false;
}

/* All the other cases, for a leaf of fixed size. */
bool convert_value(const Node *leaf, PyObject *value, Lead *lead, rr_buf *buf, Hold *hold);

/* Points `buf` at the value's own bytes if they are right, and otherwise at a converted copy.
 * The leaf has a fixed size. */
INLINE bool take_value(const Node *leaf, PyObject *value, Lead *lead, rr_buf *buf, Hold *hold)
{
    return take_quickly(leaf, value, lead, buf, hold) ||
           convert_value(leaf, value, lead, buf, hold);
}

/* take_value() for ids and streams. It refuses bools: a mask would pass for 0s and 1s. */
bool take_indices(const Node *leaf, PyObject *value, Lead *lead, rr_buf *buf, Hold *hold);

INLINE bool is_number(PyObject *value)
{
    return !PyArray_CheckExact(value) &&
           (PyLong_Check(value) || PyFloat_Check(value) || PyArray_IsScalar(value, Number));
}

/* Whether the library can write the field straight into `value`. Never fails. */
bool is_output(const Node *leaf, PyObject *value, Lead *lead);

/* Points `buf` at one of the caller's arrays, to be filled. A variable-length field takes a list,
 * and its `buf` is left to run_into(). */
bool take_output(const Node *leaf, PyObject *value, Lead *lead, rr_buf *buf, Hold *hold);

/* Any array, list or tensor as an array of its own dtype. `leaf` is for the error message. */
PyArrayObject *to_array(const Node *leaf, PyObject *value, const Lead *lead);

#endif
