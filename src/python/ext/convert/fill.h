/* Converts any value for a leaf of fixed size: a number, an array, or nested sequences of those.
 *
 * The rule is that each element goes straight from the type that it came in to the field's. So it
 * is kept exactly, or rounded once, or refused. An element that is masked or null is refused.
 */
#ifndef RR_PYTHON_FILL_H
#define RR_PYTHON_FILL_H

#include "convert/leaf.h"

/* The value as a plain ndarray if it is any kind of array, and otherwise as a sequence or a single
 * object. `leaf` and `leading` are for the error message. */
PyObject *to_plain(const Node *leaf, PyObject *value, const LeadingAxes *leading);

/* Whether a result of to_plain() has an axis. Never fails. */
bool has_entries(PyObject *plain);

/* take_value() for what is not quick. With `indices` it has the rules of take_indices(). */
bool fill_value(const Node *leaf, PyObject *value, LeadingAxes *leading, bool indices, rr_buf *buf,
                Hold *hold);

#endif
