/* The errors for a value that does not fit its field. Each function returns false. */
#ifndef RR_PYTHON_MISMATCH_H
#define RR_PYTHON_MISMATCH_H

#include "convert/leaf.h"

/* Raises `<label>: expected <dtype and shape>, got <format...>`. */
COLD bool wrong_value(const Node *leaf, const LeadingAxes *leading, const char *format, ...);

/* The same, for a value that is shown by its dtype and shape. */
COLD bool wrong_shape(const Node *leaf, const LeadingAxes *leading, PyObject *value);

/* Makes a SchemaError of the exception that `value` raised when it was asked for its numbers. */
COLD bool unreadable(const Node *leaf, const LeadingAxes *leading, PyObject *value);

#endif
