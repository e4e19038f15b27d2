#include "view/offsets.h"

#include "view/cells.h"
#include "view/fetch.h"

/* A larger frame would be out of the cache again before its turn. */
#define LARGEST_RELAY 65536

/* Where a cell's episode has values for one output, in rows from the cell's own. */
struct range {
    int64_t source; /* that the offsets count from */
    int64_t first;
    int64_t last;
};

/* The cell is no padding. */
RRI_INLINE struct range range_of(const struct rri_output_plan *plan, const struct rri_cells *cells,
                                 size_t cell)
{
    int64_t last_summed = plan->source == RRI_LAST_ROW ? (int64_t)cells->steps[cell] - 1 : 0;
    return (struct range){plan->source == RRI_ROW_BEFORE ? -1 : last_summed,
                          plan->from_step_one - (int64_t)cells->numbers[cell],
                          (int64_t)cells->ahead[cell] - 1};
}

RRI_INLINE int64_t distance_of(const struct rri_output_plan *plan, struct range range,
                               uint32_t which)
{
    return range.source +
           (plan->offsets ? plan->offsets[which] : (int64_t)which + 1 - plan->offset_count);
}

/* The row of the frame that is `age` before the newest of an offset's value; NULL for zeros. */
RRI_INLINE const char *row_at(const struct rri_output_plan *plan, struct rri_cells *cells,
                              size_t cell, uint32_t which, int64_t age)
{
    if (cell >= cells->count || cells->steps[cell] == 0)
        return NULL;
    struct range range = range_of(plan, cells, cell);
    int64_t distance = distance_of(plan, range, which);
    if (RRI_UNLIKELY(distance < range.first)) {
        if (!plan->repeats_first)
            return NULL;
        distance = range.first;
    } else if (RRI_UNLIKELY(distance > range.last)) {
        if (!plan->repeats_last)
            return NULL;
        distance = range.last;
    }
    return rri_neighbour(cells->rings[cell], cells->rows[RRI_OWN_ROW][cell], cells->seqs[cell],
                         distance - age, &cells->damaged);
}

/* Where this batch already has the frame whose span is at `span`, or NULL. */
static const char *find_decoded(const struct rri_cells *cells, const char *span)
{
    for (size_t i = 0; i < rri_min(cells->decodings, RRI_REMEMBERED); i++) {
        if (cells->remembered[i].span == span)
            return cells->remembered[i].frame;
    }
    return NULL;
}

/* One frame of one cell, and the row of the same frame in the next cell. Either may be NULL. */
struct frame {
    size_t cell;
    const char *row;
    const char *next;
};

/* `obs` and `next_obs` share most frames, as do the cells of a sequence. Copying one that is
 * decoded already is quicker than decoding it again. */
static void fetch_frame(const struct rri_view *view, const struct rri_output_plan *plan,
                        struct rri_cells *cells, struct frame frame, const rr_buf *out, char *to)
{
    const struct rri_column *column = plan->column;
    const char *row = frame.row;
    const char *span = row && column->storage == RRI_COMPRESSED ? row + column->offset : NULL;
    const char *decoded = span ? find_decoded(cells, span) : NULL;
    if (decoded) {
        memcpy(to, decoded, column->frame);
        return;
    }
    if (frame.next)
        rri_prefetch_value(view, column, cells->rings[frame.cell + 1], frame.next);
    enum rri_outcome outcome =
        rri_fetch(view, plan, row ? cells->rings[frame.cell] : NULL, row, out, cells->views, to);
    cells->decoded = cells->decoded == RRI_SUCCEEDED ? outcome : cells->decoded;
    if (span)
        cells->remembered[cells->decodings++ % RRI_REMEMBERED] = (struct rri_decoding){span, to};
}

RRI_INLINE void copy_frame(const struct rri_output_plan *plan, const struct rri_cells *cells,
                           struct frame frame, char *to)
{
    const struct rri_column *column = plan->column;
    if (!frame.row)
        memset(to, 0, column->frame);
    else if (column->frame >= RRI_RELAY_BYTES && column->frame <= LARGEST_RELAY)
        plan->copier.relay(to, frame.row + column->offset, column->frame,
                           (frame.next ? frame.next : frame.row) + column->offset,
                           rri_goes_past_cache(plan, cells));
    else
        rri_copy(to, frame.row + column->offset, column->frame);
}

