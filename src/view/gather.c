#include "view/gather.h"

#include "view/cells.h"

/* How many rows are asked for ahead of their use. */
#define PREFETCHED 40

/* A view of up to this many bytes is asked for whole, that far ahead. */
#define NEAR_BYTES 1024

/* Small transitions are copied this many at a time, while the next ones arrive. */
#define SMALL_RUN 32

/* From the observation before a row to the flags that lie `ahead` of it. */
RRI_INLINE void prefetch_around(const char *row, size_t behind, size_t ahead)
{
    rri_prefetch(row, -(ptrdiff_t)behind, behind + ahead + 1);
}

/* A view's own row and those on either side, which the rule and then the gather read. */
RRI_INLINE void prefetch_view(const struct rri_view *view, const char *row, size_t row_bytes)
{
    size_t ahead = row_bytes * view->reach;
    if (ahead + row_bytes <= NEAR_BYTES) {
        prefetch_around(row, view->prefetch_behind, ahead);
    } else {
        __builtin_prefetch(row);
        __builtin_prefetch(row + ahead - row_bytes);
        __builtin_prefetch(row + ahead);
    }
}

RRI_INLINE void move_pick(struct rri_picks *picks, size_t to, size_t from)
{
    picks->rows[to] = picks->rows[from];
    picks->seqs[to] = picks->seqs[from];
    picks->rings[to] = picks->rings[from];
}

/* Judges one of the picks before `end`, and moves it down to `kept` if it can be drawn. */
RRI_INLINE bool keep(const struct rri_view *view, const struct rri_ring *rings,
                     const struct rri_bounds *bounds, struct rri_picks *picks, size_t index,
                     size_t end, size_t kept)
{
    if (index + PREFETCHED < end)
        prefetch_view(view, picks->rows[index + PREFETCHED], rings->row_bytes);
    if (!bounds)
        return true;
    const char *row = picks->rows[index];
    uint64_t seq = picks->seqs[index];
    uint32_t ring = picks->rings[index];
    struct rri_ring_snapshot snapshot = {.ring = &rings[ring], .bounds = &bounds[ring]};
    struct rri_view_extent extent;
    bool drawable = seq < snapshot.bounds->head && rri_can_draw(view, &snapshot, row, seq, &extent);
    if (RRI_UNLIKELY(snapshot.damaged))
        picks->damaged = true;
    if (RRI_UNLIKELY(!drawable))
        return false;
    picks->extents[kept] = extent;
    move_pick(picks, kept, index);
    return true;
}

RRI_INLINE void set_cell(const struct rri_view *view, const struct rri_ring *rings,
                         const struct rri_picks *picks, size_t pick, uint32_t offset,
                         struct rri_cells *cells, size_t cell)
{
    struct rri_view_extent extent = picks->extents[pick];
    if (RRI_UNLIKELY(offset >= extent.ahead)) {
        for (size_t source = 0; source < RRI_SOURCES; source++)
            cells->rows[source][cell] = view->zeros;
        cells->steps[cell] = 0;
        cells->flags[cell] = 0;
        return;
    }
    const struct rri_ring *ring = &rings[picks->rings[pick]];
    uint64_t seq = picks->seqs[pick] + offset;
    const char *row = rri_neighbour(ring, picks->rows[pick], seq - offset, offset, &cells->damaged);
    uint32_t steps = (uint32_t)rri_min(view->n_step, extent.ahead - offset);
    cells->rows[RRI_OWN_ROW][cell] = row;
    if (view->episodes) {
        cells->rows[RRI_ROW_BEFORE][cell] = rri_neighbour(ring, row, seq, -1, &cells->damaged);
        cells->rows[RRI_LAST_ROW][cell] = rri_neighbour(ring, row, seq, steps - 1, &cells->damaged);
    }
    cells->rings[cell] = ring;
    cells->seqs[cell] = seq;
    cells->numbers[cell] = extent.step + offset;
    cells->steps[cell] = steps;
    cells->ahead[cell] = extent.ahead - offset;
    cells->endings[cell] = extent.ending;
    cells->flags[cell] = (uint8_t)(RRI_NOT_PADDING | (extent.step + offset == 1 ? RRI_FIRST : 0) |
                                   (offset + steps == extent.ahead ? extent.ending : 0));
}

static size_t gather_views(const struct rri_view *whole, const struct rri_bounds *bounds,
                           struct rri_picks *picks, size_t from, size_t to, struct rri_cells *cells)
{
    const struct rri_view view = *whole; /* a copy, which no store to the cells can change */
    const struct rri_ring *rings = view.table->rings;
    size_t run = view.tile >= 8 && view.length == 1 && !view.uses_heap ? SMALL_RUN : RRI_CELLS;
    size_t at = (picks->at + from) * view.length;
    size_t span = view.masks && rings->row_bytes <= RRI_SMALL_ROW
                      ? rri_min(view.reach * rings->row_bytes, 4096)
                      : 0;
    size_t kept = from;
    size_t held = 0;
    for (size_t i = from; view.single && i < to; i++)
        picks->extents[i] = (struct rri_view_extent){.ahead = picks->rows[i] != view.zeros};
    for (size_t i = from; i < rri_min(from + PREFETCHED, to); i++)
        prefetch_view(&view, picks->rows[i], rings->row_bytes);
    for (size_t i = from; i < to; i++) {
        if (!keep(&view, rings, bounds, picks, i, to, kept))
            continue;
        for (uint32_t offset = 0; offset < view.length; offset++) {
            set_cell(&view, rings, picks, kept, offset, cells, held);
            if (view.length > 1)
                rri_prefetch(cells->rows[RRI_OWN_ROW][held], 0, view.prefetch_bytes);
            else if (span > NEAR_BYTES)
                rri_prefetch(cells->rows[RRI_OWN_ROW][held], 0, span);
            if (++held == run) {
                rri_write_cells(whole, cells, held, picks->out, at);
                at += held;
                held = 0;
            }
        }
        kept++;
    }
    rri_write_cells(whole, cells, held, picks->out, at);
    return kept;
}

