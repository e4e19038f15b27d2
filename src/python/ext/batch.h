/* replayring.Batch: what samplers and followers return. */
#ifndef RR_PYTHON_BATCH_H
#define RR_PYTHON_BATCH_H

#include "handle.h"

typedef struct batch {
    PyObject ob_base;
    PyObject *data;
    PyObject *ids;
    PyObject *probabilities; /* these two are NULL unless it was drawn by priority */
    PyObject *weights;

    /* Few callers ask for these, so they are worked out on demand, from the source's table.
     * A batch must not keep a table's memory alive: it is on its source's list, and is settled
     * when the source closes. */
    PyObject *writers;
    PyObject *streams;
    handle *source;
    struct batch *next;
    struct batch **link; /* what points to this one */
} batch;

extern PyTypeObject batch_type;

/* A batch of the arrays in `values`, with room for `rows` ids. */
batch *batch_new(const layout *layout, const values *values, size_t rows);

/* Says where the ids come from: an open handle. Forgets what was known of earlier ids. */
void batch_attach(batch *self, handle *source);

/* Works out `writers` and `streams` now, and leaves the source's list even if that fails. */
bool batch_settle(batch *self, const rr_table *table);

#endif
