/* replayring.Batch: what samplers and followers return. */
#ifndef RR_PYTHON_BATCH_H
#define RR_PYTHON_BATCH_H

#include "support/binding.h"

typedef struct Batch {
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
    const rr_table *table; /* NULL unless it is on a list */
    struct Batch *next;
    struct Batch **link; /* what points to this one */
} Batch;

extern PyTypeObject batch_type;

/* A batch of the arrays in `values`. */
Batch *batch_new(PyObject *data, PyObject *ids);

/* Says where the ids come from: an open handle. Forgets what was known of earlier ids. */
void batch_attach(Batch *self, const rr_table *table, Batch **list);

/* Works out `writers` and `streams` now, and leaves the source's list even if that fails. */
bool batch_settle(Batch *self, const rr_table *table);

#endif
