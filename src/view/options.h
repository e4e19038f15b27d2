/* The options that shape a view: whether they go together, and what they say of each output. */
#ifndef RR_VIEW_OPTIONS_H
#define RR_VIEW_OPTIONS_H

#include "table/table.h"

#define RRI_MAX_REACH (1U << 30)

int rri_check_view_options(const rr_table *table, const rr_sampler_opts *opts);
int rri_check_gamma(double gamma);

/* The frames to stack of one of the observation's fields, or 0. */
RRI_INLINE uint32_t rri_stack_of(const rr_sampler_opts *opts, size_t field)
{
    return opts->stacks ? opts->stacks[field] : opts->stack;
}

/* The entry that covers this output, or NULL. */
const rr_offsets *rri_offsets_of(const rr_sampler_opts *opts, const char *output);

rr_pad rri_pad_of(const rr_sampler_opts *opts, const char *output);

#endif
