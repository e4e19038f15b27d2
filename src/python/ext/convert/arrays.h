/* Makes the arrays that calls return. */
#ifndef RR_PYTHON_ARRAYS_H
#define RR_PYTHON_ARRAYS_H

#include "convert/allocation.h"
#include "convert/leaf.h"

/* An uninitialized array with memory of its own: writable, in C order, aligned to 64 bytes. */
PyObject *array_new(const Node *leaf, const LeadingAxes *leading);

/* The same, as [rows, ...]. It is quicker, since the number of leading axes is a constant. */
PyObject *array_of_rows(const Node *leaf, size_t rows);

/* A writable array of `rows` inside an Allocation, which it keeps alive. */
PyObject *array_within(const Node *leaf, size_t rows, Allocation *allocation, size_t offset);

/* A read-only array of `rows`, `stride` bytes apart, that keeps `owner` alive. */
PyObject *array_view(const Node *leaf, const void *data, size_t rows, size_t stride,
                     PyObject *owner);

/* Shortens the first axis of a new array that nobody else has seen. Never fails. */
void array_truncate(const Node *leaf, PyObject **array, size_t rows);

INLINE void *array_data(PyObject *array)
{
    return array ? PyArray_DATA((PyArrayObject *)array) : NULL;
}

#endif
