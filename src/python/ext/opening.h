/* Opens a writer, sampler or follower on a table. */
#ifndef RR_PYTHON_OPENING_H
#define RR_PYTHON_OPENING_H

#include "handle.h"
#include "options.h"

typedef struct Opener {
    PyTypeObject *type;
    const HandleKind *kind;
    const Option *options;
    /* Calls the library. It runs without the GIL. */
    int (*open)(rr_table *table, const void *opts, void **object);
} Opener;

/* Reads the dict `options` into `opts`, opens the handle and lays it out.
 * `timeout_ns` points into `opts`, or is NULL for a call that never waits. */
Handle *open_handle(const Opener *opener, Handle *table, PyObject *options, void *opts,
                    const int64_t *timeout_ns);

/* Methods of a table, which take a dict of options. */
PyObject *open_writer(Handle *table, PyObject *options);
PyObject *open_vector_writer(Handle *table, PyObject *options);
PyObject *open_sampler(Handle *table, PyObject *options);
PyObject *open_follower(Handle *table, PyObject *options);

extern PyTypeObject writer_type, vector_writer_type, sampler_type, follower_type;

#endif
