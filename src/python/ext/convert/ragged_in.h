/* Turns the values of a variable-length field, which come as lists, into an array of rr_bufs. */
#ifndef RR_PYTHON_RAGGED_IN_H
#define RR_PYTHON_RAGGED_IN_H

#include "convert/leaf.h"

/* take_value() for a variable-length leaf. The hold's owner is a list of everything that the
 * rr_bufs point into. */
bool take_ragged(const Node *leaf, PyObject *value, LeadingAxes *leading, rr_buf *buf, Hold *hold);

/* The same, with `count` empty values for the caller to replace. */
bool ragged_empty(size_t count, rr_buf *buf, Hold *hold);

#endif
