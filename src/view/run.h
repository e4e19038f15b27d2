/* A run of cells: the rows or steps that views consist of, as the gather has found them. */
#ifndef RR_VIEW_RUN_H
#define RR_VIEW_RUN_H

#include "view/rule.h"

#define RRI_CELLS 64

/* Offsets over rows of up to this size touch most cache lines between the first and the last. */
#define RRI_SMALL_ROW 256

#define RRI_REMEMBERED 16

/* A compressed frame: where its row says where it is, and where it was decoded to. */
struct rri_decoding {
    const char *span;
    const char *frame;
};

/* Their outputs lie one after another. */
struct rri_cells {
    const char *rows[RRI_SOURCES][RRI_CELLS];
    const struct rri_ring *rings[RRI_CELLS];
    uint64_t seqs[RRI_CELLS];
    uint32_t numbers[RRI_CELLS]; /* of the step in its episode */
    uint32_t steps[RRI_CELLS];   /* summed; 0 in padding */
    uint32_t ahead[RRI_CELLS];   /* as in struct rri_view_extent, as are the endings */
    uint8_t endings[RRI_CELLS];
    uint8_t flags[RRI_CELLS];
    const rr_buf *masks; /* or NULL */
    size_t count;        /* set by rri_write_cells() */
    size_t views;        /* that the outputs have room for */
    bool damaged;
    enum rri_outcome decoded; /* of the first value in a heap that failed */
    size_t decodings;
    struct rri_decoding remembered[RRI_REMEMBERED]; /* the last of those */
};

#endif
