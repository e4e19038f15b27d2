#include "view/returns.h"

#include "schema/numbers.h"

/* Where one of a cell's steps has a field. The loop for small steps gives a cell its rows and no
 * place in its ring, so its first step must need none. */
RRI_INLINE const char *value_of_step(const struct rri_view *view, struct rri_cells *cells,
                                     size_t cell, uint32_t step, const struct rri_column *column)
{
    const char *row = cells->rows[RRI_OWN_ROW][cell];
    if (RRI_LIKELY(column->storage == RRI_IN_ROW))
        return column->offset + (step ? rri_neighbour(cells->rings[cell], row, cells->seqs[cell],
                                                      step, &cells->damaged)
                                      : row);
    const struct rri_boxes *boxes = &view->table->boxes;
    uint64_t place =
        rri_place_of(boxes, cells->rings[cell], cells->seqs[cell] + step, &cells->damaged);
    return rri_box_named(boxes, place, rri_box_word(boxes, place), &cells->damaged) +
           column->offset;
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
RRI_INLINE double factor_of(const struct rri_view *view, struct rri_cells *cells, size_t cell,
                            uint32_t step)
{
    const struct rri_column *own = rri_schema_of(view->table)->discount;
    return own ? view->gamma * number_at(RR_FLOAT32, value_of_step(view, cells, cell, step, own))
               : view->gamma;
}

void rri_write_returns(const struct rri_view *view, const struct rri_output_plan *plan,
                       struct rri_cells *cells, size_t cell, size_t count, char *to)
{
    const struct rri_schema *schema = rri_schema_of(view->table);
    const struct rri_column reward = *plan->column;
    rr_dtype dtype = schema->fields[schema->reward].dtype;
    size_t size = rr_dtype_size(dtype);
    for (size_t end = cell + count; cell < end; cell++) {
        for (size_t at = 0; at < reward.stored; at += size) {
            double sum = 0;
            double scale = 1;
            for (uint32_t i = 0; i < cells->steps[cell]; i++) {
                sum += scale * number_at(dtype, value_of_step(view, cells, cell, i, &reward) + at);
                scale *= factor_of(view, cells, cell, i);
            }
            if (dtype == RR_FLOAT64)
                to = mempcpy(to, &sum, sizeof sum);
            else
                to = mempcpy(to, &(float){(float)sum}, sizeof(float));
        }
    }
}

void rri_write_discounts(const struct rri_view *view, struct rri_cells *cells, size_t cell,
                         size_t count, char *to)
{
    for (size_t end = cell + count; cell < end; cell++) {
        double discount = cells->steps[cell] && !(cells->flags[cell] & RRI_TERMINATED);
        for (uint32_t i = 0; i < cells->steps[cell]; i++)
            discount *= factor_of(view, cells, cell, i);
        to = mempcpy(to, &(float){(float)discount}, sizeof(float));
    }
}
