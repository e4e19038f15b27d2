#include "checkpoint/restore.h"

#include "checkpoint/segment_reader.h"
#include "flow/consumer.h"
#include "flow/priority.h"
#include "ring/fill.h"
#include "table/heap.h"
#include "table/remote.h"

static uint64_t saved_cursor(const struct rri_manifest *manifest, uint32_t consumer, uint32_t ring)
{
    return manifest->cursors[consumer * rri_count_of(manifest, RRI_ARRAY_RINGS) + ring];
}

/* A named consumer loses nothing, so it is better to refuse than to drop a row that it needs. */
static int drop_rows(struct rri_manifest *manifest, const struct rri_config *config, uint32_t ring,
                     uint64_t oldest, const char *option)
{
    struct rri_saved_ring *saved = &manifest->rings[ring];
    for (uint32_t i = 0; i < config->settings.consumer_count; i++) {
        uint64_t needed = rri_max(
            rri_sub_sat(saved_cursor(manifest, i, ring), rri_rows_behind(config)), saved->oldest);
        if (needed < oldest && !manifest->dropped[i])
            return rri_fail(RR_INVALID,
                            "this `%s` keeps %s rows of a ring, but consumer \"%s\" still needs %s",
                            option, rri_number(saved->head - oldest).text, config->consumers[i],
                            rri_number(saved->head - needed).text);
    }
    saved->oldest = rri_max(saved->oldest, oldest);
    return RR_OK;
}

int rri_fit_rings(struct rri_manifest *manifest, const struct rri_config *config)
{
    uint64_t block_bytes = config->settings.block_bytes;
    for (uint32_t i = 0; i < config->ring_count; i++) {
        struct rri_saved_ring *saved = &manifest->rings[i];
        uint32_t seat = i / config->settings.streams;
        RRI_TRY(drop_rows(manifest, config, i,
                          rri_sub_sat(saved->head, config->geometry[seat].capacity), "capacity"));
        if (!block_bytes)
            continue;
        uint64_t first_block = rri_sub_sat(saved->heap_end / block_bytes,
                                           rri_seat_sizes(config, seat).blocks - RRI_SPARE_BLOCKS);
        saved->heap_start = rri_max(saved->heap_start, first_block * block_bytes);
    }
    return RR_OK;
}

/* Which rows lost their blocks to a smaller `memory` shows only once the rows are in. */
static int drop_rows_without_blocks(struct rri_manifest *manifest, const rr_table *table,
                                    const struct rri_ring *ring)
{
    uint64_t oldest = rri_first_row_from(table, ring, manifest->rings[ring->index].heap_start);
    rri_evict_for_memory(table, ring, oldest);
    return drop_rows(manifest, &table->config, ring->index, oldest, "memory");
}

/* The cut at the head ends any episode that was open. */
static void restore_ring(const rr_table *table, const struct rri_ring *ring,
                         const struct rri_saved_ring *saved)
{
    rri_ring_adopt(ring, (struct rri_bounds){saved->oldest, saved->head, .cut = saved->head},
                   saved->steps);
    if (table->heaps)
        rri_ring_adopt(rri_heap_of(table, ring),
                       (struct rri_bounds){saved->heap_start, saved->heap_end, .cut = 0},
                       saved->raw_bytes);
}

static void restore_consumer(const struct rri_manifest *manifest, const rr_table *table,
                             uint32_t consumer)
{
    RRI_POKE(&table->consumers[consumer].dropped, manifest->dropped[consumer] != 0);
    for (uint32_t ring = 0; ring < rri_ring_count(table); ring++) {
        /* What was evicted during the save had been acknowledged by then. */
        const struct rri_saved_ring *saved = &manifest->rings[ring];
        uint64_t first = saved->oldest ? saved->oldest + rri_rows_behind(&table->config) : 0;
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
    uint64_t first_seq = rri_chunk_start(ring, rri_ring_bounds(ring).oldest);
    uint64_t start =
        table->config.layout.sections[RRI_ROWS].offset + (uint64_t)(ring->rows - table->rows.at);
    return rri_shm_write(table->shared.fd, data, bytes,
                         start + (position - first_seq * ring->row_bytes));
}

/* In a new table each place has the box of its own number, and a ring's chunks are in order. */
static int restore_boxes(const rr_table *table, const struct rri_ring *ring, uint64_t position,
                         const char *data, uint64_t bytes)
{
    uint64_t first_seq = rri_chunk_start(ring, rri_ring_bounds(ring).oldest);
    uint64_t start = table->config.layout.sections[RRI_BOXES].offset +
                     table->boxes.first_place[ring->index] * table->boxes.bytes;
    return rri_shm_write(table->shared.fd, data, bytes,
                         start + (position - first_seq * table->boxes.bytes));
}

static int restore_piece(void *context, const struct rri_piece *piece, uint64_t position,
                         const char *data, uint64_t bytes)
{
    const rr_table *table = context;
    const struct rri_ring *ring = &table->rings[piece->ring];
    if (piece->lane == RRI_LANE_ROWS)
        return restore_rows(table, ring, position, data, bytes);
    if (piece->lane == RRI_LANE_BOXES)
        return restore_boxes(table, ring, position, data, bytes);
    if (piece->lane == RRI_LANE_HEAP)
        return restore_rows(table, rri_heap_of(table, ring), position, data, bytes);
    restore_priorities(table, ring, position / sizeof(float), data, bytes / sizeof(float));
    return RR_OK;
}

int rri_restore(struct rri_checkpoint_dir *dir, rr_table *table)
{
    struct rri_manifest *manifest = &dir->manifest;
    struct rri_control *control = table->shared.control;
    for (uint32_t i = 0; i < rri_ring_count(table); i++)
        restore_ring(table, &table->rings[i], &manifest->rings[i]);
    RRI_TRY(rri_read_segments(dir, restore_piece, table));
    for (uint32_t i = 0; table->heaps && i < rri_ring_count(table); i++)
        RRI_TRY(drop_rows_without_blocks(manifest, table, &table->rings[i]));
    for (uint32_t i = 0; i < rri_settings_of(table)->consumer_count; i++)
        restore_consumer(manifest, table, i);
    for (uint32_t i = 0; table->links && i < rri_ring_count(table); i++)
        rri_write_link(table, &table->rings[i], &manifest->links[i]);
    for (uint32_t i = 0; table->sources && i < rri_settings_of(table)->writers; i++)
        rri_adopt_sources(table, i, &manifest->sources[i]);
    RRI_POKE(&control->max_priority, manifest->header.max_priority);
    RRI_POKE(&control->paced_samples, manifest->header.paced_samples);
    /* The table's count is the sum over the slots that were ever used. */
    RRI_POKE(&table->shared.slots[0].sampled, manifest->header.sampled);
    RRI_POKE(&control->slots_used, 1);
    if (rri_settings_of(table)->min_size > manifest->header.min_size)
        RRI_POKE(&control->sampled_before_load, manifest->header.sampled);
    return RR_OK;
}
