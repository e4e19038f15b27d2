/* Finds the members of a nested value that is not simply a dict or a tuple. The rules for that are
 * in _nesting.py, since they are about Python's classes. `axes` counts the call's leading axes. */
#ifndef RR_PYTHON_NESTING_H
#define RR_PYTHON_NESTING_H

#include "convert/tree.h"

/* Gives each tuple of a writer's tree its reader. */
bool nesting_init(FieldTree *tree, PyObject *writer, uint64_t table_id);

/* The value of a NODE_DICT as a dict, whose keys are yet to be checked. */
PyObject *as_dict(const Node *node, PyObject *value, int axes);

/* The value of a NODE_TUPLE as a tuple, with one entry for each child. */
PyObject *as_tuple(const Node *node, PyObject *value, int axes);

/* Names a key that `dict` should not have, or else one that it lacks. Returns false. */
COLD bool wrong_keys(const Node *node, PyObject *dict);

#endif
