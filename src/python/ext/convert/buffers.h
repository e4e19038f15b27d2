/* One buffer for each field of a call, taken from nested dicts and tuples or put into them. */
#ifndef RR_PYTHON_BUFFERS_H
#define RR_PYTHON_BUFFERS_H

#include "convert/arrays.h"
#include "convert/ragged_in.h"

typedef struct Values {
    size_t count;
    rr_buf *bufs;
    Hold *holds;
    Recent *recent; /* for each field, if values_allocate() recycles arrays; else NULL */
} Values;

/* `values` starts as zeros. Free it after a failure too. */
bool values_init(Values *values, size_t count);
void values_free(Values *values);

/* Makes values_allocate() recycle arrays, which must then never be truncated. */
bool values_recycle(Values *values);

/* Ends a call, whether or not it failed. */
INLINE void values_release(Values *values)
{
    for (size_t i = 0; i < values->count; i++) {
        Py_CLEAR(values->holds[i].owner);
    }
}

bool values_take_branch(Values *values, const Node *at, PyObject *value, Lead *lead);

/* take_value() for each leaf at or under `at`. */
INLINE bool values_take(Values *values, const Node *at, PyObject *value, Lead *lead)
{
    if (at->kind != NODE_LEAF) {
        return values_take_branch(values, at, value, lead);
    }
    rr_buf *buf = &values->bufs[at->index];
    Hold *hold = &values->holds[at->index];
    /* A variable-length leaf has ANY_EXTENT in its shape, which no array matches. So the quick
     * cases need not test for such a leaf. */
    return take_quickly(at, value, lead, buf, hold) ||
           (at->ragged ? take_ragged : convert_value)(at, value, lead, buf, hold);
}

/* take_output() for each leaf under `at`. */
bool values_take_outputs(Values *values, const Node *at, PyObject *value, Lead *lead);

/* Makes a new array of `rows` for each of the layout's first `count` fields, or an empty list if
 * the field is variable-length. */
bool values_allocate(Values *values, const Layout *layout, size_t rows);

/* Shortens the arrays of values_allocate(). */
void values_truncate(Values *values, const Layout *layout, size_t rows);

/* The arrays that `values` holds, nested as under `at`. */
PyObject *values_assemble(const Values *values, const Node *at);

#endif
