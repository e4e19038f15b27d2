/* Saves, loads and checks checkpoints. _checkpoints.py says what goes in and what comes out. */
#ifndef RR_PYTHON_CHECKPOINT_H
#define RR_PYTHON_CHECKPOINT_H

#include "handle.h"

/* Each takes a path, a dict of options, and a function for progress or None. */
PyObject *checkpoint_save(Handle *table, PyObject *args);
PyObject *checkpoint_load(PyObject *module, PyObject *args);
PyObject *checkpoint_check(PyObject *module, PyObject *args);

#endif
