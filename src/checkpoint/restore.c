#include "checkpoint/restore.h"

#include "checkpoint/scan.h"
#include "table/budget.h"
#include "table/consumer.h"
#include "table/heap.h"
#include "table/priority.h"

static uint64_t saved_cursor(const struct rri_manifest *manifest, uint32_t consumer, uint32_t ring)
{
    return manifest->cursors[consumer * rri_count_of(manifest, RRI_PART_RINGS) + ring];
}

/* A named consumer loses nothing, so it is better to refuse than to drop a row that it needs. */
static int drop_rows(struct rri_manifest *manifest, const rr_table *table, uint32_t ring,
                     uint64_t oldest, const char *option)
{
    struct rri_saved_ring *saved = &manifest->rings[ring];
    for (uint32_t i = 0; i < rri_opts_of(table)->consumer_count; i++) {
        uint64_t needed = rri_max(rri_less(saved_cursor(manifest, i, ring), rri_rows_behind(table)),
                                  saved->oldest);
        if (needed < oldest && !manifest->dropped[i])
            return rri_fail(
                RR_INVALID, "this `%s` keeps %s rows of a ring, but consumer \"%s\" still needs %s",
                option, rri_number(saved->head - oldest).text, rri_opts_of(table)->consumers[i],
                rri_number(saved->head - needed).text);
    }
    saved->oldest = rri_max(saved->oldest, oldest);
    return RR_OK;
}

int rri_fit_rings(struct rri_manifest *manifest, const rr_table *table)
{
    const struct rri_blueprint *blueprint = rri_blueprint_of(table);
    uint64_t block_bytes = blueprint->opts.block_bytes;
    for (uint32_t i = 0; i < blueprint->ring_count; i++) {
        struct rri_saved_ring *saved = &manifest->rings[i];
        uint32_t seat = i / blueprint->opts.streams;
        RRI_TRY(drop_rows(manifest, table, i,
                          rri_less(saved->head, blueprint->shapes[seat].capacity), "capacity"));
        if (!block_bytes)
            continue;
        uint64_t first_block = rri_less(saved->heap_end / block_bytes,
                                        rri_block_count(blueprint, seat) - RRI_SPARE_BLOCKS);
        saved->heap_start = rri_max(saved->heap_start, first_block * block_bytes);
    }
    return RR_OK;
}

/* Which rows lost their blocks to a smaller `memory` shows only once the rows are in. */
static int drop_rows_without_blocks(struct rri_manifest *manifest, const rr_table *table,
                                    const struct rri_ring *ring)
{
    const struct rri_saved_ring *saved = &manifest->rings[ring->index];
    uint64_t low = saved->oldest;
    bool damaged = false;
    for (uint64_t high = saved->head; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        const char *row = rri_ring_row(ring, middle, &damaged);
        bool lost =
            rri_span_in(row, rri_schema_of(table)->first_in_heap).position < saved->heap_start;
        low = lost ? middle + 1 : low;
        high = lost ? high : middle;
    }
    if (low == saved->oldest)
        return RR_OK;
    RRI_POKE(&ring->shared->tail, low);
    RRI_POKE(RRI_EVICTED_TO(rri_heap_of(table, ring)), low);
    return drop_rows(manifest, table, ring->index, low, "memory");
}

static uint64_t chunk_start(const struct rri_ring *ring, uint64_t seq)
{
    return seq & ~(rri_chunk_rows(ring) - 1);
}

/* Of a ring or a heap. The chunks are listed in order from the first, so the rows lie in one run.
 */
static void set_bounds(const struct rri_ring *ring, uint64_t oldest, uint64_t head)
{
    uint32_t chunk = 0;
    for (uint64_t seq = chunk_start(ring, oldest); seq < head; seq += rri_chunk_rows(ring))
        RRI_POKE(rri_ring_entry(ring, seq), chunk++);
    RRI_POKE(&ring->shared->head, head);
    RRI_POKE(&ring->shared->tail, oldest);
}

