#include "sample/gather.h"

#include "sample/fetch.h"
#include "table/dtype.h"

/* How many rows are asked for ahead of their use. */
#define PREFETCHED 24
#define CELLS 64

/* A run of cells, whose outputs lie one after another. */
struct cells {
    const char *rows[RRI_SOURCES][CELLS];
    const struct rri_ring *rings[CELLS];
    uint64_t seqs[CELLS];
    uint32_t numbers[CELLS]; /* of the step in its episode */
    uint32_t steps[CELLS];   /* summed; 0 in padding */
    uint8_t flags[CELLS];
    size_t views;
    bool damaged;
    int trouble;
};

/* A view's own row and those on either side, which the rule and then the gather read. */
RRI_INLINE void prefetch_view(const struct rri_view *view, const char *row, size_t row_bytes)
{
    size_t ahead = row_bytes * view->reach;
    if (ahead + row_bytes <= 1024) {
        rri_prefetch(row, -(ptrdiff_t)row_bytes, row_bytes + ahead + 1);
    } else {
        __builtin_prefetch(row);
        __builtin_prefetch(row + ahead - row_bytes);
        __builtin_prefetch(row + ahead);
    }
}

size_t rri_keep_drawable(const struct rri_view *view, const struct rri_bounds *bounds,
                         struct rri_picks *picks, size_t from, size_t to)
{
    const struct rri_view local = *view;
    const struct rri_ring *rings = view->table->rings;
    size_t row_bytes = rings->row_bytes;
    size_t kept = from;
    bool damaged = false;
    for (size_t i = from; i < rri_min(from + PREFETCHED, to); i++)
        prefetch_view(&local, picks->rows[i], row_bytes);
    for (size_t i = from; i < to; i++) {
        if (i + PREFETCHED < to)
            prefetch_view(&local, picks->rows[i + PREFETCHED], row_bytes);
        const char *row = picks->rows[i];
        uint64_t seq = picks->seqs[i];
        uint32_t ring = picks->rings[i];
        struct rri_trial trial = {.ring = &rings[ring], .bounds = &bounds[ring]};
        if (seq < trial.bounds->head &&
            rri_can_draw(&local, &trial, row, seq, &picks->facts[kept])) {
            picks->rows[kept] = row;
            picks->seqs[kept] = seq;
            picks->rings[kept++] = ring;
        }
        damaged |= trial.damaged;
    }
    picks->damaged |= damaged;
    return kept;
}

bool rri_pick_if_drawable(const struct rri_view *view, const struct rri_ring *ring,
                          const struct rri_bounds *bounds, uint64_t seq, struct rri_picks *picks,
                          size_t at)
{
    if (seq < bounds->oldest || seq >= bounds->head)
        return false;
    rri_pick(picks, at, ring, seq);
    struct rri_trial trial = {.ring = ring, .bounds = bounds};
    bool drawable = rri_can_draw(view, &trial, picks->rows[at], seq, &picks->facts[at]);
    picks->damaged |= trial.damaged;
    return drawable;
}

bool rri_pick_is_live(const struct rri_view *view, const struct rri_picks *picks, size_t index)
{
    uint32_t behind = view->episodes ? rri_behind(view, picks->facts[index].step) : 0;
    uint64_t oldest = rri_ring_bounds(&view->table->rings[picks->rings[index]]).oldest;
    return picks->seqs[index] >= oldest + behind;
}

int rri_fail_to_gather(const struct rri_view *view, const struct rri_picks *picks)
{
    if (picks->damaged)
        return rri_fail_damaged(view->table);
    if (picks->trouble == RR_TOO_SMALL)
        return rri_fail(RR_TOO_SMALL,
                        "a buffer has too little room for its variable-length values");
    return rri_fail(RR_CORRUPT,
                    "table \"%s\" is damaged: a compressed or variable-length value is impossible",
                    view->table->name);
}

/* The row with the frame that is `age` before a cell's newest, or NULL if that is zeros. */
RRI_INLINE const char *frame_row(const struct rri_view *view, const struct rri_part *part,
                                 struct cells *cells, size_t cell, int64_t age)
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

static void gather_frames(const struct rri_view *view, const struct rri_part *part,
                          struct cells *cells, size_t cell, const rr_buf *out, char *to)
{
    const struct rri_column *column = part->column;
    for (int64_t age = part->frames - 1; age >= 0; age--, to += column->frame) {
        const char *row = frame_row(view, part, cells, cell, age);
        if (column->storage != RRI_IN_ROW) {
            int status =
                rri_fetch(view, part, row ? cells->rings[cell] : NULL, row, out, cells->views, to);
            cells->trouble = cells->trouble ? cells->trouble : status;
        } else if (row) {
            rri_copy(to, row + column->offset, column->frame);
        } else {
            memset(to, 0, column->frame);
        }
    }
}

static void prefetch_values(const struct rri_view *view, struct cells *cells, size_t cell)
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
                       struct cells *cells, size_t cell, char *to)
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

static float discount_of(const struct rri_view *view, const struct cells *cells, size_t cell)
{
    double discount = cells->steps[cell] && !(cells->flags[cell] & RRI_TERMINATED);
    for (uint32_t i = 0; i < cells->steps[cell]; i++)
        discount *= view->gamma;
    return (float)discount;
}

