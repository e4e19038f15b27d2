/* Making an output that is a field, or a flag, at some offsets from a cell's row. */
#ifndef RR_VIEW_OFFSETS_H
#define RR_VIEW_OFFSETS_H

#include "view/run.h"

/* Writes one cell's values to `to`, which lies in `out`. */
void rri_write_offsets(const struct rri_view *view, const struct rri_output_plan *plan,
                       struct rri_cells *cells, size_t cell, const rr_buf *out, char *to);

/* Writes whether the step at each offset has this flag. */
void rri_write_offset_flags(const struct rri_output_plan *plan, const struct rri_cells *cells,
                            size_t cell, unsigned flag, char *to);

/* Writes whether the value at each offset is real. */
void rri_write_mask(const struct rri_view *view, const struct rri_output_plan *plan,
                    const struct rri_cells *cells, size_t cell, char *to);

/* Asks for one cell's values, if they are small. In large rows, each is on a page of its own. */
void rri_prefetch_offsets(const struct rri_output_plan *plan, struct rri_cells *cells, size_t cell);

#endif
