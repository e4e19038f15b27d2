/* replayring.Writer and replayring.VectorWriter, which share one struct. */
#ifndef RR_PYTHON_WRITER_H
#define RR_PYTHON_WRITER_H

#include "handle/handle.h"

typedef struct Writer {
    Handle handle;
    uint32_t index;
    uint32_t streams;
    bool vector;
    bool remote;   /* its rows go on to seat `index` of another table, where its ids mean nothing */
    bool may_wait; /* for pacing, a consumer or a stalled reader */
    size_t slow_from_rows; /* a call with this many takes write_run_slow(); 0 with `memory` */

    Recent recent_ids;

    /* For the warning that `memory` is short. */
    uint64_t rows_written;
    uint64_t next_memory_check; /* at this many rows written */

    /* The rest is for a table of episodes; `obs` is NULL for any other. */
    const Node *obs, *action, *reward; /* `action` is NULL if the table has none */
    const Node *discount;              /* likewise */
    Node extras;                       /* the step's other fields, borrowed from the tree */
    Buffers other_obs;   /* a reset's observation, a transition's first, or final ones */
    Buffers final_entry; /* one stream's final observation */
    rr_autoreset autoreset;
    bool warned_of_flags; /* that `final_obs` has an entry where no episode ends */
} Writer;

extern PyTypeObject writer_type, vector_writer_type;

/* Methods of a table, which take a dict of options. */
PyObject *open_writer(Handle *table, PyObject *options);
PyObject *open_vector_writer(Handle *table, PyObject *options);

/* In rows.c. The last serves both types. */
PyObject *writer_add(Writer *self, FAST_PARAMETERS);
PyObject *vector_add(Writer *self, FAST_PARAMETERS);
PyObject *writer_extend(Writer *self, FAST_PARAMETERS);

/* In episodes.c. */
bool episodes_init(Writer *self);
PyObject *writer_reset(Writer *self, FAST_PARAMETERS);
PyObject *writer_step(Writer *self, FAST_PARAMETERS);
PyObject *writer_transition(Writer *self, FAST_PARAMETERS);
PyObject *writer_add_episode(Writer *self, FAST_PARAMETERS);
PyObject *vector_reset(Writer *self, FAST_PARAMETERS);
PyObject *vector_step(Writer *self, FAST_PARAMETERS);
PyObject *vector_transition(Writer *self, FAST_PARAMETERS);

#endif
