/* Rows that were read from a follower, in buffers that grow to fit variable-length values. */
#ifndef COMMAND_BATCH_H
#define COMMAND_BATCH_H

#include "replayring.h"

struct batch {
    const rr_field *fields;
    size_t field_count;
    rr_buf *columns;
    int64_t *ids;
    size_t room;
    size_t count;
};

struct batch batch_for(const rr_follower *follower);
void batch_free(struct batch *batch);

/* Returns as rr_read() does. */
int batch_read(struct batch *batch, rr_follower *follower, int64_t timeout_ns);

#endif
