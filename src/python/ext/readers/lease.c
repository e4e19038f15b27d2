/* Shows leased rows as read-only arrays over the shared memory. */
#include "readers/readers.h"

typedef struct Lease {
    PyObject ob_base;
    rr_lease *lease;
} Lease;

static void lease_dealloc(Lease *self)
{
    rr_lease_release(self->lease);
    PyObject_Free(self);
}

/* It exports no buffer, so NumPy refuses to make its arrays writable. */
PyTypeObject lease_type = {
    TYPE_SLOTS("_core.Lease", Lease, 0),
    .tp_doc = "Keeps leased rows as they are, for as long as an array refers to it.",
    .tp_dealloc = (destructor)lease_dealloc,
};

PyObject *lease_arrays(rr_lease *lease, const FieldTree *tree, Buffers *buffers)
{
    Lease *owner = PyObject_New(Lease, &lease_type);
    if (!owner) {
        rr_lease_release(lease);
        return NULL;
    }
    owner->lease = lease;
    size_t rows = lease ? rr_lease_count(lease) : 0;
    PyObject *ids = array_of_rows(&builtin_leaves.ids, rows);
    for (size_t row = 0; ids && row < rows; row++) {
        ((int64_t *)array_data(ids))[row] = rr_lease_id(lease, row);
    }
    for (size_t i = 0; ids && i < tree->leaf_count; i++) {
        size_t stride = tree->leaves[i]->bytes;
        const void *data = lease ? rr_lease_data(lease, i, &stride) : owner;
        buffers->holds[i].owner =
            array_view(tree->leaves[i], data, rows, stride, (PyObject *)owner);
        if (!buffers->holds[i].owner) {
            Py_CLEAR(ids);
        }
    }
    Py_DECREF(owner);
    return ids;
}
