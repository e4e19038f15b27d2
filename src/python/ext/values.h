/* One buffer for each field of a call, taken from nested dicts and tuples or put into them. */
#ifndef RR_PYTHON_VALUES_H
#define RR_PYTHON_VALUES_H

#include "value.h"

typedef struct values {
    size_t count;
    rr_buf *bufs;
    hold *holds;
} values;

/* `values` starts as zeros. Free it after a failure too. */
bool values_init(values *values, size_t count);
void values_free(values *values);

/* Ends a call, whether or not it failed. */
INLINE void values_release(values *values)
{
    for (size_t i = 0; i < values->count; i++) {
        Py_CLEAR(values->holds[i].owner);
    }
}

bool values_take_branch(values *values, const node *at, PyObject *value, lead *lead);

/* take_value() for each leaf at or under `at`. */
INLINE bool values_take(values *values, const node *at, PyObject *value, lead *lead)
{
    if (at->kind != NODE_LEAF) {
        return values_take_branch(values, at, value, lead);
    }
    return take_value(at, value, lead, &values->bufs[at->index], &values->holds[at->index]);
}

/* take_output() for each leaf under `at`. */
bool values_take_outputs(values *values, const node *at, PyObject *value, lead *lead);

/* Makes a new array of `rows` for each field. */
bool values_allocate(values *values, const layout *layout, size_t rows);

/* The arrays that `values` holds, nested as under `at`. */
PyObject *values_assemble(const values *values, const node *at);

#endif
