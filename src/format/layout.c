#include "format/layout.h"

#include "base/error.h"
#include "base/text.h"
#include "format/remote.h"
#include "format/words.h"
#include "os/shm.h"

struct rri_capacities rri_capacities_of(const struct rri_settings *settings,
                                        const struct rri_geometry *geometry)
{
    struct rri_capacities rows = {.smallest = UINT64_MAX};
    for (uint32_t seat = 0; seat < settings->writers; seat++) {
        rows.total += geometry[seat].capacity * settings->streams;
        rows.smallest = rri_min(rows.smallest, geometry[seat].capacity);
        rows.largest = rri_max(rows.largest, geometry[seat].capacity);
    }
    return rows;
}

uint64_t rri_heap_bytes(const struct rri_settings *settings, uint64_t ring_rows,
                        uint64_t table_rows)
{
    return (uint64_t)((__uint128_t)settings->memory * ring_rows / table_rows);
}

static uint64_t page_of(const struct rri_settings *settings)
{
    return settings->on_disk ? RRI_DISK_PAGE : rri_page_bytes();
}

struct rri_ring_sizes rri_ring_sizes(const struct rri_settings *settings,
                                     const struct rri_layout *layout,
                                     const struct rri_geometry *seat)
{
    uint64_t rows = (uint64_t)seat->chunks << seat->chunk_shift;
    struct rri_ring_sizes sizes = {
        .ring_bytes = rri_round_up(rri_mul_sat(rows, layout->row_bytes), RRI_LINE),
        .directory_entries = UINT64_C(1) << rri_log2_up(seat->chunks),
        .leaves = seat->capacity + (UINT64_C(1) << seat->chunk_shift),
    };
    if (settings->memory) {
        sizes.blocks =
            rri_heap_bytes(settings, seat->capacity, layout->capacity) / settings->block_bytes;
        sizes.heap_directory_entries = UINT64_C(1) << rri_log2_up(sizes.blocks);
    }
    sizes.directory_bytes = rri_round_up(sizes.directory_entries * sizeof(uint32_t), RRI_LINE);
    sizes.heap_directory_bytes =
        rri_round_up(sizes.heap_directory_entries * sizeof(uint32_t), RRI_LINE);
    uint64_t stream_bytes = rri_add_sat(sizes.ring_bytes, sizes.blocks * settings->block_bytes);
    sizes.seat_bytes =
        rri_round_up(rri_mul_sat(stream_bytes, settings->streams), page_of(settings));
    return sizes;
}

/* A sampler that falls a whole log behind reads every priority. So a log holds a large batch,
 * unless the table is so small that reading it costs little more, and then grows with the table. */
static uint32_t log_entries_for(uint64_t capacity)
{
    uint64_t entries = rri_max(rri_min(capacity / 32, 8192), rri_min(capacity / 128, 65536));
    return 1U << rri_log2_up(rri_max(entries, 64));
}

static void append_section(struct rri_layout *layout, size_t section, uint64_t bytes,
                           uint64_t alignment)
{
    layout->sections[section] = (struct rri_extent){rri_round_up(layout->bytes, alignment), bytes};
    layout->bytes = rri_add_sat(layout->sections[section].offset, bytes);
}

int rri_lay_out(const struct rri_settings *settings, const struct rri_geometry *geometry,
                const struct rri_row_layout *row, uint64_t name_bytes, struct rri_layout *layout)
{
    uint64_t capacity = rri_capacities_of(settings, geometry).total;
    *layout = (struct rri_layout){
        .capacity = capacity,
        .row_bytes = row->bytes,
        .log_entries = settings->prioritized ? log_entries_for(capacity) : 0,
        .heads_per_seat = (uint32_t)rri_round_up(settings->streams * (settings->memory ? 2 : 1),
                                                 RRI_LINE / sizeof(struct rri_head)),
        .cursors_per_consumer = (uint32_t)rri_round_up(settings->writers * settings->streams,
                                                       RRI_LINE / sizeof(uint64_t)),
    };
    uint64_t bytes[RRI_SECTIONS] = {
        [RRI_HEADER] = rri_bytes_before_names(settings) + name_bytes,
        [RRI_CONTROL] = sizeof(struct rri_control),
        [RRI_SEATS] = sizeof(struct rri_seat) * settings->writers,
        [RRI_HEADS] = sizeof(struct rri_head) * settings->writers * layout->heads_per_seat,
        [RRI_SLOTS] = sizeof(struct rri_slot) * settings->readers,
        [RRI_LEASES] = sizeof(struct rri_lease_word) * settings->leases,
        [RRI_CONSUMERS] = sizeof(struct rri_consumer) * settings->consumer_count,
        [RRI_CURSORS] = sizeof(uint64_t) * settings->consumer_count * layout->cursors_per_consumer,
        [RRI_LOGS] = sizeof(uint32_t) * settings->readers * layout->log_entries,
    };
    for (uint32_t seat = 0; seat < settings->writers; seat++) {
        struct rri_ring_sizes sizes = rri_ring_sizes(settings, layout, &geometry[seat]);
        bytes[RRI_DIRECTORIES] +=
            (sizes.directory_bytes + sizes.heap_directory_bytes) * settings->streams;
        bytes[RRI_ROWS] = rri_add_sat(bytes[RRI_ROWS], sizes.seat_bytes);
        layout->leaves += sizes.leaves * settings->streams;
        layout->places = rri_add_sat(layout->places, rri_mul_sat((uint64_t)geometry[seat].chunks
                                                                     << geometry[seat].chunk_shift,
                                                                 settings->streams));
    }
    if (settings->prioritized)
        bytes[RRI_PRIORITIES] = rri_mul_sat(layout->leaves, sizeof(uint64_t));
    if (settings->remote) {
        bytes[RRI_SEAT_SOURCES] = sizeof(struct rri_seat_sources) * settings->writers;
        bytes[RRI_RING_LINKS] =
            sizeof(struct rri_ring_links) * settings->writers * settings->streams;
    }
    if (row->box_bytes) {
        bytes[RRI_UPDATER] = sizeof(struct rri_updater_seat);
        bytes[RRI_BOX_WORDS] = rri_mul_sat(layout->places, sizeof(uint64_t));
        bytes[RRI_BOXES] = rri_mul_sat(rri_add_sat(layout->places, 1), row->box_bytes);
    }
    if (settings->on_disk)
        bytes[RRI_MARKS] = sizeof(uint64_t) * (settings->writers + 1);

    for (size_t section = 0; section < RRI_SECTIONS; section++) {
        if (section < RRI_ROWS || (section > RRI_ROWS && bytes[section]))
            append_section(layout, section, bytes[section],
                           settings->on_disk ? RRI_DISK_PAGE : RRI_LINE);
    }
    append_section(layout, RRI_ROWS, bytes[RRI_ROWS], page_of(settings));

    if (layout->bytes > INT64_MAX)
        return rri_fail(RR_INVALID, "the size of %s rows of %s overflows",
                        rri_number(capacity).text, rri_bytes(row->bytes + row->box_bytes).text);
    /* The other half of a box word is its counter. */
    if (row->box_bytes && layout->places > UINT32_MAX)
        return rri_fail(
            RR_INVALID,
            "with a mutable field, a table's capacity is limited to about 4,000,000,000");
    /* An entry of a log names a leaf in 32 bits. */
    if (settings->prioritized && layout->leaves > UINT32_MAX)
        return rri_fail(RR_INVALID,
                        "a prioritized table's capacity is limited to about 4,000,000,000");
    return RR_OK;
}
