/* Wraps memory in NumPy arrays. Each new array has an Allocation to itself, so that keeping one
 * array does not keep its whole batch. */
#include "convert/arrays.h"

enum {
    MOST_RECYCLED_BYTES = 128 << 10
};

/* Takes over the reference to `owner`. */
INLINE PyObject *wrap(const Node *leaf, const LeadingAxes *leading, const npy_intp *strides,
                      void *data, int flags, PyObject *owner)
{
    npy_intp extents[RR_MAX_DIMS + 2];
    memcpy(extents, leading->extents, sizeof leading->extents);
    memcpy(extents + leading->ndim, leaf->shape, sizeof leaf->shape);
    Py_INCREF(leaf->descr);
    PyObject *array = PyArray_NewFromDescr(&PyArray_Type, leaf->descr, leading->ndim + leaf->ndim,
                                           extents, strides, data, flags, NULL);
    if (!array) {
        Py_DECREF(owner);
    } else if (PyArray_SetBaseObject((PyArrayObject *)array, owner) < 0) {
        Py_CLEAR(array);
    }
    return array;
}

INLINE PyObject *allocate(const Node *leaf, const LeadingAxes *leading)
{
    size_t size = 0;
    if (__builtin_mul_overflow(entry_count(leading), leaf->bytes, &size) ||
        size > PY_SSIZE_T_MAX / 2) {
        return PyErr_Format(error_class(RR_NO_SPACE), "%U: %zu values of %zu bytes are too many",
                            leaf->label, entry_count(leading), leaf->bytes);
    }
    Allocation *allocation = allocation_new(size);
    return allocation ? wrap(leaf, leading, NULL, allocation->data, NPY_ARRAY_CARRAY,
                             (PyObject *)allocation)
                      : NULL;
}

PyObject *array_new(const Node *leaf, const LeadingAxes *leading)
{
    return allocate(leaf, leading);
}

PyObject *array_of_rows(const Node *leaf, size_t rows)
{
    return allocate(leaf, &(LeadingAxes){1, {(npy_intp)rows}});
}

PyObject *array_of_ids(const int64_t *ids, size_t count)
{
    PyObject *array = array_of_rows(&builtin_leaves.ids, count);
    if (array && count) {
        memcpy(array_data(array), ids, count * sizeof *ids);
    }
    return array;
}

PyObject *array_of_listed_ids(bool ok, int64_t *ids, size_t count)
{
    PyObject *array = ok ? array_of_ids(ids, count) : NULL;
    rr_free(ids);
    return array;
}

/* Its last user may have changed its shape, dtype or flags, or kept its base or a weakref. */
INLINE bool is_as_new(PyObject *object, const Node *leaf, size_t rows)
{
    if (!object || Py_REFCNT(object) != 1) {
        return false;
    }
    PyArrayObject *array = (PyArrayObject *)object;
    PyObject *base = PyArray_BASE(array);
    return base && Py_IS_TYPE(base, &allocation_type) && Py_REFCNT(base) == 1 &&
           !((PyArrayObject_fields *)array)->weakreflist && PyArray_DESCR(array) == leaf->descr &&
           PyArray_CHKFLAGS(array, NPY_ARRAY_CARRAY) &&
           has_shape(array, leaf, &(LeadingAxes){1, {(npy_intp)rows}});
}

PyObject *array_recycled(const Node *leaf, size_t rows, Recent *recent)
{
    for (size_t i = 0; i < 2; i++) {
        if (is_as_new(recent->arrays[i], leaf, rows)) {
            return Py_NewRef(recent->arrays[i]);
        }
    }
    PyObject *array = array_of_rows(leaf, rows);
    if (array && rows * leaf->bytes <= MOST_RECYCLED_BYTES) {
        PyObject *oldest = recent->arrays[1];
        *recent = (Recent){{Py_NewRef(array), recent->arrays[0]}};
        Py_XDECREF(oldest);
    }
    return array;
}

void recent_clear(Recent *recent)
{
    Py_CLEAR(recent->arrays[0]);
    Py_CLEAR(recent->arrays[1]);
}

PyObject *array_within(const Node *leaf, size_t rows, Allocation *allocation, size_t offset)
{
    return wrap(leaf, &(LeadingAxes){1, {(npy_intp)rows}}, NULL, allocation->data + offset,
                NPY_ARRAY_CARRAY, Py_NewRef(allocation));
}

PyObject *array_view(const Node *leaf, const void *data, size_t rows, size_t stride,
                     PyObject *owner)
{
    npy_intp strides[RR_MAX_DIMS + 1] = {(npy_intp)stride};
    npy_intp bytes = (npy_intp)rr_dtype_size(leaf->dtype);
    for (int axis = leaf->ndim; axis > 0; axis--) {
        strides[axis] = bytes;
        bytes *= leaf->shape[axis - 1];
    }
    return wrap(leaf, &(LeadingAxes){1, {(npy_intp)rows}}, strides, (void *)data, 0,
                Py_NewRef(owner));
}

void array_truncate(const Node *leaf, PyObject **array, size_t rows)
{
    PyArrayObject *original = (PyArrayObject *)*array;
    /* A few rows must not keep a large allocation alive. */
    if (rows < (size_t)PyArray_DIM(original, 0) / 4) {
        PyObject *copy = array_of_rows(leaf, rows);
        if (copy) {
            memcpy(array_data(copy), PyArray_DATA(original), rows * leaf->bytes);
            Py_SETREF(*array, copy);
            return;
        }
        PyErr_Clear();
    }
    PyArray_DIMS(original)[0] = (npy_intp)rows;
    PyArray_UpdateFlags(original, NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_F_CONTIGUOUS);
}
