/* Copying a table while its writers run.
 *
 * A save takes no pin, so no writer ever waits for it, whatever the stall timeout, and it needs no
 * slot. It copies a run of bytes, fences, and reads the ring's bounds again, just as a reader does
 * whose pin was revoked (E5 in ring/epoch.h): the rows that are still live were whole. The others
 * may have gone to the segment torn, but the manifest's bounds leave them out, along with all that
 * is older. */
#ifndef RR_CHECKPOINT_CAPTURE_H
#define RR_CHECKPOINT_CAPTURE_H

#include "checkpoint/spool.h"
#include "table/table.h"

struct rri_capture {
    const rr_table *table;
    struct rri_job *job;
    struct rri_saved_ring *kept; /* of each ring: what the directory has already */
    struct rri_spool priorities; /* apart, since each save replaces them all */
    struct rri_spool rows;       /* and heaps */
    uint64_t wanted;             /* the rows that the table held when its heads were fixed */
};

/* Fixes the heads, and spools all that is not kept. The job's manifest gets the rings' bounds, the
 * counters and the cursors. */
int rri_capture(struct rri_capture *capture);

#endif
