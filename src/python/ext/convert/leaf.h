/* Turns one Python value into the bytes of one field, which is a leaf of the tree. */
#ifndef RR_PYTHON_LEAF_H
#define RR_PYTHON_LEAF_H

#include "convert/tree.h"

#include <math.h>

#define ANY_EXTENT RR_VARIABLE

/* The axes that a call expects before a field's own: none, [rows], or [streams, rows].
 * The last extent may be ANY_EXTENT. The first value that is taken then fixes it, and the call's
 * other values must agree. */
typedef struct LeadingAxes {
    int ndim;
    npy_intp extents[2];
} LeadingAxes;

/* What keeps a buffer's bytes alive. It starts as zeros; clear `owner` afterwards, also after a
 * failure. */
typedef struct Hold {
    PyObject *owner;
    union {
        uint64_t scalar; /* a converted value of up to 8 bytes, which needs no owner */
        float scalar_float32;
        size_t ragged_bytes; /* for a variable-length leaf: the size of all its values */
    };
} Hold;

/* The buffer of a variable-length leaf is an array of rr_bufs, and a Hold for each follows them.
 * Their owners are borrowed from the list that the leaf's own Hold has. */
INLINE Hold *ragged_holds(const rr_buf *buf)
{
    return (Hold *)((char *)buf->data + buf->size);
}

/* How many of a field's values these axes hold. */
INLINE size_t entry_count(const LeadingAxes *leading)
{
    return leading->ndim == 0 ? 1
                              : (size_t)leading->extents[0] *
                                    (leading->ndim == 1 ? 1 : (size_t)leading->extents[1]);
}

/* Whether the array has the leading axes and then the leaf's. It fixes an open extent. */
INLINE bool has_shape(PyArrayObject *array, const Node *leaf, LeadingAxes *leading)
{
    const npy_intp *extents = PyArray_DIMS(array);
    if (PyArray_NDIM(array) != leading->ndim + leaf->ndim) {
        return false;
    }
    for (int i = 0; i < leaf->ndim; i++) {
        if (extents[leading->ndim + i] != leaf->shape[i]) {
            return false;
        }
    }
    for (int i = 0; i < leading->ndim; i++) {
        if (leading->extents[i] == ANY_EXTENT) {
            leading->extents[i] = extents[i];
        } else if (leading->extents[i] != extents[i]) {
            return false;
        }
    }
    return true;
}

/* The quick cases: an array or NumPy scalar whose own bytes are right, and Python's float and bool.
 * For any other value it returns false, with no exception. */
INLINE bool take_quickly(const Node *leaf, PyObject *value, LeadingAxes *leading, rr_buf *buf,
                         Hold *hold)
{
    if (PyArray_CheckExact(value)) {
        PyArrayObject *array = (PyArrayObject *)value;
        if (LIKELY(PyArray_DESCR(array) == leaf->descr &&
                   PyArray_CHKFLAGS(array, NPY_ARRAY_CARRAY_RO) &&
                   has_shape(array, leaf, leading))) {
            *buf = (rr_buf){PyArray_DATA(array), leaf->bytes * entry_count(leading)};
            hold->owner = Py_NewRef(value);
            return true;
        }
    } else if (leaf->scalar_type && leading->ndim == 0) {
        if (Py_IS_TYPE(value, leaf->scalar_type)) {
            /* In numpy/arrayscalars.h, each scalar's value follows the object's header. */
            *buf = (rr_buf){value + 1, leaf->bytes};
            hold->owner = Py_NewRef(value);
            return true;
        }
        *buf = (rr_buf){&hold->scalar, leaf->bytes};
        if (leaf->dtype == RR_FLOAT32 && PyFloat_CheckExact(value)) {
            hold->scalar_float32 = (float)PyFloat_AS_DOUBLE(value);
            if (LIKELY(!isinf(hold->scalar_float32))) {
                return true;
            }
        } else if (leaf->dtype == RR_BOOL && PyBool_Check(value)) {
            *(uint8_t *)&hold->scalar = value == Py_True;
            return true;
        }
    }
    return false;
}

/* All the other cases, for a leaf of fixed size. */
bool convert_value(const Node *leaf, PyObject *value, LeadingAxes *leading, rr_buf *buf,
                   Hold *hold);

/* Points `buf` at the value's own bytes if they are right, and otherwise at a converted copy.
 * The leaf has a fixed size. */
INLINE bool take_value(const Node *leaf, PyObject *value, LeadingAxes *leading, rr_buf *buf,
                       Hold *hold)
{
    return take_quickly(leaf, value, leading, buf, hold) ||
           convert_value(leaf, value, leading, buf, hold);
}

/* take_value() for ids and streams. It refuses bools, and floats that may have been rounded. */
bool take_indices(const Node *leaf, PyObject *value, LeadingAxes *leading, rr_buf *buf, Hold *hold);

/* take_indices() for ids as any write returns them: one, [rows] or [streams, rows]. It sets
 * `leading` to their axes. */
bool take_any_ids(PyObject *value, LeadingAxes *leading, rr_buf *buf, Hold *hold);

INLINE bool is_number(PyObject *value)
{
    return !PyArray_CheckExact(value) &&
           (PyLong_Check(value) || PyFloat_Check(value) || PyArray_IsScalar(value, Number));
}

/* Whether the library can write the field straight into `value`. Never fails. */
bool is_output(const Node *leaf, PyObject *value, LeadingAxes *leading);

/* Points `buf` at one of the caller's arrays, to be filled. A variable-length field takes a list,
 * and its `buf` is left to run_into(). */
bool take_output(const Node *leaf, PyObject *value, LeadingAxes *leading, rr_buf *buf, Hold *hold);

#endif
