#include "table/table.h"

#include "os/disk.h"
#include "schema/options.h"
#include "table/names.h"

#include <inttypes.h>
#include <stdlib.h>

int rri_table_new(const char *name, rr_table **table)
{
    *table = calloc(1, sizeof **table);
    if (!*table)
        return rri_fail_memory();
    (*table)->shared.fd = -1;
    RRI_POKE(&(*table)->references, 1);
    (*table)->shared.name = (*table)->name = strdup(name);
    return (*table)->name ? RR_OK : rri_fail_memory();
}

static void *section(const rr_table *table, enum rri_section which)
{
    return table->words.at + table->config.layout.sections[which].offset;
}

/* The heap of a ring that has been found. Its directory follows the ring's. */
static struct rri_ring find_heap(const rr_table *table, const struct rri_ring *ring,
                                 const struct rri_ring_sizes *sizes)
{
    const struct rri_settings *settings = rri_settings_of(table);
    uint32_t stream = ring->index % settings->streams;
    return (struct rri_ring){
        .words = ring->words + settings->streams,
        .directory = ring->directory + sizes->directory_bytes / sizeof *ring->directory,
        .rows = ring->rows + (settings->streams - stream) * sizes->ring_bytes +
                stream * sizes->blocks * settings->block_bytes,
        .row_bytes = 1,
        .capacity = (sizes->blocks - RRI_SPARE_BLOCKS) * settings->block_bytes,
        .chunk_shift = rri_log2_down(settings->block_bytes),
        .directory_mask = (uint32_t)(sizes->heap_directory_entries - 1),
        .chunks = (uint32_t)sizes->blocks,
        .index = RR_MAX_RINGS + ring->index, /* which no lease can name */
    };
}

static void find_rings(rr_table *table)
{
    const struct rri_config *config = &table->config;
    struct rri_head *heads = section(table, RRI_HEADS);
    char *directory = section(table, RRI_DIRECTORIES);
    const char *rows = table->rows.at;
    uint64_t leaf = 0;
    uint32_t index = 0;
    for (uint32_t seat = 0; seat < config->settings.writers; seat++) {
        struct rri_ring_sizes sizes = rri_seat_sizes(config, seat);
        for (uint32_t stream = 0; stream < config->settings.streams; stream++, index++) {
            table->rings[index] = (struct rri_ring){
                .words = &heads[stream],
                .directory = (_Atomic uint32_t *)directory,
                .rows = rows + stream * sizes.ring_bytes,
                .row_bytes = config->schema.row.bytes,
                .capacity = config->geometry[seat].capacity,
                .first_leaf = leaf,
                .chunk_shift = config->geometry[seat].chunk_shift,
                .directory_mask = (uint32_t)(sizes.directory_entries - 1),
                .chunks = config->geometry[seat].chunks,
                .index = index,
            };
            if (table->heaps)
                table->heaps[index] = find_heap(table, &table->rings[index], &sizes);
            directory += sizes.directory_bytes + sizes.heap_directory_bytes;
            leaf += sizes.leaves;
        }
        heads += table->config.layout.heads_per_seat;
        rows += sizes.seat_bytes;
    }
}

static int find_boxes(rr_table *table)
{
    struct rri_boxes *boxes = &table->boxes;
    *boxes = (struct rri_boxes){.words = section(table, RRI_BOX_WORDS),
                                .first = section(table, RRI_BOXES),
                                .bytes = rri_schema_of(table)->row.box_bytes,
                                .first_place =
                                    calloc(rri_ring_count(table), sizeof *boxes->first_place)};
    if (!boxes->first_place)
        return rri_fail_memory();
    for (uint32_t i = 0; i < rri_ring_count(table); i++) {
        boxes->first_place[i] = boxes->places;
        boxes->places += (uint64_t)table->rings[i].chunks << table->rings[i].chunk_shift;
    }
    table->updater = section(table, RRI_UPDATER);
    return RR_OK;
}

int rri_table_map(rr_table *table)
{
    struct rri_extent rows = table->config.layout.sections[RRI_ROWS];
    struct rri_shared_words *shared = &table->shared;
    RRI_TRY(rri_map(shared->fd, 0, rows.offset, !table->monitor, &table->words));
    RRI_TRY(rri_map(shared->fd, rows.offset, rows.bytes, false, &table->rows));
    bool has_heaps = rri_schema_of(table)->first_in_heap;
    table->rings = calloc((size_t)rri_ring_count(table) << has_heaps, sizeof *table->rings);
    if (!table->rings)
        return rri_fail_memory();
    table->heaps = has_heaps ? table->rings + rri_ring_count(table) : NULL;
    find_rings(table);
    table->ring_bits = rri_log2_up(rri_ring_count(table));
    shared->read_only = table->monitor;
    shared->control = section(table, RRI_CONTROL);
    shared->slots = section(table, RRI_SLOTS);
    shared->leases = section(table, RRI_LEASES);
    shared->slot_count = rri_settings_of(table)->readers;
    shared->lease_count = rri_settings_of(table)->leases;
    table->seats = section(table, RRI_SEATS);
    table->consumers = section(table, RRI_CONSUMERS);
    table->cursors = section(table, RRI_CURSORS);
    table->logs = section(table, RRI_LOGS);
    table->priorities = section(table, RRI_PRIORITIES);
    if (rri_settings_of(table)->remote) {
        table->sources = section(table, RRI_SEAT_SOURCES);
        table->links = section(table, RRI_RING_LINKS);
    }
    if (rri_schema_of(table)->row.box_bytes)
        RRI_TRY(find_boxes(table));
    shared->on_disk = rri_settings_of(table)->on_disk;
    if (shared->on_disk) {
        table->marks = section(table, RRI_MARKS);
        rri_disk_read_no_more(table->rows.at, table->rows.bytes);
        if (table->updater)
            rri_disk_read_no_more(table->boxes.first,
                                  table->config.layout.sections[RRI_BOXES].bytes);
    }
    RRI_TRY(rri_config_to_opts(&table->config, &table->public_opts));
    bool is_file = rri_is_file(table->name);
    table->public_opts.name = is_file || rri_is_unnamed(table->name) ? NULL : table->name;
    table->public_opts.file = is_file ? table->name : NULL;
    table->public_opts.mode = table->mode;
    return RR_OK;
}

