#include "view/fetch.h"

#include "table/heap.h"

/* A patch is read from both ends, so it is asked for whole. The processor follows a longer value by
 * itself. */
#define MOST_PREFETCHED 4096

void rri_prefetch_value(const struct rri_view *view, const struct rri_column *column,
                        const struct rri_ring *ring, const char *row)
{
    struct rri_encoded value;
    if (rri_locate(rri_heap_of(view->table, ring), row, column, &value))
        rri_prefetch((const char *)value.bytes, 0, rri_min(value.length + 1, MOST_PREFETCHED));
}

/* The buffer starts with an rr_buf for each value, and their bytes follow, each on a cache line. */
static enum rri_outcome append_variable(const struct rri_output_plan *plan,
                                        const struct rri_encoded *value, const rr_buf *out,
                                        size_t views, char *to)
{
    char *start = out->data;
    size_t used = views * plan->view_bytes;
    if (to != start) {
        rr_buf last = rri_load_buf(to - sizeof last);
        used = (size_t)((char *)last.data - start) + last.size;
    }
    size_t aligned = used + (-(uintptr_t)(start + used) & (RRI_LINE - 1));
    bool fits = aligned + value->length <= out->size;
    rr_buf placed = {start + used, 0};
    if (value->length && fits)
        placed = (rr_buf){memcpy(start + aligned, value->bytes, value->length), value->length};
    memcpy(to, &placed, sizeof placed);
    return fits || !value->length ? RRI_SUCCEEDED : RRI_NO_ROOM;
}

enum rri_outcome rri_fetch(const struct rri_view *view, const struct rri_output_plan *plan,
                           const struct rri_ring *ring, const char *row, const rr_buf *out,
                           size_t views, char *to)
{
    const struct rri_column *column = plan->column;
    struct rri_encoded value = {0};
    bool sound = !row || rri_locate(rri_heap_of(view->table, ring), row, column, &value);
    if (column->storage == RRI_COMPRESSED)
        return sound && rri_decode(view->patcher, &value, (uint8_t *)to, column->frame)
                   ? RRI_SUCCEEDED
                   : RRI_BAD_VALUE;
    if (!sound || value.length % column->item != 0) {
        sound = false;
        value.length = 0;
    }
    enum rri_outcome outcome = append_variable(plan, &value, out, views, to);
    return sound ? outcome : RRI_BAD_VALUE;
}
