/* The outputs that come from mutable fields.
 *
 * Other outputs are made one after another. These are made row by row, so that all that a cell has
 * of one row is of one moment, whatever the updater does. */
#ifndef RR_VIEW_BOXED_H
#define RR_VIEW_BOXED_H

#include "view/run.h"

/* Makes them for the cells in [from, end). The run's first cell is number `at` of the outputs. */
void rri_write_boxed(const struct rri_view *view, struct rri_cells *cells, size_t from, size_t end,
                     const rr_buf *out, size_t at);

#endif
