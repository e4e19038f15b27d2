/* Making outputs out of cells. */
#ifndef RR_VIEW_CELLS_H
#define RR_VIEW_CELLS_H

#include "view/run.h"

/* The unpin that follows a gather is the full fence that such stores need. */
RRI_INLINE bool rri_goes_past_cache(const struct rri_output_plan *plan,
                                    const struct rri_cells *cells)
{
    return cells->views * plan->view_bytes >= RRI_UNCACHED_BYTES;
}

/* Packs the plan's column of each of `rows`, which takes `bytes`. */
RRI_INLINE void rri_gather_values(const struct rri_output_plan *plan, const struct rri_cells *cells,
                                  char *to, const char *const *rows, size_t bytes, size_t count)
{
    size_t offset = plan->column->offset;
    if (RRI_LIKELY(bytes < RRI_RELAY_BYTES || !rri_goes_past_cache(plan, cells))) {
        plan->copier.gather(to, rows, offset, bytes, count);
        return;
    }
    for (size_t i = 0; i < count; i++, to += bytes)
        plan->copier.relay(to, rows[i] + offset, bytes, rows[i] + offset, true);
}

/* Makes the outputs of the first `count` cells. They go to `out`, from its cell `at` on. */
void rri_write_cells(const struct rri_view *view, struct rri_cells *cells, size_t count,
                     const rr_buf *out, size_t at);

#endif
