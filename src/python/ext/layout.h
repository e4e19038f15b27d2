/* A list of fields as the tree of dicts, tuples and arrays that Python sees. */
#ifndef RR_PYTHON_LAYOUT_H
#define RR_PYTHON_LAYOUT_H

#include "binding.h"

typedef enum node_kind {
    NODE_LEAF,
    NODE_DICT,
    NODE_TUPLE,
} node_kind;

typedef struct node {
    PyObject *key; /* in its parent: an interned str, or an int */
    node_kind kind;

    /* A leaf is one field. */
    rr_dtype dtype;
    PyArray_Descr *descr;
    PyTypeObject *scalar_type; /* the NumPy scalar that holds one whole value, or NULL */
    size_t index;              /* among the fields */
    size_t bytes;
    int ndim;
    npy_intp shape[RR_MAX_DIMS];

    size_t child_count;
    struct node *children;
    PyObject *blank; /* a dict with the children's keys, which is quicker to copy than to build */

    PyObject *label; /* for messages: `field "obs/pixels"` */
} node;

typedef struct layout {
    node root;
    size_t leaf_count;
    const node **leaves; /* in the order of the fields */
    size_t bytes;        /* of all the leaves */
} layout;

/* `layout` starts as zeros. Clear it after a failure too. */
bool layout_init(layout *layout, const rr_field *fields, size_t field_count);
void layout_clear(layout *layout);

/* A leaf of scalars outside any layout, to convert an argument as if it were a field. */
bool leaf_init(node *leaf, const char *label, rr_dtype dtype);

/* The child with this key, or NULL. Never fails. */
const node *node_child(const node *parent, const char *key);

/* NumPy's dtype; a borrowed reference. */
PyArray_Descr *dtype_descr(rr_dtype dtype);

#endif
