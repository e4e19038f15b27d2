/* Making outputs out of cells. */
#ifndef RR_VIEW_CELLS_H
#define RR_VIEW_CELLS_H

#include "view/run.h"

/* Makes the outputs of the first `count` cells. They go to `out`, from its cell `at` on. */
void rri_write_cells(const struct rri_view *view, struct rri_cells *cells, size_t count,
                     const rr_buf *out, size_t at);

#endif
