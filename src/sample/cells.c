#include "sample/cells.h"

#include "sample/fetch.h"
#include "table/dtype.h"

/* A larger frame would be out of the cache again before its turn. */
#define LARGEST_RELAY 65536

/* An output this large would not stay in the cache for its reader. The unpin that follows a gather
 * is the full fence that such stores need. */
#define UNCACHED_OUTPUT (8U << 20)

/* The row with the frame that is `age` before a cell's newest, or NULL if that is zeros. */
RRI_INLINE const char *frame_row(const struct rri_view *view, const struct rri_part *part,
                                 struct rri_cells *cells, size_t cell, int64_t age)
{
    if (cells->steps[cell] == 0)
        return NULL;
    if (part->frames == 1)
        return cells->rows[part->source][cell];
    /* From the cell's own row to the newest frame, and from that back to the reset's. */
    int64_t newest = part->source == RRI_ROW_BEFORE ? -1 : (int64_t)cells->steps[cell] - 1;
    int64_t episode = part->padded ? cells->numbers[cell] + newest : INT64_MAX;
    if (age > episode && view->zero_pad)
        return NULL;
    return rri_neighbour(cells->rings[cell], cells->rows[RRI_OWN_ROW][cell], cells->seqs[cell],
                         newest - (age < episode ? age : episode), &cells->damaged);
}

static void write_frames(const struct rri_view *view, const struct rri_part *part,
                         struct rri_cells *cells, size_t cell, const rr_buf *out, char *to)
{
    const struct rri_column *column = part->column;
    bool past_cache = cells->views * part->view_bytes >= UNCACHED_OUTPUT;
    for (int64_t age = part->frames - 1; age >= 0; age--, to += column->frame) {
        const char *row = frame_row(view, part, cells, cell, age);
        if (column->storage != RRI_IN_ROW) {
            int status =
                rri_fetch(view, part, row ? cells->rings[cell] : NULL, row, out, cells->views, to);
            cells->trouble = cells->trouble ? cells->trouble : status;
        } else if (row && column->frame >= RRI_RELAY_BYTES && column->frame <= LARGEST_RELAY) {
            const char *next =
                cell + 1 < cells->count ? frame_row(view, part, cells, cell + 1, age) : NULL;
            column->copier.relay(to, row + column->offset, column->frame,
                                 (next ? next : row) + column->offset, past_cache);
        } else if (row) {
            rri_copy(to, row + column->offset, column->frame);
        } else {
            memset(to, 0, column->frame);
        }
    }
}

static void prefetch_values(const struct rri_view *view, struct rri_cells *cells, size_t cell)
{
    for (const struct rri_part *part = view->parts; part < view->parts + view->count; part++) {
        if (part->kind != RRI_PART_FRAMES || part->column->storage == RRI_IN_ROW)
            continue;
        for (uint32_t age = 0; age < part->frames; age++) {
            const char *row = frame_row(view, part, cells, cell, age);
            if (row)
                rri_prefetch_value(view, part->column, cells->rings[cell], row);
        }
    }
}

static void sum_return(const struct rri_view *view, const struct rri_part *part,
                       struct rri_cells *cells, size_t cell, char *to)
{
    const struct rri_schema *schema = rri_schema_of(view->table);
    rr_dtype dtype = schema->fields[schema->reward].dtype;
    size_t size = rr_dtype_size(dtype);
    for (size_t at = 0; at < part->column->stored; at += size) {
        double sum = 0;
        double scale = 1;
        for (uint32_t i = 0; i < cells->steps[cell]; i++) {
            const char *row = rri_neighbour(cells->rings[cell], cells->rows[RRI_OWN_ROW][cell],
                                            cells->seqs[cell], i, &cells->damaged);
            sum += scale * rri_read_number(dtype, row + part->column->offset + at);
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
static void write_part(const struct rri_view *view, const struct rri_part *part,
                       struct rri_cells *cells, size_t from, size_t end, const rr_buf *out,
                       size_t at)
{
    char *to = (char *)out->data + (at + from) * part->cell_bytes;
    switch (part->kind) {
    case RRI_PART_COPY:
        part->column->copier.gather(to, cells->rows[part->source] + from, part->column->offset,
                                    part->cell_bytes, end - from);
        break;
    case RRI_PART_FRAMES:
        for (size_t i = from; i < end; i++, to += part->cell_bytes)
            write_frames(view, part, cells, i, out, to);
        break;
    case RRI_PART_RETURN:
        for (size_t i = from; i < end; i++, to += part->cell_bytes)
            sum_return(view, part, cells, i, to);
        break;
    case RRI_PART_FLAG:
        write_flags(to, cells->flags + from, end - from, part->flag);
        break;
    case RRI_PART_DISCOUNT:
        for (size_t i = from; i < end; i++)
            to = mempcpy(to, &(float){discount_of(view, cells, i)}, sizeof(float));
        break;
    case RRI_PART_STEPS:
        memcpy(to, cells->steps + from, (end - from) * sizeof(int32_t));
        break;
    }
}

void rri_write_cells(const struct rri_view *view, struct rri_cells *cells, size_t count,
                     const rr_buf *out, size_t at)
{
    /* Large rows go few at a time, so that outputs which share them find them in the cache. */
    size_t block = view->block >= 8 ? RRI_CELLS : view->block;
    cells->count = count;
    size_t asked = view->uses_heap ? 0 : count;
    for (size_t from = 0; from < count; from += block) {
        size_t end = rri_min(from + block, count);
        for (; asked < rri_min(end + 1, count); asked++)
            prefetch_values(view, cells, asked);
        for (size_t i = 0; i < view->count; i++)
            write_part(view, &view->parts[i], cells, from, end, &out[i], at);
    }
}
