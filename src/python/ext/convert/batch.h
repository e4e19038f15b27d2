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
    PyObject *masks; /* each of these three is NULL unless what made it gives such a thing */
    PyObject *found;
    PyObject *sources;

    /* The origins of the rows. Few callers ask for them, so they are worked out on first use, which
     * needs the table. But a batch must not keep the table's memory alive. So it borrows the table
     * from a handle and joins that handle's list, and a handle that closes first works out the
     * origins of every batch on its list. */
    PyObject *writers;
    PyObject *streams;
    const rr_table *table; /* NULL unless it is on a list */
    struct Batch *next;
    struct Batch **link; /* what points to this one */
} Batch;

extern PyTypeObject batch_type;

/* Takes over the reference to the dict `data`, which may be NULL after a failure. */
Batch *batch_new(PyObject *data, PyObject *ids);

/* Puts the batch on an open handle's list. It forgets the origins of any ids that it had before. */
void batch_attach(Batch *self, const rr_table *table, Batch **list);

/* Works out `writers` and `streams` now. The batch leaves its list even if that fails. */
bool batch_find_origins(Batch *self, const rr_table *table);

#endif
