#include "view/cells.h"

#include "schema/numbers.h"
#include "view/fetch.h"

/* A larger frame would be out of the cache again before its turn. */
#define LARGEST_RELAY 65536

/* An output this large would not stay in the cache for its reader. The unpin that follows a gather
 * is the full fence that such stores need. */
#define UNCACHED_OUTPUT (8U << 20)

/* The row with the frame that is `age` before a cell's newest, or NULL if that is zeros. */
RRI_INLINE const char *frame_row(const struct rri_view *view, const struct rri_output_plan *plan,
                                 struct rri_cells *cells, size_t cell, int64_t age)
{
    if (cells->steps[cell] == 0)
        return NULL;
    if (plan->frames == 1)
        return cells->rows[plan->source][cell];
    /* From the cell's own row to the newest frame, and from that back to the reset's. */
    int64_t newest = plan->source == RRI_ROW_BEFORE ? -1 : (int64_t)cells->steps[cell] - 1;
    int64_t episode = plan->padded ? cells->numbers[cell] + newest : INT64_MAX;
    if (age > episode && view->zero_pad)
        return NULL;
    return rri_neighbour(cells->rings[cell], cells->rows[RRI_OWN_ROW][cell], cells->seqs[cell],
                         newest - (age < episode ? age : episode), &cells->damaged);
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

/* `obs` and `next_obs` share most frames, as do the cells of a sequence. Copying one that is
 * decoded already is quicker than decoding it again. */
static void fetch_frame(const struct rri_view *view, const struct rri_output_plan *plan,
                        struct rri_cells *cells, size_t cell, int64_t age, const rr_buf *out,
                        char *to)
{
    const struct rri_column *column = plan->column;
    const char *row = frame_row(view, plan, cells, cell, age);
    const char *span = row && column->storage == RRI_COMPRESSED ? row + column->offset : NULL;
    const char *decoded = span ? find_decoded(cells, span) : NULL;
    if (decoded) {
        memcpy(to, decoded, column->frame);
        return;
    }
    const char *next = cell + 1 < cells->count ? frame_row(view, plan, cells, cell + 1, age) : NULL;
    if (next)
        rri_prefetch_value(view, column, cells->rings[cell + 1], next);
    enum rri_outcome outcome =
        rri_fetch(view, plan, row ? cells->rings[cell] : NULL, row, out, cells->views, to);
    cells->decoded = cells->decoded == RRI_SUCCEEDED ? outcome : cells->decoded;
    if (span)
        cells->remembered[cells->decodings++ % RRI_REMEMBERED] = (struct rri_decoding){span, to};
}

static void write_frames(const struct rri_view *view, const struct rri_output_plan *plan,
                         struct rri_cells *cells, size_t cell, const rr_buf *out, char *to)
{
    const struct rri_column *column = plan->column;
    bool past_cache = cells->views * plan->view_bytes >= UNCACHED_OUTPUT;
    for (int64_t age = plan->frames - 1; age >= 0; age--, to += column->frame) {
        if (column->storage != RRI_IN_ROW) {
            fetch_frame(view, plan, cells, cell, age, out, to);
            continue;
        }
        const char *row = frame_row(view, plan, cells, cell, age);
        if (row && column->frame >= RRI_RELAY_BYTES && column->frame <= LARGEST_RELAY) {
            const char *next =
                cell + 1 < cells->count ? frame_row(view, plan, cells, cell + 1, age) : NULL;
            plan->copier.relay(to, row + column->offset, column->frame,
                               (next ? next : row) + column->offset, past_cache);
        } else if (row) {
            rri_copy(to, row + column->offset, column->frame);
        } else {
            memset(to, 0, column->frame);
        }
    }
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
            const char *row = rri_neighbour(cells->rings[cell], cells->rows[RRI_OWN_ROW][cell],
                                            cells->seqs[cell], i, &cells->damaged);
            sum += scale * rri_read_number(dtype, row + plan->column->offset + at);
            scale *= view->gamma;
        }
        float narrow = (float)sum;
        to = dtype == RR_FLOAT64 ? mempcpy(to, &sum, sizeof sum)
                                 : mempcpy(to, &narrow, sizeof narrow);
    }
}

static float discount_of(const struct rri_view *view, const struct rri_cells *cells, size_t cell)
{
    double discount = cells->steps[cell] && !(cells->flags[cell] & RRI_TERMINATED);
    for (uint32_t i = 0; i < cells->steps[cell]; i++)
        discount *= view->gamma;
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
    case RRI_OUTPUT_FRAMES:
        for (size_t i = from; i < end; i++, to += plan->cell_bytes)
            write_frames(view, plan, cells, i, out, to);
        break;
    case RRI_OUTPUT_RETURN:
        for (size_t i = from; i < end; i++, to += plan->cell_bytes)
            sum_return(view, plan, cells, i, to);
        break;
    case RRI_OUTPUT_FLAG:
        write_flags(to, cells->flags + from, end - from, plan->flag);
        break;
    case RRI_OUTPUT_DISCOUNT:
        for (size_t i = from; i < end; i++)
            to = mempcpy(to, &(float){discount_of(view, cells, i)}, sizeof(float));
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
    cells->count = count;
    cells->decodings = 0;
    for (size_t from = 0; from < count; from += tile) {
        size_t end = rri_min(from + tile, count);
        for (size_t i = 0; i < view->count; i++)
            write_output(view, &view->plans[i], cells, from, end, &out[i], at);
    }
}
