/* Copying a table while its writers run.
 *
 * A save takes no pin, so no writer ever waits for it, whatever the stall timeout, and it needs no
 * slot. It copies a run of bytes, and then asks which rows were whole (ring/read.h). The others may
 * have gone to the segment torn, but the manifest's bounds leave them out, along with all that is
 * older. */
#ifndef RR_CHECKPOINT_CAPTURE_H
#define RR_CHECKPOINT_CAPTURE_H

#include "checkpoint/segment_writer.h"
#include "table/table.h"

struct rri_capture {
    const rr_table *table;
    struct rri_checkpoint_dir *dir;
    const struct rri_manifest *old;     /* the checkpoint that is there; zeroed if none is */
    struct rri_saved_ring *kept;        /* of each ring: what the directory has already */
    struct rri_segment_writer changing; /* priorities and boxes, which each save replaces */
    struct rri_segment_writer rows;     /* and heaps */
    char *box;                          /* room for one */
    uint64_t wanted;                    /* the rows that the table held when its heads were fixed */
};

/* Fixes the heads, and writes all that is not kept. The new manifest gets the rings' bounds, the
 * counters and the cursors. It starts again if writers leave too little: see replace.h. */
int rri_capture(struct rri_capture *capture);

#endif
