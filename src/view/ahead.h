/* Asking a disk for all that some picks' views need, before the rule and the gather read it. */
#ifndef RR_VIEW_AHEAD_H
#define RR_VIEW_AHEAD_H

#include "view/picks.h"

/* Enough entries for the `needs` of a view that is still to be made. */
size_t rri_most_needs(const rr_table *table, const rr_sampler_opts *opts);

/* Works out the view's `needs`, which are zeroed. */
void rri_plan_needs(struct rri_view *view);

RRI_COLD void rri_ask_for_views(const struct rri_view *view, const struct rri_picks *picks,
                                size_t from, size_t to);

/* The picks need not be drawable, nor even live. */
RRI_INLINE void rri_read_ahead(const struct rri_view *view, const struct rri_picks *picks,
                               size_t from, size_t to)
{
    if (RRI_UNLIKELY(view->needs))
        rri_ask_for_views(view, picks, from, to);
}

#endif
