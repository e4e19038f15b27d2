/* Reading values out of a heap, under a pin. Like the rest of a gather, it is safe on any bytes. */
#ifndef RR_VIEW_FETCH_H
#define RR_VIEW_FETCH_H

#include "view/view.h"

/* Asks for the bytes of a row's value. */
void rri_prefetch_value(const struct rri_view *view, const struct rri_column *column,
                        const struct rri_ring *ring, const char *row);

/* Writes a row's value to `to`, which lies in `out`, a buffer of `views` views. A NULL row gives
 * zeros or an empty value. Variable-length values are written in order, each after the one before.
 */
enum rri_outcome rri_fetch(const struct rri_view *view, const struct rri_output_plan *plan,
                           const struct rri_ring *ring, const char *row, const rr_buf *out,
                           size_t views, char *to);

#endif