/* Nearly every view has no padding, and all its rows in one chunk. */
RRI_INLINE bool is_inner(const struct rri_view *view, const struct rri_output_plan *plan,
                         const struct rri_cells *cells, size_t cell)
{
    uint64_t seq = cells->seqs[cell];
    uint64_t behind = rri_max(view->stack, view->episodes);
    return plan->offsets && cells->steps[cell] && cells->ahead[cell] == view->reach &&
           cells->numbers[cell] >= behind + view->episodes &&
           !(((seq - behind) ^ (seq + view->reach)) >> cells->rings[cell]->chunk_shift);
}

RRI_INLINE const char *inner_row(const struct rri_output_plan *plan, const struct rri_cells *cells,
                                 size_t cell, uint32_t which)
{
    int64_t distance = (int64_t)plan->offsets[which] - (plan->source == RRI_ROW_BEFORE);
    return cells->rows[RRI_OWN_ROW][cell] + distance * (int64_t)cells->rings[cell]->row_bytes;
}

RRI_INLINE bool is_small(const struct rri_output_plan *plan)
{
    return plan->column->storage == RRI_IN_ROW && plan->column->frame < RRI_RELAY_BYTES;
}

void rri_prefetch_offsets(const struct rri_output_plan *plan, struct rri_cells *cells, size_t cell)
{
    for (uint32_t i = 0; is_small(plan) && i < rri_min(plan->offset_count, RRI_CELLS); i++) {
        const char *row = row_at(plan, cells, cell, i, 0);
        if (row)
            rri_prefetch(row, (ptrdiff_t)plan->column->offset, plan->column->frame);
    }
}

/* Finds the rows first, so that their cache misses overlap, and one loop can copy them all. */
static void gather_small(const struct rri_view *view, const struct rri_output_plan *plan,
                         struct rri_cells *cells, size_t cell, char *to)
{
    const struct rri_column *column = plan->column;
    bool inner = is_inner(view, plan, cells, cell);
    for (uint32_t done = 0; done < plan->offset_count;) {
        const char *rows[RRI_CELLS];
        size_t count = rri_min(plan->offset_count - done, RRI_CELLS);
        for (size_t i = 0; inner && i < count; i++)
            rows[i] = inner_row(plan, cells, cell, done++);
        for (size_t i = 0; !inner && i < count; i++) {
            const char *row = row_at(plan, cells, cell, done++, 0);
            rows[i] = row ? row : view->zeros;
        }
        plan->copier.gather(to, rows, column->offset, column->frame, count);
        to += count * column->frame;
    }
}

void rri_write_offsets(const struct rri_view *view, const struct rri_output_plan *plan,
                       struct rri_cells *cells, size_t cell, const rr_buf *out, char *to)
{
    const struct rri_column *column = plan->column;
    bool in_row = column->storage == RRI_IN_ROW;
    bool small = is_small(plan);
    if (small && plan->frames == 1 && view->zeros) {
        gather_small(view, plan, cells, cell, to);
        return;
    }
    for (uint32_t which = 0; which < plan->offset_count; which++) {
        for (int64_t age = plan->frames - 1; age >= 0; age--, to += column->frame) {
            struct frame frame = {cell, row_at(plan, cells, cell, which, age),
                                  small ? NULL : row_at(plan, cells, cell + 1, which, age)};
            if (in_row)
                copy_frame(plan, cells, frame, to);
            else
                fetch_frame(view, plan, cells, frame, out, to);
        }
    }
}

void rri_write_offset_flags(const struct rri_output_plan *plan, const struct rri_cells *cells,
                            size_t cell, unsigned flag, char *to)
{
    if (cells->steps[cell] == 0 ||
        (flag & (RRI_TERMINATED | RRI_TRUNCATED) && cells->endings[cell] != flag)) {
        memset(to, 0, plan->offset_count);
        return;
    }
    struct range range = range_of(plan, cells, cell);
    int64_t first = flag == RRI_NOT_PADDING || flag == RRI_FIRST ? range.first : range.last;
    int64_t last = flag == RRI_FIRST ? range.first : range.last;
    const int32_t *offsets = plan->offsets;
    for (uint32_t i = 0, count = plan->offset_count; i < count; i++)
        to[i] = (char)((range.source + offsets[i] >= first) & (range.source + offsets[i] <= last));
}

void rri_write_mask(const struct rri_view *view, const struct rri_output_plan *plan,
                    const struct rri_cells *cells, size_t cell, char *to)
{
    if (is_inner(view, plan, cells, cell))
        memset(to, true, plan->offset_count);
    else
        rri_write_offset_flags(plan, cells, cell, RRI_NOT_PADDING, to);
}
