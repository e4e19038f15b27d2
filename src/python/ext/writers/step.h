/* A call that writes a step of an episode. */
#ifndef RR_PYTHON_STEP_H
#define RR_PYTHON_STEP_H

#include "writers/call.h"

typedef struct StepCall {
    WriteCall write;
    rr_buf terminated, truncated;
    Hold terminated_hold, truncated_hold;
    bool has_final_obs; /* in the writer's `other_obs` */
} StepCall;

/* NumPy takes any byte but 0 as true, but a bool of C must be 0 or 1. */
INLINE bool flag_at(const rr_buf *flags, size_t i)
{
    return ((const uint8_t *)flags->data)[i] != 0;
}

INLINE bool settle_flags(StepCall *call)
{
    return settle(&builtin_leaves.terminated, &call->terminated, &call->terminated_hold) &&
           settle(&builtin_leaves.truncated, &call->truncated, &call->truncated_hold);
}

/* Takes a vector step's `final_obs`, after its other values. In final_obs.c. */
bool take_final_obs(StepCall *call, PyObject *final_obs);

#endif
