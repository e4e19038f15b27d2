/* One buffer for each field of a call, taken from nested dicts and tuples or put into them. */
#ifndef RR_PYTHON_VALUES_H
#define RR_PYTHON_VALUES_H

#include "arrays.h"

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
    return take_value(at, value, lead, &values->bufs[at->index], &values->holds[at->index]);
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
