/* Waiting until a call's rows may be written. */
#ifndef RR_WRITE_ADMIT_H
#define RR_WRITE_ADMIT_H

#include "write/call.h"

/* Waits until pacing and consumers let each target take its `rows`, and until each that takes any
 * has a chunk open, and room for its `heap_bytes`. `inserts` is whether the rows count for pacing.
 * Sets `most`, if not NULL, to how many rows every target can then take at once. */
int rri_write_admit(struct rri_write *write, bool inserts, uint64_t *most);

/* Opens a stream's next chunk in the middle of a call, when it is too late to time out. */
int rri_write_continue(struct rri_write *write, struct rri_stream *stream);

#endif
