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
    bool is_item;    /* of a variable-length leaf */
    bool all_ragged; /* whether every leaf at or under this node is variable-length */
    bool in_tuple;   /* whether its parent is a tuple; only a writer's nodes know */
    npy_intp shape[RR_MAX_DIMS];
    struct Ragged *ragged; /* NULL unless it is variable-length; `bytes` then counts rr_bufs */

    size_t child_count;
    struct Node *children;
    PyObject *blank_dict; /* has the children's keys; a copy is quicker than a new dict */
    /* Only a writer's tuples have these: a TupleReader of _nesting.py, and its `names`. */
    PyObject *reader, *names;

    PyObject *label; /* for messages: `field "obs/pixels"` */
} Node;

/* What only a variable-length leaf has. The code calls such a leaf "ragged". */
typedef struct Ragged {
    Node item;         /* the axes after the variable one; it borrows the leaf's label */
    bool is_text;      /* a value is a str */
    size_t value_room; /* the bytes to allow for each value in the next batch */
    struct Allocation *spare_room; /* one that no array refers to, or NULL */
} Ragged;

typedef struct FieldTree {
    Node root;
    size_t leaf_count;
    const Node **leaves; /* in the order of the fields */
    size_t bytes;        /* of all the leaves */
    bool ragged;         /* whether any leaf is variable-length */
} FieldTree;

/* `tree` starts as zeros. Clear it after a failure too. */
bool tree_init(FieldTree *tree, const rr_field *fields, size_t field_count);
void tree_clear(FieldTree *tree);

/* Leaves outside any tree, for the arguments and results that are converted as fields are. */
extern struct builtin_leaves {
    Node terminated, truncated, mask, priority, streams, ids, steps, probabilities, weights;
} builtin_leaves;

bool builtin_leaves_init(void);

/* The child with this key, or NULL. Never fails. */
const Node *node_child(const Node *parent, const char *key);

/* NumPy's dtype; a borrowed reference. */
PyArray_Descr *dtype_descr(rr_dtype dtype);

#endif
