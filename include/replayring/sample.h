/* Sampling. Include <replayring.h>, which has the rules that all calls share. */
#ifndef REPLAYRING_SAMPLE_H
#define REPLAYRING_SAMPLE_H

#include "table.h"

RR_BEGIN

typedef struct rr_sampler rr_sampler;

typedef enum rr_pad {
    RR_PAD_RESET, /* a stack at an episode's start repeats its first frame */
    RR_PAD_ZERO,
} rr_pad;

#define RR_UNSET (-1.0)

typedef struct rr_sampler_opts {
    size_t size;
    uint64_t seed; /* used if `seeded`; otherwise the system gives one */
    /* The outputs to return, in the sampler's own order; a name covers all that is nested under
     * it. NULL: all. */
    const char *const *fields;
    size_t field_count;
    const uint32_t *writers; /* the seats to draw from. NULL: all */
    size_t writer_count;
    /* Frames to stack on a new first axis, for each observation field in turn; 0 for no stack.
     * NULL: `stack` for all of them. */
    const uint32_t *stacks;
    size_t stack_count;
    uint32_t stack;
    rr_pad pad;
    uint32_t n_step; /* above 1 it needs `gamma` */
    uint32_t length; /* if not 0, views are sequences of this many transitions or rows */
    uint64_t period; /* sequences start at every `period`th step */
    double gamma;    /* if set, adds the outputs "discount" and "steps" */
    double alpha;    /* if set (0 to 6), a view weighs (priority + epsilon) ** alpha */
    double epsilon;
    bool seeded;
    bool partial;        /* also draw views that are cut short; sequences then have "mask" */
    bool paced;          /* false: never waits for writers, and its samples do not count */
    bool local;          /* only the writers on the opening thread's node, if they have nodes */
    uint8_t reserved[4]; /* zero */
} rr_sampler_opts;

/* clang-format off */
#define RR_SAMPLER_OPTS_INIT \
    {sizeof(rr_sampler_opts), 0, NULL, 0, NULL, 0, NULL, 0, 0, RR_PAD_RESET, 1, 0, 1, RR_UNSET, \
     RR_UNSET, 1e-6, false, false, true, false, {0}}
/* clang-format on */
RR_API void rr_sampler_opts_init(rr_sampler_opts *opts, size_t size);

/* RR_INVALID: among other things, a view that no ring could ever hold. RR_BUSY: no free slot. */
RR_API int rr_sampler_open(rr_table *table, const rr_sampler_opts *opts, rr_sampler **sampler);
RR_API void rr_sampler_close(rr_sampler *sampler);

/* What one view consists of; `out` takes one buffer of [count, ...] for each.
 * Rows: the table's fields. Transitions: the table's fields, then "next_obs", "terminated",
 * "truncated", and those of "discount", "steps", "first" and "mask" that apply. */
RR_API const rr_field *rr_sampler_outputs(const rr_sampler *sampler, size_t *output_count);

typedef enum rr_normalize {
    RR_NORMALIZE_BATCH, /* divide the weights by the largest in the batch */
    RR_NORMALIZE_TABLE, /* by the largest of any view that can be drawn */
    RR_NORMALIZE_NONE,
} rr_normalize;

typedef struct rr_sample_opts {
    size_t size;
    int64_t timeout_ns;
    /* Each, if not NULL, gets one entry per view. The last two need a sampler with `alpha`. */
    int64_t *ids;
    double *probabilities;
    float *weights; /* (available * probability) ** -beta, normalized */
    double beta;
    rr_normalize normalize;
    uint32_t reserved; /* zero */
} rr_sample_opts;

/* clang-format off */
#define RR_SAMPLE_OPTS_INIT \
    {sizeof(rr_sample_opts), RR_FOREVER, NULL, NULL, NULL, 0.4, RR_NORMALIZE_BATCH, 0}
/* clang-format on */
RR_API void rr_sample_opts_init(rr_sample_opts *opts, size_t size);

/* Draws `count` views, with replacement. The same seed and the same rows give the same views.
 * RR_TIMEOUT: too few rows, or pacing. RR_BUSY: writers overtook every try for a second, whatever
 * the timeout. RR_INVALID: under pacing, a `count` above twice the `error_buffer`.
 * After any error `out` holds nothing of use. */
RR_API int rr_sample(rr_sampler *sampler, size_t count, const rr_buf *out, size_t output_count,
                     const rr_sample_opts *opts);

/* Reads the views with these ids. RR_EVICTED if one of them cannot be drawn. */
RR_API int rr_get(rr_sampler *sampler, const int64_t *ids, size_t count, const rr_buf *out,
                  size_t output_count);

/* How many views can be drawn now. */
RR_API int rr_available(rr_sampler *sampler, uint64_t *count);

/* All of a sampler's random state, to resume a run with the same batches. */
RR_API uint64_t rr_sampler_state(const rr_sampler *sampler);
RR_API void rr_sampler_set_state(rr_sampler *sampler, uint64_t state);

/* Sets the priority of each id that the table still holds, and counts those in `updated`, which
 * may be NULL. The last duplicate wins. Priorities are stored as float32.
 * RR_INVALID: a negative, NaN or infinite priority, or an id that never existed,
 * such as the -1 of a resetting tick. */
RR_API int rr_update_priorities(rr_table *table, const int64_t *ids, const double *priorities,
                                size_t count, size_t *updated);

RR_END

#endif
