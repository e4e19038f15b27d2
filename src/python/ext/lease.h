/* Leased rows as arrays over the shared memory. */
#ifndef RR_PYTHON_LEASE_H
#define RR_PYTHON_LEASE_H

#include "values.h"

extern PyTypeObject lease_type;

/* Puts read-only arrays into `values`, and returns the rows' ids. The arrays take over `lease`,
 * which is released at once after a failure. A NULL lease has no rows. */
PyObject *lease_arrays(rr_lease *lease, const Layout *layout, Values *values);

#endif
