/* Makes the arrays that calls return. */
#ifndef RR_PYTHON_ARRAYS_H
#define RR_PYTHON_ARRAYS_H

#include "value.h"

extern PyTypeObject block_type;

/* An uninitialized array with memory of its own: writable, in C order, aligned to 64 bytes. */
PyObject *array_new(const node *leaf, const lead *lead);

/* A read-only array of `rows`, `stride` bytes apart, that keeps `owner` alive. */
PyObject *array_view(const node *leaf, const void *data, size_t rows, size_t stride,
                     PyObject *owner);

/* Shortens the first axis of a new array that nobody else has seen. */
void array_truncate(PyObject *array, size_t rows);

INLINE void *array_data(PyObject *array)
{
    return array ? PyArray_DATA((PyArrayObject *)array) : NULL;
}

#endif
