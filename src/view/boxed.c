#include "view/boxed.h"

#include "base/testing.h"
#include "view/cells.h"
#include "view/returns.h"

/* The row of a cell's episode that is nearest to this distance from its own. */
RRI_INLINE int64_t nearest(const struct rri_view *view, const struct rri_cells *cells, size_t cell,
                           int64_t distance)
{
    if (RRI_LIKELY(distance == 0))
        return 0;
    int64_t first = view->episodes - (int64_t)cells->numbers[cell];
    int64_t last = (int64_t)cells->ahead[cell] - 1;
    return distance < first ? first : distance > last ? last : distance;
}

/* `box` is that of the row at `distance`, or NULL in a cell that is padding. */
RRI_INLINE void write_value(const struct rri_view *view, struct rri_cells *cells, size_t cell,
                            const struct rri_box_read *read, const char *box, int64_t distance,
                            const rr_buf *out, size_t at)
{
    const struct rri_output_plan *plan = &view->plans[read->output];
    char *to = (char *)out[read->output].data + (at + cell) * plan->cell_bytes;
    if (plan->kind == RRI_OUTPUT_RETURN) {
        rri_write_returns(view, plan, cells, cell, 1, to);
    } else if (plan->kind == RRI_OUTPUT_DISCOUNT) {
        rri_write_discounts(view, cells, cell, 1, to);
    } else {
        const struct rri_column *column = plan->column;
        bool repeats = read->distance < distance ? plan->repeats_first : plan->repeats_last;
        to += read->which * column->frame;
        if (box && (read->distance == distance || repeats))
            rri_gather_values(plan, cells, to, &box, column->frame, 1);
        else
            memset(to, 0, column->frame);
    }
}

/* The sum of the words of the steps after a cell's own that its return takes in. */
RRI_INLINE uint64_t later_words(const struct rri_boxes *boxes, struct rri_cells *cells, size_t cell)
{
    uint64_t sum = 0;
    for (uint32_t i = 1; i < cells->steps[cell]; i++)
        sum += rri_box_word(
            boxes, rri_place_of(boxes, cells->rings[cell], cells->seqs[cell] + i, &cells->damaged));
    return sum;
}

/* Makes the values from `first` on that come from the same row, and returns the next read. */
static const struct rri_box_read *write_row(const struct rri_view *view, struct rri_cells *cells,
                                            size_t cell, const struct rri_box_read *first,
                                            const rr_buf *out, size_t at)
{
    const struct rri_boxes *boxes = &view->table->boxes;
    const struct rri_box_read *end = view->box_reads + view->box_read_count;
    int64_t distance = nearest(view, cells, cell, first->distance);
    uint64_t place = rri_place_of(boxes, cells->rings[cell], cells->seqs[cell] + (uint64_t)distance,
                                  &cells->damaged);
    for (;;) {
        uint64_t later = later_words(boxes, cells, cell);
        uint64_t word = rri_box_word(boxes, place);
        const char *box = rri_box_named(boxes, place, word, &cells->damaged);
        const struct rri_box_read *read = first;
        for (; read < end && nearest(view, cells, cell, read->distance) == distance; read++) {
            write_value(view, cells, cell, read, box, distance, out, at);
            RRI_CRASH_POINT("box.read");
        }
        if (rri_box_word_after_reading(boxes, place) == word &&
            later_words(boxes, cells, cell) == later)
            return read;
    }
}

/* Asks for the cells' words, and then for their boxes, so that the misses of each kind overlap. */
static void prefetch_boxes(const struct rri_boxes *boxes, struct rri_cells *cells, size_t from,
                           size_t end)
{
    uint64_t places[RRI_CELLS];
    for (size_t cell = from; cell < end; cell++) {
        places[cell] = cells->steps[cell] ? rri_place_of(boxes, cells->rings[cell],
                                                         cells->seqs[cell], &cells->damaged)
                                          : 0;
        __builtin_prefetch(&boxes->words[places[cell]]);
    }
    for (size_t cell = from; cell < end; cell++) {
        uint64_t word = RRI_PEEK(&boxes->words[places[cell]]);
        rri_prefetch(rri_box_named(boxes, places[cell], word, &cells->damaged), 0,
                     rri_min(boxes->bytes, 4 * RRI_LINE));
    }
}

void rri_write_boxed(const struct rri_view *view, struct rri_cells *cells, size_t from, size_t end,
                     const rr_buf *out, size_t at)
{
    const struct rri_box_read *last = view->box_reads + view->box_read_count;
    prefetch_boxes(&view->table->boxes, cells, from, end);
    for (size_t cell = from; cell < end; cell++) {
        for (const struct rri_box_read *read = view->box_reads; read < last;) {
            if (cells->steps[cell])
                read = write_row(view, cells, cell, read, out, at);
            else
                write_value(view, cells, cell, read++, NULL, 0, out, at);
        }
    }
}
