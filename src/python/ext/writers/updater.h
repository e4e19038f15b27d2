/* replayring.Updater. */
#ifndef RR_PYTHON_UPDATER_H
#define RR_PYTHON_UPDATER_H

#include "handle/handle.h"

extern PyTypeObject updater_type;

/* A method of a table, which takes a dict of options. */
PyObject *open_updater(Handle *table, PyObject *options);

#endif
