/* A view: what one sample consists of, and which rows it comes from.
 *
 * A view is `length` cells, each a row or a step. Its own row, whose id it has, is the one that its
 * first step wrote. Each output of a cell is a field at some offsets from the cell's row. A stack
 * is the offsets from 1 - k to 0, and a transition has one offset for each field. A sequence is
 * several cells, since each of its steps may have a stack and a return of its own.
 *
 * A new kind of view needs up to three things, all in this folder: its options (options.c) and its
 * outputs (view.c), the rows that it needs (rule.h), and how each new output is made (cells.c). */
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
    RRI_OUTPUT_COPY,    /* the field of one row, which is always there */
    RRI_OUTPUT_OFFSETS, /* the field of any rows, or values in the heap */
    RRI_OUTPUT_RETURN,  /* the discounted sum of n rewards */
    RRI_OUTPUT_FLAG,
    RRI_OUTPUT_OFFSET_FLAGS,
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
    const int32_t *offsets; /* from the source's row; NULL for a run of them that ends at 0 */
    uint32_t offset_count;
    uint32_t frames;    /* the rows that make up one value: several for a field that is `stacked` */
    bool from_step_one; /* the row of a reset has no such value */
    bool repeats_first; /* before the episode's start, or else it gives zeros */
    bool repeats_last;  /* and after its end */
    bool variable;
    bool boxed; /* it comes from a mutable field, so boxed.c makes it */
    uint8_t flag;
};

/* One value of a cell that comes from a box. */
struct rri_box_read {
    int32_t distance; /* of its row from the cell's own */
    uint32_t output;
    uint32_t which; /* of the output's offsets */
};

/* What a view reads of one of the rows around its own. */
struct rri_need {
    size_t from; /* bytes of the row */
    size_t to;
    bool header;
    bool heap;
    bool box;
};

struct rri_view {
    const rr_table *table;
    rr_field *outputs;
    rr_field *masks; /* one for each output, if the caller gave offsets; else NULL */
    struct rri_output_plan *plans;
    size_t count;
    size_t gathered; /* the outputs that the gather makes: all but a follower's "first" */
    struct rri_box_read *box_reads; /* by rising distance */
    size_t box_read_count;

    bool episodes;
    bool single;     /* one plain row, which can be drawn whenever it is live */
    bool small_step; /* one step of an episode, in small rows, with no stack, heap or box */
    bool uses_heap;
    bool variable; /* some output is variable-length, so views are written in order */
    bool partial;
    bool complete;
    uint32_t length;
    uint32_t n_step;       /* of the call in hand, as is `gamma` */
    uint32_t reach;        /* the steps or rows that a whole view takes, from its own on */
    uint32_t least_behind; /* the rows before its own that every view needs */
    uint32_t stack;        /* the rows before its own that it needs, unless its episode has fewer */
    uint32_t stack_history; /* and those before them, for a field that is `stacked` */
    uint64_t period;
    double gamma;

    size_t group; /* views under one pin */
    size_t tile;  /* cells that are copied field by field, before the next ones */
    size_t prefetch_offset;
    size_t prefetch_bytes;
    size_t prefetch_behind;
    struct rri_need *needs; /* on a disk, from the oldest row that it may need; else NULL */
    const struct rri_patcher *patcher;
    const char *zeros; /* a row that stands in for padding; NULL until some call needs it */
};

/* The rows before its own that a view needs. */
RRI_INLINE uint32_t rri_behind(const struct rri_view *view, uint32_t step)
{
    return (uint32_t)rri_max(view->least_behind, rri_min(view->stack, step) + view->stack_history);
}

/* Whether each output of a view of one plain row lies in that row. */
RRI_INLINE bool rri_is_bare_row(const struct rri_view *view)
{
    return view->single && !view->uses_heap && !view->box_read_count;
}

/* A step's number modulo this is 0 only for the first. */
#define RRI_ONLY_AT_START UINT64_MAX

/* Checks the options that shape a view. It is one allocation, for free(). */
int rri_view_new(const rr_table *table, const rr_sampler_opts *opts, struct rri_view **view);

/* The same for a follower, whose views are single cells, and may have "first". If it reads unrolls,
 * the outputs and their `view_bytes` are of a whole one. */
int rri_view_for_follower(const rr_table *table, const rr_follower_opts *opts,
                          struct rri_view **view);

/* Checks that `masks`, unless it is NULL, has a buffer of `count` masks for each output. */
int rri_check_masks(const struct rri_view *view, const rr_buf *masks, size_t count);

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
