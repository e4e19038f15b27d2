#include "view/cells.h"

#include "view/boxed.h"
#include "view/offsets.h"
#include "view/returns.h"

/* `flag` is one bit. */
static void write_flags(char *to, const uint8_t *flags, size_t count, unsigned flag)
{
    unsigned shift = rri_log2_down(flag);
    size_t done = 0;
    for (uint64_t eight; done + sizeof eight <= count; done += sizeof eight) {
        memcpy(&eight, flags + done, sizeof eight);
        eight = eight >> shift & UINT64_C(0x0101010101010101);
        memcpy(to + done, &eight, sizeof eight);
    }
    for (; done < count; done++)
        to[done] = (char)(flags[done] >> shift & 1);
}

/* Makes one output of the cells in [from, end). */
static void write_output(const struct rri_view *view, const struct rri_output_plan *plan,
                         struct rri_cells *cells, size_t from, size_t end, const rr_buf *out,
                         size_t at)
{
    char *to = (char *)out->data + (at + from) * plan->cell_bytes;
    switch (plan->kind) {
    case RRI_OUTPUT_COPY:
        rri_gather_values(plan, cells, to, cells->rows[plan->source] + from, plan->cell_bytes,
                          end - from);
        break;
    case RRI_OUTPUT_OFFSETS:
        for (size_t i = from; i < end; i++, to += plan->cell_bytes)
            rri_write_offsets(view, plan, cells, i, out, to);
        break;
    case RRI_OUTPUT_OFFSET_FLAGS:
        for (size_t i = from; i < end; i++, to += plan->cell_bytes)
            rri_write_offset_flags(plan, cells, i, plan->flag, to);
        break;
    case RRI_OUTPUT_RETURN:
        rri_write_returns(view, plan, cells, from, end - from, to);
        break;
    case RRI_OUTPUT_FLAG:
        write_flags(to, cells->flags + from, end - from, plan->flag);
        break;
    case RRI_OUTPUT_DISCOUNT:
        rri_write_discounts(view, cells, from, end - from, to);
        break;
    case RRI_OUTPUT_STEPS:
        memcpy(to, cells->steps + from, (end - from) * sizeof(int32_t));
        break;
    case RRI_OUTPUT_CONTINUITY:
        break;
    }
}

void rri_write_cells(const struct rri_view *view, struct rri_cells *cells, size_t count,
                     const rr_buf *out, size_t at)
{
    /* Large rows go few at a time, so that outputs which share them find them in the cache. */
    size_t tile = view->tile >= 8 ? RRI_CELLS : view->tile;
    bool far_apart = view->masks && tile == 1 && view->table->rings->row_bytes > RRI_SMALL_ROW;
    cells->count = count;
    cells->decodings = 0;
    for (size_t from = 0; from < count; from += tile) {
        size_t end = rri_min(from + tile, count);
        for (size_t i = 0; far_apart && i < view->count; i++) {
            if (view->plans[i].kind == RRI_OUTPUT_OFFSETS)
                rri_prefetch_offsets(&view->plans[i], cells, from);
        }
        for (size_t i = 0; i < view->count; i++) {
            if (RRI_LIKELY(!view->plans[i].boxed))
                write_output(view, &view->plans[i], cells, from, end, &out[i], at);
        }
        if (RRI_UNLIKELY(view->box_read_count))
            rri_write_boxed(view, cells, from, end, out, at);
    }
    for (size_t i = 0; cells->masks && i < view->count; i++) {
        const struct rri_output_plan *plan = &view->plans[i];
        for (size_t cell = 0; cell < count; cell++)
            rri_write_mask(view, plan, cells, cell,
                           (char *)cells->masks[i].data + (at + cell) * plan->offset_count);
    }
}