/* The commonest view of episodes is one small step with no stack. The rule for it is the same code,
 * which the compiler trims from what it is told here. */
RRI_INLINE bool take_step(struct rri_ring_snapshot *snapshot, const char *row, uint64_t seq,
                          struct rri_cells *cells, size_t cell)
{
    const struct rri_view step = {
        .episodes = true, .length = 1, .n_step = 1, .reach = 1, .least_behind = 1, .period = 1};
    struct rri_view_extent extent;
    if (RRI_UNLIKELY(seq >= snapshot->bounds->head ||
                     !rri_can_draw(&step, snapshot, row, seq, &extent)))
        return false;
    cells->rows[RRI_ROW_BEFORE][cell] =
        rri_neighbour(snapshot->ring, row, seq, -1, &snapshot->damaged);
    cells->rows[RRI_OWN_ROW][cell] = row;
    cells->flags[cell] = extent.ending;
    return true;
}

/* Nearly every row has a live one on either side, in its own chunk. The rule judges it just as it
 * would the middle row of a ring of three, where no check of a position is left to make. */
RRI_INLINE bool take_inner_step(const char *row, size_t row_bytes, struct rri_cells *cells,
                                size_t cell)
{
    const struct rri_ring ring = {.row_bytes = row_bytes, .chunk_shift = 2};
    const struct rri_bounds bounds = {.head = 3};
    return take_step(&(struct rri_ring_snapshot){.ring = &ring, .bounds = &bounds}, row, 1, cells,
                     cell);
}

RRI_COLD static bool take_edge_step(const struct rri_ring *ring, const struct rri_bounds *bounds,
                                    struct rri_picks *picks, size_t pick, struct rri_cells *cells,
                                    size_t cell)
{
    struct rri_ring_snapshot snapshot = {.ring = ring, .bounds = bounds};
    bool taken = take_step(&snapshot, picks->rows[pick], picks->seqs[pick], cells, cell);
    picks->damaged |= snapshot.damaged;
    return taken;
}

static size_t gather_steps(const struct rri_view *view, const struct rri_bounds *bounds,
                           struct rri_picks *picks, size_t from, size_t to, struct rri_cells *cells)
{
    const struct rri_ring *rings = view->table->rings;
    const size_t row_bytes = rings->row_bytes;
    const size_t behind = view->prefetch_behind;
    size_t kept = from;
    for (size_t i = from; i < rri_min(from + PREFETCHED, to); i++)
        prefetch_around(picks->rows[i], behind, row_bytes);
    for (size_t i = 0; i < SMALL_RUN; i++)
        cells->steps[i] = 1;
    for (size_t i = from; i < to;) {
        size_t held = 0;
        for (size_t end = rri_min(i + SMALL_RUN, to); i < end; i++) {
            if (i + PREFETCHED < to)
                prefetch_around(picks->rows[i + PREFETCHED], behind, row_bytes);
            uint64_t seq = picks->seqs[i];
            uint32_t ring = picks->rings[i];
            bool inner = seq > bounds[ring].oldest && seq + 1 < bounds[ring].head &&
                         !(((seq - 1) ^ (seq + 1)) >> rings[ring].chunk_shift);
            bool taken = RRI_LIKELY(inner)
                             ? take_inner_step(picks->rows[i], row_bytes, cells, held)
                             : take_edge_step(&rings[ring], &bounds[ring], picks, i, cells, held);
            if (RRI_UNLIKELY(!taken))
                continue;
            if (RRI_UNLIKELY(kept + held != i))
                move_pick(picks, kept + held, i);
            held++;
        }
        rri_write_cells(view, cells, held, picks->out, picks->at + kept);
        kept += held;
    }
    return kept;
}

static void gather_rows(const struct rri_view *view, const char *const *rows, size_t count,
                        const rr_buf *out, size_t at)
{
    const size_t most = view->tile;
    const size_t distance = view->tile * (PREFETCHED / 8);
    const ptrdiff_t offset = (ptrdiff_t)view->prefetch_offset;
    const size_t bytes = view->prefetch_bytes;
    size_t asked = 0;
    for (size_t from = 0; from < count; from += most) {
        size_t tile = rri_min(most, count - from);
        for (size_t end = rri_min(from + tile + distance, count); asked < end; asked++)
            rri_prefetch(rows[asked], offset, bytes);
        for (size_t i = 0; i < view->gathered; i++) {
            const struct rri_column *column = view->plans[i].column;
            view->plans[i].copier.gather((char *)out[i].data + (at + from) * column->stored,
                                         rows + from, column->offset, column->stored, tile);
        }
    }
}

size_t rri_gather(const struct rri_view *view, const struct rri_bounds *bounds,
                  struct rri_picks *picks, size_t from, size_t to)
{
    if (rri_is_bare_row(view)) {
        gather_rows(view, picks->rows + from, to - from, picks->out, picks->at + from);
        return to;
    }
    struct rri_cells cells;
    cells.views = picks->views;
    cells.masks = picks->masks;
    cells.damaged = false;
    cells.decoded = from ? picks->decoded : RRI_SUCCEEDED;
    bool steps = bounds && view->small_step;
    size_t end = steps ? gather_steps(view, bounds, picks, from, to, &cells)
                       : gather_views(view, view->single ? NULL : bounds, picks, from, to, &cells);
    picks->damaged |= cells.damaged;
    picks->decoded = cells.decoded;
    return end;
}
