/* The methods of a table that ask about its steps and episodes. Ids come flat, and structs go back
 * as bytes, which _episodes.py makes into arrays. */
#ifndef RR_PYTHON_STEPS_H
#define RR_PYTHON_STEPS_H

#include "handle/handle.h"

PyObject *table_locate(Handle *self, PyObject *ids);
PyObject *table_shift(Handle *self, PyObject *args);
PyObject *table_priorities(Handle *self, PyObject *ids);
PyObject *table_episode(Handle *self, PyObject *id);
PyObject *table_list_episodes(Handle *self, PyObject *ignored);

#endif
