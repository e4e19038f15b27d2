/* A view: what one sample consists of, and which rows it comes from.
 *
 * A view is `length` cells, each a row or a transition. It is named for the row that its first step
 * wrote, and reaches ahead of that for later steps and behind it for the observation. */
#ifndef RR_SAMPLE_VIEW_H
#define RR_SAMPLE_VIEW_H

#include "codec/patch.h"
#include "table/table.h"

/* The most views that are read under one pin. */
#define RRI_PIECE 256

/* The rows of one cell. */
enum rri_source {
    RRI_OWN_ROW,
    RRI_ROW_BEFORE, /* holds `obs` */
    RRI_LAST_ROW,   /* of its n steps; holds `next_obs` */
    RRI_SOURCES,
};

enum rri_part_kind {
    RRI_PART_COPY,
    RRI_PART_FRAMES, /* one at a time: a stack, or values in the heap */
    RRI_PART_RETURN,
    RRI_PART_FLAG,
    RRI_PART_DISCOUNT,
    RRI_PART_STEPS,
};

/* What a cell's flags have beside those of row.h. */
#define RRI_NOT_PADDING 8

/* How one output is made. */
struct rri_part {
    enum rri_part_kind kind;
    enum rri_source source;
    const struct rri_column *column;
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
    struct rri_part *parts;
    size_t count;

    bool episodes;
    bool single;     /* one plain row, which can be drawn whenever it is live */
    bool small_step; /* one step of an episode, in small rows, with no stack and no heap */
    bool uses_heap;
    bool variable; /* some output is variable-length, so views are written in order */
    bool partial;
    bool zero_pad;
    uint32_t length;
    uint32_t n_step;
    uint32_t reach; /* the steps or rows that a whole view takes, from its own on */
    uint32_t least_behind;
    uint32_t stack; /* the deepest that is padded */
    uint64_t period;
    double gamma;

    size_t piece; /* views under one pin */
    size_t block; /* cells copied field by field before going on */
    size_t prefetch_offset;
    size_t prefetch_bytes;
    size_t prefetch_behind;
    const struct rri_patcher *patcher;
    const char *zeros; /* a row that stands in for padding */
};

/* Checks the options that shape a view. It is one allocation, for free(). */
int rri_view_new(const rr_table *table, const rr_sampler_opts *opts, struct rri_view **view);

/* Checks that `out` has a buffer of `count` views for each output. */
RRI_INLINE int rri_check_outputs(const struct rri_view *view, const rr_buf *out, size_t given,
                                 size_t count)
{
    bool right = out && given == view->count;
    for (size_t i = 0; right && i < given; i++) {
        size_t bytes;
        right = !__builtin_mul_overflow(view->parts[i].view_bytes, count, &bytes) &&
                (out[i].size == bytes || (view->parts[i].variable && out[i].size > bytes)) &&
                (out[i].data || !count);
    }
    return right ? RR_OK : rri_explain_buffers(view->outputs, view->count, out, given, count, true);
}

/* The rings of some writers, in order; of all, if `writers` is NULL. */
struct rri_selection {
    uint32_t *rings; /* for free(), also after a failure */
    uint32_t count;
    uint64_t largest; /* capacity */
};

int rri_select_rings(const rr_table *table, const uint32_t *writers, size_t writer_count,
                     struct rri_selection *selection);

#endif
