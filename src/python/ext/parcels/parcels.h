/* replayring.Packer and replayring.Unpacker, which carry rows to a table on another host. */
#ifndef RR_PYTHON_PARCELS_H
#define RR_PYTHON_PARCELS_H

#include "handle/handle.h"

extern PyTypeObject packer_type, unpacker_type;

/* Methods of a table. The first takes a dict of options, and the second a parcel and such a dict.
 */
PyObject *open_packer(Handle *table, PyObject *options);
PyObject *open_unpacker(Handle *table, PyObject *arguments);

#endif