struct rri_extent rri_seat_extent(const rr_table *table, uint32_t seat)
{
    uint64_t start = (uint64_t)(rri_seat_rings(table, seat)->rows - table->rows.at);
    return (struct rri_extent){table->config.layout.sections[RRI_ROWS].offset + start,
                               rri_seat_sizes(&table->config, seat).seat_bytes};
}

static void free_claim(struct rri_claim *claim)
{
    if (claim)
        rri_slot_release(claim);
    free(claim);
}

int rri_borrow_slot(rr_table *table, struct rri_claim **claim)
{
    for (size_t i = 0; i < RRI_IDLE_CLAIMS; i++) {
        if (!RRI_PEEK(&table->idle_claims[i]))
            continue;
        *claim = atomic_exchange(&table->idle_claims[i], NULL);
        if (*claim && rri_lock_is_ours(&(*claim)->lock))
            return RR_OK;
        free_claim(*claim);
    }
    *claim = calloc(1, sizeof **claim);
    if (!*claim)
        return rri_fail_memory();
    int status = rri_slot_claim(&table->shared, RRI_TABLE_SLOT, *claim);
    if (status < 0)
        free(*claim);
    return status;
}

void rri_return_slot(rr_table *table, struct rri_claim *claim)
{
    for (size_t i = 0; i < RRI_IDLE_CLAIMS; i++) {
        struct rri_claim *none = NULL;
        if (atomic_compare_exchange_strong(&table->idle_claims[i], &none, claim))
            return;
    }
    free_claim(claim);
}

rr_table *rr_retain(rr_table *table)
{
    if (table)
        atomic_fetch_add(&table->references, 1);
    return table;
}

void rr_close(rr_table *table)
{
    if (!table || atomic_fetch_sub(&table->references, 1) > 1)
        return;
    int error = errno;
    for (size_t i = 0; i < RRI_IDLE_CLAIMS; i++)
        free_claim(RRI_PEEK(&table->idle_claims[i]));
    rri_unmap(&table->words);
    rri_unmap(&table->rows);
    /* A forked child shares this description, and with it the lock that says "in use". */
    rri_close(table->shared.fd);
    if (table->path && !table->monitor && rri_goes_with_last_user(table->name))
        (void)rri_remove_if_unused(table->path);
    rri_config_free(&table->config);
    free((uint64_t *)table->public_opts.capacities);
    free(RRI_PEEK(&table->latest_view));
    free(table->boxes.first_place);
    free(table->rings);
    free(table->name);
    free(table->path);
    free(table);
    errno = error;
}

const char *rr_table_name(const rr_table *table)
{
    return table ? table->name : NULL;
}

uint64_t rr_table_id(const rr_table *table)
{
    return table ? table->config.id : 0;
}

uint64_t rr_table_capacity(const rr_table *table)
{
    return table ? table->config.layout.capacity : 0;
}

const rr_field *rr_table_fields(const rr_table *table, size_t *field_count)
{
    if (field_count)
        *field_count = table ? rri_schema_of(table)->count : 0;
    return table ? rri_schema_of(table)->fields : NULL;
}

const rr_create_opts *rr_table_opts(const rr_table *table)
{
    return table ? &table->public_opts : NULL;
}

int rri_check_usable(const rr_table *table)
{
    RRI_REQUIRE(table);
    if (table->monitor)
        return rri_fail(RR_INVALID, "table \"%s\" was opened as a monitor, which is read-only",
                        table->name);
    return RR_OK;
}

int rri_check_seat(const rr_table *table, uint32_t seat)
{
    uint32_t seats = rri_settings_of(table)->writers;
    if (seat >= seats)
        return rri_fail(RR_INVALID, "table \"%s\" has writers 0 to %u, and no writer %u",
                        table->name, seats - 1, seat);
    return RR_OK;
}

uint32_t rri_append_writers(char *text, size_t size, const rr_table *table)
{
    struct rri_owner_summary summary = {0};
    for (uint32_t i = 0; i < rri_settings_of(table)->writers && rri_summary_has_room(&summary); i++)
        rri_summary_add(&summary, rri_seat_owner(table, i));
    rri_append_summary(text, size, &summary, "writer");
    return summary.callers;
}

int rri_fail_unknown_id(const rr_table *table, int64_t id, size_t position)
{
    return rri_fail(RR_INVALID,
                    "the id at position %zu, %" PRId64 ", never existed in table \"%s\"", position,
                    id, table->name);
}

int rri_check_id_shapes(const rr_table *table, const int64_t *ids, size_t count)
{
    if (count)
        RRI_REQUIRE(ids);
    for (size_t i = 0; i < count; i++) {
        uint32_t ring;
        uint64_t seq;
        if (RRI_UNLIKELY(!rri_split_id(table, ids[i], &ring, &seq)) && ids[i] != -1)
            return rri_fail(RR_INVALID,
                            "the id at position %zu, %" PRId64 ", %s of table \"%s\"; it may be of "
                            "another table, with more writers or streams",
                            i, ids[i], ids[i] < 0 ? "is negative, so it is no id" : "names no ring",
                            table->name);
    }
    return RR_OK;
}
