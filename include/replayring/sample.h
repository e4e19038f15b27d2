/* Sampling. Include <replayring.h>, which has the rules that all calls share. */
#ifndef REPLAYRING_SAMPLE_H
#define REPLAYRING_SAMPLE_H

#include "table.h"

RR_BEGIN

typedef struct rr_sampler rr_sampler;

/* What a stack or an offset gives outside its episode. Flags are false there, whichever it is. */
typedef enum rr_pad {
    RR_PAD_RESET, /* before the start, the first observation; for all else, zeros */
    RR_PAD_ZERO,
    RR_PAD_EDGE, /* the nearest real value */
} rr_pad;

#define RR_MAX_OFFSETS 65536 /* of one field */

/* Asks for a field at some steps, counted from the view's own. "obs" at 0 is what the action was
 * taken from, and at 1 is "next_obs". On plain rows they count the rows of one writer's tenure. */
typedef struct rr_offsets {
    /* As in `fields`. If two entries cover an output, the one with the longer name counts. */
    const char *field;
    const int32_t *steps; /* in any order; they become a new first axis */
    uint32_t count;
    bool no_axis;        /* for a single step */
    uint8_t reserved[3]; /* zero */
} rr_offsets;

/* How one field is padded. Its name is as in rr_offsets. */
typedef struct rr_padding {
    const char *field;
    rr_pad pad;
    uint8_t reserved[4]; /* zero */
} rr_padding;

#define RR_UNSET (-1.0)

typedef struct rr_sampler_opts {
    size_t size;
    uint64_t seed; /* used if `seeded`; otherwise the system gives one */
    /* The names of the outputs to return, or NULL for all. A name covers all that is nested under
     * it. The outputs keep the sampler's own order, whatever the order of this list. */
    const char *const *fields;
    size_t field_count;
    const uint32_t *writers; /* the seats to draw from, or NULL for all */
    size_t writer_count;
    /* For each field of the observation in turn, how many frames to stack on a new first axis, or 0
     * for no stack. If this is NULL, `stack` applies to all of them. */
    const uint32_t *stacks;
    size_t stack_count;
    uint32_t stack;
    rr_pad pad;
    uint32_t n_step; /* how many discounted rewards to sum; above 1 it needs `gamma` */
    uint32_t length; /* if not 0, views are sequences of this many transitions or rows */
    uint64_t period; /* sequences, and views with offsets, start at every `period`th step */
    double gamma;    /* if set, adds the outputs "discount" and "steps" */
    double alpha;    /* if set (0 to 6), draws in proportion to (priority + epsilon) ** alpha */
    double epsilon;
    bool seeded;
    /* Also draws the views that lack some of their later rows. Sequences are then padded with
     * zeros, and have the output "mask", which is true for the real entries. */
    bool partial;
    bool paced; /* if false, it never waits for pacing, and its samples do not count */
    /* Draws only from the seats on the NUMA node of the thread that opens the sampler. It does
     * nothing if the seats are on no particular nodes. */
    bool local;
    bool complete;       /* draws only from episodes that are over */
    bool from_start;     /* draws only episodes' first steps */
    uint8_t reserved[2]; /* zero */
    /* If not NULL, a view is these fields and nothing else. It then takes no `fields`, `stack`,
     * `length`, `n_step` or `gamma`. A step whose earlier rows were evicted is not drawn, and
     * unless `partial` is set, nor is one whose later rows are still to come. */
    const rr_offsets *offsets;
    size_t offset_count;
    const rr_padding *paddings; /* for those fields with offsets that are not to go by `pad` */
    size_t padding_count;
} rr_sampler_opts;

/* clang-format off */
#define RR_SAMPLER_OPTS_INIT \
    {sizeof(rr_sampler_opts), 0, NULL, 0, NULL, 0, NULL, 0, 0, RR_PAD_RESET, 1, 0, 1, RR_UNSET, \
     RR_UNSET, 1e-6, false, false, true, false, false, false, {0}, NULL, 0, NULL, 0}
/* clang-format on */
RR_API void rr_sampler_opts_init(rr_sampler_opts *opts, size_t size);

/* Opens a sampler. It gives RR_INVALID for a wrong option, which includes a view that needs more
 * rows than any ring holds. It gives RR_BUSY if no reader slot is free. */
RR_API int rr_sampler_open(rr_table *table, const rr_sampler_opts *opts, rr_sampler **sampler);
RR_API void rr_sampler_close(rr_sampler *sampler);

/* Lists the outputs that make up one view. The `out` of rr_sample() and rr_get() has one buffer of
 * [count, ...] for each, in this order.
 *
 * For plain rows they are the table's fields. For episodes those are followed by "next_obs",
 * "terminated" and "truncated". Last come those of "discount", "steps", "first" and "mask" that the
 * options ask for. */
RR_API const rr_field *rr_sampler_outputs(const rr_sampler *sampler, size_t *output_count);

/* For a sampler with offsets, describes each output's mask: a bool for each offset, which is false
 * where the output is padded. For any other sampler, it returns NULL and a count of 0. */
RR_API const rr_field *rr_sampler_masks(const rr_sampler *sampler, size_t *output_count);

