/* Checks that a held array still has the bytes that its buffer was given. */
#include "convert/settle.h"

uint64_t python_runs;

typedef struct Span {
    uintptr_t start, end;
} Span;

static Span span_of(PyArrayObject *array)
{
    uintptr_t data = (uintptr_t)PyArray_DATA(array);
    Span span = {data, data + (uintptr_t)PyArray_ITEMSIZE(array)};
    for (int i = 0; i < PyArray_NDIM(array); i++) {
        if (PyArray_DIM(array, i) == 0) {
            return (Span){data, data};
        }
        npy_intp reach = (PyArray_DIM(array, i) - 1) * PyArray_STRIDE(array, i);
        *(reach < 0 ? &span.start : &span.end) += (uintptr_t)reach;
    }
    return span;
}

/* A view is not told when the array that owns its memory is resized. */
static bool is_within_owner(PyArrayObject *array)
{
    PyArrayObject *owner = array;
    while (PyArray_BASE(owner) && PyArray_Check(PyArray_BASE(owner))) {
        owner = (PyArrayObject *)PyArray_BASE(owner);
    }
    if (owner == array || !PyArray_CHKFLAGS(owner, NPY_ARRAY_OWNDATA)) {
        return true;
    }
    Span owned = span_of(owner), used = span_of(array);
    return used.start == used.end || (owned.start <= used.start && used.end <= owned.end);
}

COLD static bool was_resized(const Node *leaf)
{
    return refuse("%U: its array was resized while the call's other values were converted",
                  leaf->label);
}

bool check_view(const Node *leaf, PyArrayObject *array)
{
    return is_within_owner(array) || was_resized(leaf);
}

static bool settle_array(const Node *leaf, rr_buf *buf, PyObject *owner)
{
    if (!owner || !PyArray_Check(owner)) {
        return true;
    }
    PyArrayObject *array = (PyArrayObject *)owner;
    buf->data = PyArray_DATA(array);
    return (PyArray_ISCARRAY_RO(array) && (size_t)PyArray_NBYTES(array) == buf->size &&
            PyArray_EquivTypes(PyArray_DESCR(array), leaf->descr) && is_within_owner(array)) ||
           was_resized(leaf);
}

bool settle(const Node *leaf, rr_buf *buf, const Hold *hold)
{
    if (!leaf->ragged || !hold->owner) {
        return settle_array(leaf, buf, hold->owner);
    }
    rr_buf *values = buf->data;
    const Hold *holds = ragged_holds(buf);
    bool ok = true;
    for (size_t i = 0; ok && i < buf->size / sizeof(rr_buf); i++) {
        ok = settle_array(leaf, &values[i], holds[i].owner);
    }
    return ok;
}
