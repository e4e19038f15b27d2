/* The base of replayring.Table, whose other methods are in _table.py. */
#ifndef RR_PYTHON_TABLE_H
#define RR_PYTHON_TABLE_H

#include "handle/handle.h"

extern PyTypeObject table_type;

/* Takes over `table`, also if it fails. */
PyObject *table_wrap(rr_table *table);

/* In catalog.c: the module's functions, which create, find and remove tables. */
extern PyMethodDef catalog_functions[];

#endif