/* Makes one output of the cells in [from, end). */
static void gather_part(const struct rri_view *view, const struct rri_part *part,
                        struct cells *cells, size_t from, size_t end, const rr_buf *out, size_t at)
{
    char *to = (char *)out->data + (at + from) * part->cell_bytes;
    switch (part->kind) {
    case RRI_PART_COPY:
        part->column->copier.gather(to, cells->rows[part->source] + from, part->column->offset,
                                    part->cell_bytes, end - from);
        break;
    case RRI_PART_FRAMES:
        for (size_t i = from; i < end; i++, to += part->cell_bytes)
            gather_frames(view, part, cells, i, out, to);
        break;
    case RRI_PART_RETURN:
        for (size_t i = from; i < end; i++, to += part->cell_bytes)
            sum_return(view, part, cells, i, to);
        break;
    case RRI_PART_FLAG:
        for (size_t i = from, flag = part->flag; i < end; i++)
            *to++ = (char)((cells->flags[i] & flag) != 0);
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

static void gather_cells(const struct rri_view *view, struct cells *cells, size_t count,
                         const rr_buf *out, size_t at)
{
    /* Small rows are in the cache by now. Large ones go few at a time, since outputs share them. */
    size_t block = view->block >= 8 ? CELLS : view->block;
    size_t asked = view->uses_heap ? 0 : count;
    for (size_t from = 0; from < count; from += block) {
        size_t end = rri_min(from + block, count);
        for (; asked < rri_min(end + 1, count); asked++)
            prefetch_values(view, cells, asked);
        for (size_t i = 0; i < view->count; i++)
            gather_part(view, &view->parts[i], cells, from, end, &out[i], at);
    }
}

RRI_INLINE void set_cell(const struct rri_view *view, const struct rri_picks *picks, size_t pick,
                         uint32_t offset, struct cells *cells, size_t cell)
{
    struct rri_facts facts = picks->facts[pick];
    if (RRI_UNLIKELY(offset >= facts.ahead)) {
        for (size_t source = 0; source < RRI_SOURCES; source++)
            cells->rows[source][cell] = view->zeros;
        cells->steps[cell] = 0;
        cells->flags[cell] = 0;
        return;
    }
    const struct rri_ring *ring = &view->table->rings[picks->rings[pick]];
    uint64_t seq = picks->seqs[pick] + offset;
    const char *row = rri_neighbour(ring, picks->rows[pick], seq - offset, offset, &cells->damaged);
    uint32_t steps = (uint32_t)rri_min(view->n_step, facts.ahead - offset);
    cells->rows[RRI_OWN_ROW][cell] = row;
    if (view->episodes) {
        cells->rows[RRI_ROW_BEFORE][cell] = rri_neighbour(ring, row, seq, -1, &cells->damaged);
        cells->rows[RRI_LAST_ROW][cell] = rri_neighbour(ring, row, seq, steps - 1, &cells->damaged);
    }
    cells->rings[cell] = ring;
    cells->seqs[cell] = seq;
    cells->numbers[cell] = facts.step + offset;
    cells->steps[cell] = steps;
    cells->flags[cell] = (uint8_t)(RRI_NOT_PADDING | (facts.step + offset == 1 ? RRI_FIRST : 0) |
                                   (offset + steps == facts.ahead ? facts.ending : 0));
}

static void gather_transitions(const struct rri_view *view, struct rri_picks *picks, size_t count,
                               const rr_buf *out, size_t at, struct cells *cells)
{
    const struct rri_view local = *view;
    for (size_t done = 0; done < count; done += CELLS) {
        size_t run = rri_min(CELLS, count - done);
        for (size_t i = 0; i < run; i++)
            set_cell(&local, picks, done + i, 0, cells, i);
        gather_cells(view, cells, run, out, at + done);
    }
}

static void gather_sequences(const struct rri_view *view, struct rri_picks *picks, size_t count,
                             const rr_buf *out, size_t at, struct cells *cells)
{
    size_t held = 0;
    at *= view->length;
    for (size_t pick = 0; pick < count; pick++) {
        for (uint32_t offset = 0; offset < view->length; offset++) {
            set_cell(view, picks, pick, offset, cells, held);
            rri_prefetch(cells->rows[RRI_OWN_ROW][held], 0, view->prefetch_bytes);
            if (++held == CELLS) {
                gather_cells(view, cells, held, out, at);
                at += held;
                held = 0;
            }
        }
    }
    gather_cells(view, cells, held, out, at);
}

static void gather_rows(const struct rri_view *view, const char *const *rows, size_t count,
                        const rr_buf *out, size_t at)
{
    size_t asked = 0;
    size_t distance = view->block * (PREFETCHED / 8);
    for (size_t from = 0; from < count; from += view->block) {
        size_t block = rri_min(view->block, count - from);
        for (size_t end = rri_min(from + block + distance, count); asked < end; asked++)
            rri_prefetch(rows[asked], (ptrdiff_t)view->prefetch_offset, view->prefetch_bytes);
        for (size_t i = 0; i < view->count; i++) {
            const struct rri_column *column = view->parts[i].column;
            column->copier.gather((char *)out[i].data + (at + from) * column->stored, rows + from,
                                  column->offset, column->stored, block);
        }
    }
}

void rri_gather(const struct rri_view *view, struct rri_picks *picks, size_t count,
                const rr_buf *out, size_t at)
{
    if (view->single && !view->uses_heap) {
        gather_rows(view, picks->rows, count, out, at);
        return;
    }
    struct cells cells;
    cells.views = picks->views;
    cells.damaged = false;
    cells.trouble = RR_OK;
    for (size_t i = 0; view->single && i < count; i++) {
        picks->facts[i] = (struct rri_facts){.ahead = 1};
        rri_prefetch(picks->rows[i], (ptrdiff_t)view->prefetch_offset, view->prefetch_bytes);
    }
    if (view->length == 1)
        gather_transitions(view, picks, count, out, at, &cells);
    else
        gather_sequences(view, picks, count, out, at, &cells);
    picks->damaged |= cells.damaged;
    picks->trouble = cells.trouble;
}
