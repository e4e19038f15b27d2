/* A view: what one sample consists of, and which rows it comes from.
 *
 * A view is `length` cells, each a row or a transition. Its own row, whose id it has, is the one
 * that its first step wrote. It reaches ahead of that row for later steps, and behind it for the
 * observation.
 *
 * A new kind of view needs up to three things, all in this folder: its options and its outputs
 * (view.c), the rows that it needs (rule.h), and how each new output is made (cells.c). */
#ifndef RR_VIEW_VIEW_H
#define RR_VIEW_VIEW_H

#include "codec/patch.h"
#include "copy/copy.h"
#include "table/table.h"

/* Views are read in groups, each under one pin. This is the most in a group. */
#define RRI_GROUP 256

/* The rows of one cell. */
enum rri_source {
    RRI_OWN_ROW,
    RRI_ROW_BEFORE, /* holds `obs` */
    RRI_LAST_ROW,   /* of its n steps; holds `next_obs` */
    RRI_SOURCES,
};

enum rri_output_kind {
    RRI_OUTPUT_COPY,
    RRI_OUTPUT_FRAMES, /* copied one at a time: a stack, or values in the heap */
    RRI_OUTPUT_RETURN, /* the discounted sum of n rewards */
    RRI_OUTPUT_FLAG,
    RRI_OUTPUT_DISCOUNT,
    RRI_OUTPUT_STEPS,
    RRI_OUTPUT_CONTINUITY, /* a follower's "first", which the follower writes itself */
};

/* What a cell's flags have beside those of row.h. */
#define RRI_NOT_PADDING 8

/* How one output is made. */
struct rri_output_plan {
    enum rri_output_kind kind;
    enum rri_source source;
    const struct rri_column *column; /* NULL for an output that is no field */
    struct rri_copier copier;
    size_t cell_bytes;
    size_t view_bytes;
    uint32_t frames;
    bool padded; /* a stack that stops at its episode's first frame */
    bool variable;
    uint8_t flag;
};

struct rri_view {
    const rr_table *table;
    rr_field *outputs;
    struct rri_output_plan *plans;
    size_t count;
    size_t gathered; /* the outputs that the gather makes: all but a follower's "first" */

    bool episodes;
    bool single;     /* one plain row, which can be drawn whenever it is live */
    bool small_step; /* one step of an episode, in small rows, with no stack and no heap */
    bool uses_heap;
    bool variable; /* some output is variable-length, so views are written in order */
    bool partial;
    bool zero_pad;
    uint32_t length;
    uint32_t n_step;
    uint32_t reach;        /* the steps or rows that a whole view takes, from its own on */
    uint32_t least_behind; /* the rows before its own that every view needs */
    uint32_t stack;        /* the deepest that is padded */
    uint64_t period;
    double gamma;

    size_t group; /* views under one pin */
    size_t tile;  /* cells that are copied field by field, before the next ones */
    size_t prefetch_offset;
    size_t prefetch_bytes;
    size_t prefetch_behind;
    const struct rri_patcher *patcher;
    const char *zeros; /* a row that stands in for padding */
};

/* Checks the options that shape a view. It is one allocation, for free(). A follower's view
 * `follows`, and may then ask for "first". */
int rri_view_new(const rr_table *table, const rr_sampler_opts *opts, bool follows,
                 struct rri_view **view);

/* Checks that `out` has a buffer of `count` views for each output. */
RRI_INLINE int rri_check_outputs(const struct rri_view *view, const rr_buf *out, size_t given,
                                 size_t count)
{
    bool right = out && given == view->count;
    for (size_t i = 0; right && i < given; i++) {
        size_t bytes;
        right = !__builtin_mul_overflow(view->plans[i].view_bytes, count, &bytes) &&
                (out[i].size == bytes || (view->plans[i].variable && out[i].size > bytes)) &&
                (out[i].data || !count);
    }
    return right ? RR_OK : rri_explain_buffers(view->outputs, view->count, out, given, count, true);
}

#endif
