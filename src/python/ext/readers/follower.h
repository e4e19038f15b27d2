/* What the files of replayring.Follower share. */
#ifndef RR_PYTHON_FOLLOWER_H
#define RR_PYTHON_FOLLOWER_H

#include "handle/handle.h"

typedef struct Follower {
    Handle handle;
    unsigned long long lost; /* a copy, which can be read while another thread waits for rows */
    size_t state_bytes;      /* set when its state is first asked for */
    /* The reads that have got rows from the library, those that have handed them to their callers,
     * and those that had done so when ack() was last called. */
    uint64_t fetched, returned, returned_at_ack;
} Follower;

/* In seek.c. */
PyObject *follower_seek(Follower *self, FAST_PARAMETERS);
PyObject *follower_state(Follower *self, void *closure);
int follower_set_state(Follower *self, PyObject *value, void *closure);

#endif
