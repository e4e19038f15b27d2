/* One buffer for each field of a call, taken from nested dicts and tuples or put into them. */
#ifndef RR_PYTHON_BUFFERS_H
#define RR_PYTHON_BUFFERS_H

#include "convert/arrays.h"
#include "convert/ragged_in.h"
#include "convert/settle.h"

typedef struct Buffers {
    size_t count;
    rr_buf *bufs;
    Hold *holds;
    Recent *recent; /* for each field, if buffers_allocate() recycles arrays; else NULL */
} Buffers;

/* `buffers` starts as zeros. Free it after a failure too. */
bool buffers_init(Buffers *buffers, size_t count);
void buffers_free(Buffers *buffers);

/* Makes buffers_allocate() recycle arrays, which must then never be truncated. */
bool buffers_recycle(Buffers *buffers);

/* Lets go of the call's objects. Every call ends with this, whether or not it failed. */
INLINE void buffers_release(Buffers *buffers)
{
    for (size_t i = 0; i < buffers->count; i++) {
        Py_CLEAR(buffers->holds[i].owner);
    }
}

bool buffers_take_branch(Buffers *buffers, const Node *node, PyObject *value, LeadingAxes *leading);

/* take_value() for each leaf at or under `node`. */
INLINE bool buffers_take(Buffers *buffers, const Node *node, PyObject *value, LeadingAxes *leading)
{
    if (node->kind != NODE_LEAF) {
        return buffers_take_branch(buffers, node, value, leading);
    }
    rr_buf *buf = &buffers->bufs[node->index];
    Hold *hold = &buffers->holds[node->index];
    /* A variable-length leaf has ANY_EXTENT in its shape, which no array matches. So the quick
     * cases need not test for such a leaf. */
    return take_quickly(node, value, leading, buf, hold) ||
           (node->ragged ? take_ragged : convert_value)(node, value, leading, buf, hold);
}

/* settle() for each of the tree's first `count` fields. */
bool buffers_settle(Buffers *buffers, const FieldTree *tree);

/* take_output() for each leaf under `node`, and then settle(). */
bool buffers_take_outputs(Buffers *buffers, const Node *node, PyObject *value,
                          LeadingAxes *leading);

/* Makes a new array of `rows` for each of the tree's first `count` fields, or an empty list if
 * the field is variable-length. */
bool buffers_allocate(Buffers *buffers, const FieldTree *tree, size_t rows);

/* Shortens the arrays of buffers_allocate(). */
void buffers_truncate(Buffers *buffers, const FieldTree *tree, size_t rows);

/* The arrays that `buffers` holds, nested as under `node`, which is no leaf. */
PyObject *buffers_assemble(const Buffers *buffers, const Node *node);

#endif
