#include "table/layout.h"

#include "os/shm.h"
#include "os/testing.h"
#include "ring/shared.h"
#include "table/budget.h"
#include "table/description.h"

struct rri_footprint rri_footprint(const struct rri_blueprint *blueprint, uint32_t seat)
{
    const struct rri_shape *shape = &blueprint->shapes[seat];
    uint64_t rows = (uint64_t)shape->chunks << shape->chunk_shift;
    uint64_t chunk_rows = UINT64_C(1) << shape->chunk_shift;
    struct rri_footprint footprint = {
        .ring_bytes = rri_round_up(rri_times(rows, blueprint->schema.row_bytes), RRI_LINE),
        .directory_entries = UINT64_C(1) << rri_log2_up(shape->chunks),
        .leaves = shape->capacity + chunk_rows,
        .blocks = rri_block_count(blueprint, seat),
    };
    if (RRI_REMOVED(RRI_DIRECTORY_SIZE))
        footprint.directory_entries =
            UINT64_C(1) << rri_log2_up(rri_divide_up(shape->capacity, chunk_rows) + 1);
    footprint.directory_bytes =
        rri_round_up(footprint.directory_entries * sizeof(uint32_t), RRI_LINE);
    if (footprint.blocks)
        footprint.heap_directory_entries = UINT64_C(1) << rri_log2_up(footprint.blocks);
    footprint.heap_directory_bytes =
        rri_round_up(footprint.heap_directory_entries * sizeof(uint32_t), RRI_LINE);
    uint64_t stream_bytes =
        rri_plus(footprint.ring_bytes, footprint.blocks * blueprint->opts.block_bytes);
    footprint.seat_bytes =
        rri_round_up(rri_times(stream_bytes, blueprint->opts.streams), rri_page_bytes());
    return footprint;
}

/* A sampler that falls a whole log behind reads every priority. So a log holds a large batch,
 * unless the table is so small that reading it costs little more, and then grows with the table. */
static uint32_t log_entries_for(uint64_t capacity)
{
    uint64_t entries = rri_max(rri_min(capacity / 32, 8192), rri_min(capacity / 128, 65536));
    return 1U << rri_log2_up(rri_max(entries, 64));
}

struct rri_layout rri_lay_out(const struct rri_blueprint *blueprint)
{
    const rr_create_opts *opts = &blueprint->opts;
    struct rri_layout layout = {
        .log_entries = opts->prioritized ? log_entries_for(blueprint->capacity) : 0,
        .heads_per_seat = (uint32_t)rri_round_up(opts->streams * (opts->memory ? 2 : 1),
                                                 RRI_LINE / sizeof(struct rri_head)),
        .cursors_per_consumer =
            (uint32_t)rri_round_up(blueprint->ring_count, RRI_LINE / sizeof(uint64_t)),
    };
    uint64_t bytes[RRI_SECTIONS] = {
        [RRI_DESCRIPTION] = rri_description_bytes(blueprint),
        [RRI_CONTROL] = sizeof(struct rri_control),
        [RRI_SEATS] = opts->writers * sizeof(struct rri_seat),
        [RRI_HEADS] = sizeof(struct rri_head) * opts->writers * layout.heads_per_seat,
        [RRI_SLOTS] = opts->readers * sizeof(struct rri_slot),
        [RRI_LEASES] = opts->leases * sizeof(struct rri_lease_word),
        [RRI_CONSUMERS] = opts->consumer_count * sizeof(struct rri_consumer),
        [RRI_CURSORS] = sizeof(uint64_t) * opts->consumer_count * layout.cursors_per_consumer,
        [RRI_LOGS] = sizeof(uint32_t) * opts->readers * layout.log_entries,
    };
    for (uint32_t seat = 0; seat < opts->writers; seat++) {
        struct rri_footprint footprint = rri_footprint(blueprint, seat);
        bytes[RRI_DIRECTORIES] +=
            (footprint.directory_bytes + footprint.heap_directory_bytes) * opts->streams;
        bytes[RRI_ROWS] = rri_plus(bytes[RRI_ROWS], footprint.seat_bytes);
        layout.leaves += footprint.leaves * opts->streams;
    }
    if (opts->prioritized)
        bytes[RRI_PRIORITIES] = rri_times(layout.leaves, sizeof(uint64_t));

    for (size_t i = 0; i < RRI_SECTIONS; i++) {
        uint64_t offset = rri_round_up(layout.bytes, i == RRI_ROWS ? rri_page_bytes() : RRI_LINE);
        layout.sections[i] = (struct rri_extent){offset, bytes[i]};
        layout.bytes = rri_plus(offset, bytes[i]);
    }
    return layout;
}
