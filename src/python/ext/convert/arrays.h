/* Makes the arrays that calls return. */
#ifndef RR_PYTHON_ARRAYS_H
#define RR_PYTHON_ARRAYS_H

#include "convert/allocation.h"
#include "convert/leaf.h"

/* An uninitialized array with memory of its own: writable, in C order, aligned to 64 bytes. */
PyObject *array_new(const Node *leaf, const LeadingAxes *leading);

/* The same, as [rows, ...]. It is quicker, since the number of leading axes is a constant. */
PyObject *array_of_rows(const Node *leaf, size_t rows);

/* The last two small arrays that were made for one purpose; two, since a loop still holds its last
 * batch while it draws the next. It starts as zeros. */
typedef struct Recent {
    PyObject *arrays[2];
} Recent;

/* array_of_rows(), or a recent array that nobody refers to any more. Without this, a batch of 256
 * small rows takes about a tenth longer. */
PyObject *array_recycled(const Node *leaf, size_t rows, Recent *recent);
void recent_clear(Recent *recent);

/* A copy of these ids. */
PyObject *array_of_ids(const int64_t *ids, size_t count);

/* The same of a list that a call of the library has made, which it frees. NULL if not `ok`. */
PyObject *array_of_listed_ids(bool ok, int64_t *ids, size_t count);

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
