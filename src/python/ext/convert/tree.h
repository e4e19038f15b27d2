/* A list of fields as the tree of dicts, tuples and arrays that Python sees. */
#ifndef RR_PYTHON_TREE_H
#define RR_PYTHON_TREE_H

#include "support/errors.h"

typedef enum NodeKind {
    NODE_LEAF,
    NODE_DICT,
    NODE_TUPLE,
} NodeKind;

typedef struct Node {
    PyObject *key; /* in its parent: an interned str, or an int */
    NodeKind kind;

    /* A leaf is one field. */
    rr_dtype dtype;
    PyArray_Descr *descr;
    PyTypeObject *scalar_type; /* the NumPy scalar that holds one whole value, or NULL */
    size_t index;              /* among the fields */
    size_t bytes;
    int ndim;
    npy_intp shape[RR_MAX_DIMS];
    struct Ragged *ragged; /* NULL unless it is variable-length; `bytes` then counts rr_bufs */

    size_t child_count;
    struct Node *children;
    PyObject *blank; /* a dict with the children's keys, which is quicker to copy than to build */

    PyObject *label; /* for messages: `field "obs/pixels"` */
} Node;

typedef struct Ragged {
    Node item;       /* the axes after the variable one; it borrows the leaf's label */
    size_t guess;    /* the room to allow for each value in the next batch */
    PyObject *spare; /* a room that nothing else refers to, or NULL */
} Ragged;

typedef struct Layout {
    Node root;
    size_t leaf_count;
    const Node **leaves; /* in the order of the fields */
    size_t bytes;        /* of all the leaves */
    bool ragged;         /* some leaf is */
} Layout;

/* `layout` starts as zeros. Clear it after a failure too. */
bool layout_init(Layout *layout, const rr_field *fields, size_t field_count);
void layout_clear(Layout *layout);

/* Arguments that are converted like fields. */
extern struct argument_leaves {
    Node terminated, truncated, mask, priority, streams, ids, probabilities, weights;
} argument_leaves;

bool argument_leaves_init(void);

/* The child with this key, or NULL. Never fails. */
const Node *node_child(const Node *parent, const char *key);

/* NumPy's dtype; a borrowed reference. */
PyArray_Descr *dtype_descr(rr_dtype dtype);

#endif
