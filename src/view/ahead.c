#include "view/ahead.h"

#include "os/disk.h"
#include "table/ahead.h"
#include "table/heap.h"

/* Asking costs a system call for each view, which doubles the time of rows that are in memory. So a
 * thread stops once this many groups in a row have read nothing from a disk. */
#define QUIET_GROUPS 8

/* It still looks whether this many of each group's rows are in memory. */
#define PROBES 2

/* The disk is asked only for rows within this distance of a view's own; page faults read the rest.
 * Each row that is asked for takes an entry of `needs`, so a huge view would take gigabytes. */
#define FARTHEST UINT64_C(65536)

RRI_INLINE uint32_t rows_behind(const struct rri_view *view)
{
    return (uint32_t)rri_min(rri_behind(view, UINT32_MAX), FARTHEST);
}

RRI_INLINE uint32_t rows_ahead(const struct rri_view *view)
{
    return (uint32_t)rri_min(view->reach, FARTHEST);
}

RRI_INLINE uint64_t need_count(const struct rri_view *view)
{
    return (uint64_t)rows_behind(view) + rows_ahead(view) + 1;
}

size_t rri_most_needs(const rr_table *table, const rr_sampler_opts *opts)
{
    int64_t least = 0;
    int64_t most = 0;
    for (size_t which = 0; which < opts->offset_count; which++) {
        const rr_offsets *entry = &opts->offsets[which];
        for (uint32_t i = 0; i < entry->count; i++) {
            least = entry->steps[i] < least ? entry->steps[i] : least;
            most = entry->steps[i] > most ? entry->steps[i] : most;
        }
    }
    size_t span = (size_t)(most - least) + opts->length + opts->n_step + RR_MAX_STACK +
                  rri_rows_behind(&table->config) + 3;
    return rri_min(span, 2 * FARTHEST + 1);
}

static void add_need(struct rri_view *view, int64_t distance, const struct rri_column *column)
{
    /* A step's frames before the oldest that any view may need are padding. */
    if (distance < -(int64_t)rows_behind(view))
        return;
    struct rri_need *need = &view->needs[rows_behind(view) + distance];
    need->box |= column->storage == RRI_IN_BOX;
    need->heap |= rri_is_in_heap(column);
    if (column->storage == RRI_IN_BOX)
        return;
    need->from = need->to ? rri_min(need->from, column->offset) : column->offset;
    need->to = rri_max(need->to, column->offset + column->stored);
}

static void add_needs(struct rri_view *view, const struct rri_output_plan *plan,
                      const struct rri_column *column)
{
    bool sums = plan->kind == RRI_OUTPUT_RETURN || plan->kind == RRI_OUTPUT_DISCOUNT;
    /* A call may ask for a shorter return, so any of its steps may be the last. */
    int64_t later =
        view->length - 1 + (sums || plan->source == RRI_LAST_ROW ? view->n_step - 1 : 0);
    for (uint32_t which = 0; which < plan->offset_count; which++) {
        int64_t own =
            (plan->offsets ? plan->offsets[which] : (int64_t)which + 1 - plan->offset_count) -
            (plan->source == RRI_ROW_BEFORE);
        for (int64_t distance = own + 1 - (int64_t)rri_max(plan->frames, 1);
             distance <= own + later && distance <= rows_ahead(view); distance++)
            add_need(view, distance, column);
    }
}

void rri_plan_needs(struct rri_view *view)
{
    const struct rri_column *discount = rri_schema_of(view->table)->discount;
    for (const struct rri_output_plan *plan = view->plans; plan < view->plans + view->count;
         plan++) {
        if (plan->column)
            add_needs(view, plan, plan->column);
        if (discount && (plan->kind == RRI_OUTPUT_RETURN || plan->kind == RRI_OUTPUT_DISCOUNT))
            add_needs(view, plan, discount);
    }
    /* The rule reads the header of the row after the view too, and of a plain row's predecessors.
     */
    for (uint64_t i = view->episodes ? rows_behind(view) : 0; !view->single && i < need_count(view);
         i++)
        view->needs[i].header = true;
}

static bool seem_cached(const struct rri_picks *picks, size_t from, size_t to)
{
    static _Thread_local uint64_t reads;
    static _Thread_local uint32_t quiet;
    uint64_t before = reads;
    reads = rri_disk_reads();
    quiet = reads == before ? quiet + (quiet < QUIET_GROUPS) : 0;
    bool cached = quiet == QUIET_GROUPS;
    for (size_t i = from; cached && i < rri_min(from + PROBES, to); i++)
        cached = rri_disk_is_cached(picks->rows[i]);
    return cached;
}

static void request_values(struct rri_requests *requests, const struct rri_view *view,
                           const struct rri_ring *ring, const char *row)
{
    for (const struct rri_output_plan *plan = view->plans; plan < view->plans + view->count;
         plan++) {
        struct rri_encoded value;
        if (!plan->column || !rri_is_in_heap(plan->column) ||
            !rri_locate(rri_heap_of(view->table, ring), row, plan->column, &value))
            continue;
        if (value.key)
            rri_request(&requests[0], (const char *)value.key, plan->column->frame);
        rri_request(&requests[1], (const char *)value.bytes, value.length);
    }
}

/* Only its row says where a value lies in the heap, so `values` is a second pass. */
static void ask(const struct rri_view *view, const struct rri_picks *picks, size_t from, size_t to,
                bool values)
{
    /* Two kinds of bytes come in turn, and each kind may join up. */
    struct rri_requests requests[2] = {{0}};
    for (size_t pick = from; pick < to; pick++) {
        const struct rri_ring *ring = &view->table->rings[picks->rings[pick]];
        for (uint64_t i = 0; picks->rows[pick] != view->zeros && i < need_count(view); i++) {
            const struct rri_need *need = &view->needs[i];
            uint64_t seq = picks->seqs[pick] + i - rows_behind(view);
            bool damaged;
            const char *row = rri_ring_row(ring, seq, &damaged);
            if (values && need->heap)
                request_values(requests, view, ring, row);
            if (!values && need->header)
                rri_request(&requests[0], row, 1);
            if (!values && need->to)
                rri_request(&requests[0], row + need->from, need->to - need->from);
            if (!values && need->box)
                rri_request_box(&requests[1], view->table, ring, seq);
        }
    }
    rri_requests_end(&requests[0]);
    rri_requests_end(&requests[1]);
}

void rri_ask_for_views(const struct rri_view *view, const struct rri_picks *picks, size_t from,
                       size_t to)
{
    if (from == to || seem_cached(picks, from, to))
        return;
    ask(view, picks, from, to, false);
    if (view->uses_heap)
        ask(view, picks, from, to, true);
}
