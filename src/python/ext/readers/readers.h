/* The ways to read a table: samplers, followers with their leases, and latest(). */
#ifndef RR_PYTHON_READERS_H
#define RR_PYTHON_READERS_H

#include "handle/handle.h"

extern PyTypeObject sampler_type, follower_type, lease_type;

/* Methods of a table. The first two take a dict of options. */
PyObject *open_sampler(Handle *table, PyObject *options);
PyObject *open_follower(Handle *table, PyObject *options);
PyObject *table_latest(Handle *self, FAST_PARAMETERS);

/* For a follower, in lease.c: puts read-only arrays into `buffers`, and returns the rows' ids. The
 * arrays take over `lease`, which is released at once after a failure. A NULL lease has no rows. */
PyObject *lease_arrays(rr_lease *lease, const FieldTree *tree, Buffers *buffers);

#endif
