/* Making outputs out of cells: the rows or transitions that views consist of. */
#ifndef RR_VIEW_CELLS_H
#define RR_VIEW_CELLS_H

#include "view/rule.h"

#define RRI_CELLS 64

/* A run of cells, whose outputs lie one after another. */
#define RRI_REMEMBERED 16

/* A compressed frame: where its row says where it is, and where it was decoded to. */
struct rri_decoding {
    const char *span;
    const char *frame;
};

struct rri_cells {
    size_t decodings;
    struct rri_decoding remembered[RRI_REMEMBERED]; /* the last of those */
    const char *rows[RRI_SOURCES][RRI_CELLS];
    const struct rri_ring *rings[RRI_CELLS];
    uint64_t seqs[RRI_CELLS];
    uint32_t numbers[RRI_CELLS]; /* of the step in its episode */
    uint32_t steps[RRI_CELLS];   /* summed; 0 in padding */
    uint8_t flags[RRI_CELLS];
    size_t count; /* set by rri_write_cells() */
    size_t views; /* that the outputs have room for */
    bool damaged;
    enum rri_outcome decoded; /* of the first value in a heap that failed */
};

/* Makes the outputs of the first `count` cells. They go to `out`, from its cell `at` on. */
void rri_write_cells(const struct rri_view *view, struct rri_cells *cells, size_t count,
                     const rr_buf *out, size_t at);

#endif