typedef enum rr_normalize {
    RR_NORMALIZE_BATCH, /* divide the weights by the largest in the batch */
    RR_NORMALIZE_TABLE, /* by the largest of any view that can be drawn */
    RR_NORMALIZE_NONE,
} rr_normalize;

typedef struct rr_sample_opts {
    size_t size;
    int64_t timeout_ns;
    /* Each of these three, if not NULL, gets one entry for each view. The last two need a sampler
     * with `alpha`. */
    int64_t *ids;
    double *probabilities;
    float *weights; /* (available * probability) ** -beta, normalized */
    double beta;
    rr_normalize normalize;
    /* What RR_TOO_SMALL means. If this is false, nothing was drawn. If it is true, the batch was
     * drawn, and the three arrays above are filled: read it with rr_get() and more room. Drawing
     * again instead would favour short values, if a writer moves the rows meanwhile. */
    bool keep_draw;
    uint8_t reserved[3]; /* zero */
    /* If not 0, it draws among the views of each stream's newest steps or rows, this many. The
     * sampler must have no `alpha`. */
    uint64_t newest;
    /* If not NULL, one buffer of [count, ...] for each of rr_sampler_masks(). */
    const rr_buf *masks;
    /* These two replace those of a sampler with `gamma`, for this call. What can be drawn still
     * depends on the sampler's `n_step`, so this one may not be larger. */
    uint32_t n_step; /* 0 for the sampler's */
    bool has_gamma;
    uint8_t reserved2[3]; /* zero */
    double gamma;
} rr_sample_opts;

/* clang-format off */
#define RR_SAMPLE_OPTS_INIT \
    {sizeof(rr_sample_opts), RR_FOREVER, NULL, NULL, NULL, 0.4, RR_NORMALIZE_BATCH, false, {0}, \
     0, NULL, 0, false, {0}, 0}
/* clang-format on */
RR_API void rr_sample_opts_init(rr_sample_opts *opts, size_t size);

/* Draws `count` views, with replacement. The same seed and the same rows give the same views. After
 * any error, `out` holds nothing of use.
 *
 * It waits while there are too few rows, or for pacing, and gives RR_TIMEOUT if that takes too
 * long. Under pacing, a `count` above twice the `error_buffer` gives RR_INVALID.
 *
 * Caveat: if writers overwrite the drawn rows in most tries, trying again counts as waiting. If
 * they do so in every try for a second, it gives RR_BUSY, however long the timeout. Create the
 * table with a larger capacity, or with a stall timeout. */
RR_API int rr_sample(rr_sampler *sampler, size_t count, const rr_buf *out, size_t output_count,
                     const rr_sample_opts *opts);

/* Reads the views with these ids. It gives RR_EVICTED if one of them cannot be drawn. */
RR_API int rr_get(rr_sampler *sampler, const int64_t *ids, size_t count, const rr_buf *out,
                  size_t output_count);

typedef struct rr_get_opts {
    size_t size;
    /* If not NULL, this gets whether each view could be drawn. One that could not, or whose id is
     * -1, is all zeros. An id that this table could never give is still refused, as RR_INVALID. */
    bool *found;
    const rr_buf *masks; /* the rest are as for rr_sample() */
    uint32_t n_step;
    bool has_gamma;
    uint8_t reserved[3]; /* zero */
    double gamma;
} rr_get_opts;

/* clang-format off */
#define RR_GET_OPTS_INIT {sizeof(rr_get_opts), NULL, NULL, 0, false, {0}, 0}
/* clang-format on */
RR_API void rr_get_opts_init(rr_get_opts *opts, size_t size);

/* Does rr_get(), with options. */
RR_API int rr_get_with(rr_sampler *sampler, const int64_t *ids, size_t count, const rr_buf *out,
                       size_t output_count, const rr_get_opts *opts);

/* Lists the views that can be drawn now, in the order of rr_ids(). The caller frees the list. */
RR_API int rr_sampler_ids(rr_sampler *sampler, int64_t **ids, size_t *count);

/* Counts the views that can be drawn now. */
RR_API int rr_available(rr_sampler *sampler, uint64_t *count);

/* These read and restore all of a sampler's random state, so that a resumed run can draw the same
 * batches. */
RR_API uint64_t rr_sampler_state(const rr_sampler *sampler);
RR_API void rr_sampler_set_state(rr_sampler *sampler, uint64_t state);

/* Sets the priority of each id that the table still holds, and passes over the evicted ones. It
 * counts those that it set in `updated`, which may be NULL. If an id appears twice, its last
 * priority wins. Priorities are stored as float32.
 *
 * It gives RR_INVALID, and sets nothing, if a priority is negative, NaN or infinite, or if an id
 * never existed. It passes over the -1 that a write gives for a resetting tick. */
RR_API int rr_update_priorities(rr_table *table, const int64_t *ids, const double *priorities,
                                size_t count, size_t *updated);

/* Gives the priority of each id, and NaN for one that is evicted or is -1. It refuses the ids that
 * rr_update_priorities() does. */
RR_API int rr_priorities(const rr_table *table, const int64_t *ids, size_t count,
                         double *priorities);

RR_END

#endif
