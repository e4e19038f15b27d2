#include "view/cells.h"

#include "schema/numbers.h"
#include "view/offsets.h"

RRI_INLINE const char *row_of_step(struct rri_cells *cells, size_t cell, uint32_t step)
{
    return rri_neighbour(cells->rings[cell], cells->rows[RRI_OWN_ROW][cell], cells->seqs[cell],
                         step, &cells->damaged);
}

/* Nearly all rewards are float32, and need no call. */
RRI_INLINE double number_at(rr_dtype dtype, const char *element)
{
    float value;
    if (RRI_UNLIKELY(dtype != RR_FLOAT32))
        return rri_read_number(dtype, element);
    memcpy(&value, element, sizeof value);
    return value;
}

/* What a step multiplies the weight of all later rewards by. */
RRI_INLINE double factor_of(const struct rri_view *view, const char *row)
{
    const struct rri_column *own = rri_schema_of(view->table)->discount;
    return own ? view->gamma * number_at(RR_FLOAT32, row + own->offset) : view->gamma;
}

static void sum_return(const struct rri_view *view, const struct rri_output_plan *plan,
                       struct rri_cells *cells, size_t cell, char *to)
{
    const struct rri_schema *schema = rri_schema_of(view->table);
    rr_dtype dtype = schema->fields[schema->reward].dtype;
    size_t size = rr_dtype_size(dtype);
    for (size_t at = 0; at < plan->column->stored; at += size) {
        double sum = 0;
        double scale = 1;
        for (uint32_t i = 0; i < cells->steps[cell]; i++) {
            const char *row = row_of_step(cells, cell, i);
            sum += scale * number_at(dtype, row + plan->column->offset + at);
            scale *= factor_of(view, row);
        }
        float narrow = (float)sum;
        if (dtype == RR_FLOAT64)
            to = (char *)memcpy(to, &sum, sizeof sum) + sizeof sum;
        else
            to = (char *)memcpy(to, &narrow, sizeof narrow) + sizeof narrow;
    }
}

static float discount_of(const struct rri_view *view, struct rri_cells *cells, size_t cell)
{
    double discount = cells->steps[cell] && !(cells->flags[cell] & RRI_TERMINATED);
    bool has_own = rri_schema_of(view->table)->discount;
    /* The loop for small steps gives a cell its rows, and no place in its ring. */
    for (uint32_t i = 0; i < cells->steps[cell]; i++)
        discount *= factor_of(view, has_own && i ? row_of_step(cells, cell, i)
                                                 : cells->rows[RRI_OWN_ROW][cell]);
    return (float)discount;
}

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
        plan->copier.gather(to, cells->rows[plan->source] + from, plan->column->offset,
                            plan->cell_bytes, end - from);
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
        for (size_t i = from; i < end; i++, to += plan->cell_bytes)
            sum_return(view, plan, cells, i, to);
        break;
    case RRI_OUTPUT_FLAG:
        write_flags(to, cells->flags + from, end - from, plan->flag);
        break;
    case RRI_OUTPUT_DISCOUNT:
        for (size_t i = from; i < end; i++, to += sizeof(float))
            memcpy(to, &(float){discount_of(view, cells, i)}, sizeof(float));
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
        for (size_t i = 0; i < view->count; i++)
            write_output(view, &view->plans[i], cells, from, end, &out[i], at);
    }
    for (size_t i = 0; cells->masks && i < view->count; i++) {
        const struct rri_output_plan *plan = &view->plans[i];
        for (size_t cell = 0; cell < count; cell++)
            rri_write_mask(view, plan, cells, cell,
                           (char *)cells->masks[i].data + (at + cell) * plan->offset_count);
    }
}
