/* What the files of replayring.Sampler share. */
#ifndef RR_PYTHON_SAMPLER_H
#define RR_PYTHON_SAMPLER_H

#include "handle/handle.h"

typedef struct Sampler {
    Handle handle;
    bool prioritized;
    Recent ids, probabilities, weights;
    FieldTree mask_tree; /* it has no leaves unless the sampler has offsets */
    Buffers masks;
    /* The random state after the last batch that was returned. A call that is under way does not
     * show in it, so a signal handler or another thread can save it at any time. */
    uint64_t state;
    size_t least_room; /* see Output */
} Sampler;

/* In draw.c. */
PyObject *sampler_sample(Sampler *self, FAST_PARAMETERS);
PyObject *sampler_get(Sampler *self, FAST_PARAMETERS);

/* In listing.c. */
PyObject *sampler_ids(Handle *self, PyObject *ignored);
PyObject *sampler_shuffled_ids(Handle *self, PyObject *seed);

#endif
