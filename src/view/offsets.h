/* Making an output that is a field, or a flag, at some offsets from a cell's row. */
#ifndef RR_VIEW_OFFSETS_H
#define RR_VIEW_OFFSETS_H

#include "view/run.h"

/* Writes one cell's values to `to`, which lies in `out`. */
void rri_write_offsets(const struct rri_view *view, const struct rri_output_plan *plan,
                       struct rri_cells *cells, size_t cell, const rr_buf *out, char *to);

/* Writes whether the step at each offset has this flag. RRI_NOT_PADDING gives the mask. */
void rri_write_offset_flags(const struct rri_output_plan *plan, const struct rri_cells *cells,
                            size_t cell, unsigned flag, char *to);

#endif
