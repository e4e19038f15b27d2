/* Saves, loads and checks checkpoints. _checkpoints.py says what goes in and what comes out. */
#ifndef RR_PYTHON_CHECKPOINT_H
#define RR_PYTHON_CHECKPOINT_H

#include "handle/handle.h"

/* In each, `args` is a path, a dict of options, and a function for progress or None. The result is
 * a dict. A load may set `*table` even if it fails; the caller must then close it. */
PyObject *checkpoint_save(Handle *table, PyObject *args);
PyObject *checkpoint_load(PyObject *args, rr_table **table);
PyObject *checkpoint_check(PyObject *module, PyObject *args);

#endif