static void restore_ring(const rr_table *table, const struct rri_ring *ring,
                         const struct rri_saved_ring *saved)
{
    set_bounds(ring, saved->oldest, saved->head);
    RRI_POKE(&ring->shared->cut, saved->head);
    RRI_POKE(&ring->shared->steps, saved->steps);
    if (table->heaps) {
        set_bounds(rri_heap_of(table, ring), saved->heap_start, saved->heap_end);
        RRI_POKE(RRI_RAW_BYTES(rri_heap_of(table, ring)), saved->raw_bytes);
    }
}

static void restore_consumer(const struct rri_manifest *manifest, const rr_table *table,
                             uint32_t consumer)
{
    RRI_POKE(&table->consumers[consumer].dropped, manifest->dropped[consumer] != 0);
    for (uint32_t ring = 0; ring < rri_ring_count(table); ring++) {
        /* What was evicted during the save had been acknowledged by then. */
        const struct rri_saved_ring *saved = &manifest->rings[ring];
        uint64_t first = saved->oldest ? saved->oldest + rri_rows_behind(table) : 0;
        RRI_POKE(rri_cursor(table, consumer, ring),
                 rri_max(saved_cursor(manifest, consumer, ring), rri_min(first, saved->head)));
    }
}

static void restore_priorities(const rr_table *table, const struct rri_ring *ring, uint64_t seq,
                               const char *data, uint64_t count)
{
    while (count > 0) {
        _Atomic uint64_t *words = &table->priorities[rri_leaf(ring, seq)];
        uint64_t lap = rri_priority_word(ring, seq, 0);
        uint64_t run = rri_min(count, rri_leaf_count(ring) - seq % rri_leaf_count(ring));
        for (uint64_t i = 0; i < run; i++, data += sizeof(uint32_t)) {
            uint32_t bits;
            memcpy(&bits, data, sizeof bits);
            RRI_POKE(&words[i], lap | bits);
        }
        seq += run;
        count -= run;
    }
}

/* Through the file, which spares a page fault and the zeroing of each page. */
static int restore_rows(const rr_table *table, const struct rri_ring *ring, uint64_t position,
                        const char *data, uint64_t bytes)
{
    uint64_t first_seq = chunk_start(ring, RRI_PEEK(&ring->shared->tail));
    uint64_t start = table->description.layout.sections[RRI_ROWS].offset +
                     (uint64_t)(ring->rows - table->rows.at);
    return rri_shm_write(table->commons.fd, data, bytes,
                         start + (position - first_seq * ring->row_bytes));
}

static int restore_piece(void *context, const struct rri_piece *piece, uint64_t position,
                         const char *data, uint64_t bytes)
{
    const rr_table *table = context;
    const struct rri_ring *ring = &table->rings[piece->ring];
    if (piece->lane == RRI_LANE_ROWS)
        return restore_rows(table, ring, position, data, bytes);
    if (piece->lane == RRI_LANE_HEAP)
        return restore_rows(table, rri_heap_of(table, ring), position, data, bytes);
    restore_priorities(table, ring, position / sizeof(float), data, bytes / sizeof(float));
    return RR_OK;
}

int rri_restore(struct rri_job *job, rr_table *table)
{
    struct rri_manifest *manifest = &job->manifest;
    struct rri_control *control = table->commons.control;
    for (uint32_t i = 0; i < rri_ring_count(table); i++)
        restore_ring(table, &table->rings[i], &manifest->rings[i]);
    RRI_TRY(rri_scan_segments(job, restore_piece, table));
    for (uint32_t i = 0; table->heaps && i < rri_ring_count(table); i++)
        RRI_TRY(drop_rows_without_blocks(manifest, table, &table->rings[i]));
    for (uint32_t i = 0; i < rri_opts_of(table)->consumer_count; i++)
        restore_consumer(manifest, table, i);
    RRI_POKE(&control->max_priority, manifest->header.max_priority);
    RRI_POKE(&control->paced_samples, manifest->header.paced_samples);
    /* The table's count is the sum over the slots that were ever used. */
    RRI_POKE(&table->commons.slots[0].sampled, manifest->header.sampled);
    RRI_POKE(&control->slots_used, 1);
    return RR_OK;
}
