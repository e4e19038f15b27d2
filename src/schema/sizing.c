#include "schema/sizing.h"

#include "base/error.h"
#include "format/limits.h"

#define MEBIBYTE (UINT64_C(1) << 20)
#define LARGE_CHUNK MEBIBYTE

/* There each chunk costs a few system calls, a read, and some small folios at its ends. */
#define LARGE_CHUNK_ON_DISK (4 * MEBIBYTE)

/* Small chunks make the spares cheap. Large ones make the writer scan less often, and give a reader
 * longer before its pin is revoked. */
static uint32_t choose_chunk_shift(const struct rri_config *config, uint64_t capacity)
{
    if (config->settings.chunk_rows)
        return rri_log2_down(config->settings.chunk_rows);
    uint64_t row_bytes = config->schema.row.bytes + config->schema.row.box_bytes;
    uint64_t spares = 4 + (uint64_t)config->settings.leases;
    uint64_t rows = rri_max(capacity / (64 * spares), rri_min(16, capacity / (16 * spares)));
    uint64_t least_bytes = rri_min(16384, 4 * LARGE_CHUNK / (spares * config->ring_count));
    uint64_t most_bytes = config->settings.on_disk ? LARGE_CHUNK_ON_DISK : LARGE_CHUNK;
    rows = rri_min(rri_max(rows, least_bytes / row_bytes), most_bytes / row_bytes);
    return (uint32_t)rri_max(rri_log2_down(rows), rri_sub_sat(rri_log2_up(capacity), 29));
}

static struct rri_geometry choose_geometry(const struct rri_config *config, uint64_t capacity)
{
    struct rri_geometry geometry = {capacity, choose_chunk_shift(config, capacity), 0};
    uint64_t chunk_bytes = rri_mul_sat(config->schema.row.bytes + config->schema.row.box_bytes,
                                       UINT64_C(1) << geometry.chunk_shift);
    uint64_t spares = chunk_bytes > LARGE_CHUNK ? 1 : 2;
    geometry.chunks =
        (uint32_t)rri_min(rri_least_chunks(&config->settings, &geometry) + spares, UINT32_MAX);
    return geometry;
}

/* How many rows a heap keeps if none of their values compresses. A block is left as soon as it has
 * less than the encoding room, so a small one wastes much of itself on large values. */
static uint64_t raw_rows_kept(const struct rri_config *config, uint64_t heap, uint64_t block)
{
    uint64_t raw = 0;
    for (size_t i = 0; i < config->schema.count; i++)
        raw += config->schema.fields[i].compress ? config->schema.columns[i].frame : 0;
    if (!raw || block > RRI_MAX_BLOCK_BYTES ||
        heap / block < rri_least_blocks(&config->settings, &config->schema.row))
        return 0;
    uint64_t in_block = 1 + (block - config->schema.row.encoding_room - 1) / raw;
    return (heap / block - RRI_SPARE_BLOCKS) * in_block;
}

/* Small blocks make the spares cheap, and evict little at a time. Large ones take larger values,
 * and share a key among more of them. The smallest heap decides. */
static uint64_t choose_block_bytes(const struct rri_config *config)
{
    const struct rri_settings *settings = &config->settings;
    const struct rri_row_layout *row = &config->schema.row;
    struct rri_capacities rows = rri_capacities_of(settings, config->geometry);
    uint64_t heap = rri_heap_bytes(settings, rows.smallest, rows.total);
    uint64_t bytes = rri_max(heap / 256, rri_min(256 * row->encoding_room, heap / 32));
    if (row->any_variable)
        bytes = rri_max(rri_max(rri_min(heap / 8, MEBIBYTE), rri_min(heap / 16, 64 * MEBIBYTE)),
                        heap / 64);
    bytes = rri_min(rri_min(bytes, heap / rri_least_blocks(settings, row)), RRI_MAX_BLOCK_BYTES);
    bytes = rri_max(UINT64_C(1) << rri_log2_down(bytes), rri_least_block_bytes(settings, row));
    /* A larger block must gain 2% to be worth its coarser evictions. */
    uint64_t best = bytes;
    for (uint64_t larger = 2 * bytes; larger <= 8 * bytes; larger *= 2) {
        uint64_t kept = raw_rows_kept(config, heap, best);
        best = raw_rows_kept(config, heap, larger) > kept + kept / 50 ? larger : best;
    }
    return best;
}

int rri_choose_sizes(struct rri_config *config, uint64_t capacity, const uint64_t *capacities)
{
    struct rri_settings *settings = &config->settings;
    if (capacity && capacities)
        return rri_fail(RR_INVALID, "give `capacity` or `capacities`, not both");
    for (uint32_t seat = 0; seat < settings->writers; seat++) {
        uint64_t rows = capacities ? rri_divide_up(capacities[seat], settings->streams)
                                   : rri_divide_up(capacity, config->ring_count);
        RRI_TRY(rri_check_ring_rows(settings, &config->schema.row, rows));
        config->geometry[seat] = choose_geometry(config, rows);
    }
    if (settings->memory && !settings->block_bytes) {
        settings->block_bytes = choose_block_bytes(config);
        config->chose_block_bytes = true;
    }
    return rri_config_finish(config);
}
