/* Discounted sums of rewards. */
#ifndef RR_VIEW_RETURNS_H
#define RR_VIEW_RETURNS_H

#include "view/run.h"

/* Each writes that output of `count` cells, from `cell` on. If the reward or the discount is
 * mutable, the caller checks afterwards that the boxes of each cell's steps are as they were. */
void rri_write_returns(const struct rri_view *view, const struct rri_output_plan *plan,
                       struct rri_cells *cells, size_t cell, size_t count, char *to);
void rri_write_discounts(const struct rri_view *view, struct rri_cells *cells, size_t cell,
                         size_t count, char *to);

#endif
