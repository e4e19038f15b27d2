#include "format/limits.h"

#include "base/error.h"
#include "base/text.h"
#include "format/layout.h"

#include <math.h>

#define MAX_RING_ROWS (UINT64_C(1) << 44)
/* A row of episodes holds the low 32 bits of its ring's count of steps. In a ring of no more rows
 * than this, those bits tell the whole count: see rri_steps_through(). */
#define MAX_EPISODE_RING_ROWS (UINT64_C(1) << 30)
#define MAX_CHUNK_SHIFT 30
#define MAX_CHUNKS (UINT64_C(1) << 31)
#define LEAST_BLOCK_BYTES 64
#define MAX_BLOCKS (UINT64_C(1) << 24)

int rri_check_range(const char *option, uint64_t value, uint64_t least, uint64_t most)
{
    if (value < least || value > most)
        return rri_fail(RR_INVALID, "`%s` must be from %s to %s, not %s", option,
                        rri_number(least).text, rri_number(most).text, rri_number(value).text);
    return RR_OK;
}

static int check_pacing(const struct rri_settings *settings)
{
    double ratio = settings->samples_per_insert;
    if (!isfinite(ratio) || ratio < 0)
        return rri_fail(RR_INVALID, "`samples_per_insert` must be positive and finite, not %g",
                        ratio);
    if (ratio == 0 && settings->error_buffer != 0)
        return rri_fail(RR_INVALID, "`error_buffer` needs `samples_per_insert`");
    if (ratio > 0 && !(isfinite(settings->error_buffer) && settings->error_buffer >= 0.5))
        return rri_fail(RR_INVALID,
                        "`samples_per_insert` needs a finite `error_buffer` of at least half a "
                        "batch, not %g",
                        settings->error_buffer);
    return RR_OK;
}

int rri_check_settings(const struct rri_settings *settings)
{
    uint64_t rings = (uint64_t)settings->writers * settings->streams;
    RRI_TRY(rri_check_range("writers", settings->writers, 1, RR_MAX_RINGS));
    RRI_TRY(rri_check_range("streams", settings->streams, 1, RR_MAX_RINGS));
    RRI_TRY(rri_check_range("writers * streams", rings, 1, RR_MAX_RINGS));
    RRI_TRY(rri_check_range("readers", settings->readers, 1, RR_MAX_READERS));
    RRI_TRY(rri_check_range("leases", settings->leases, 0, RR_MAX_LEASES));
    RRI_TRY(rri_check_range("consumers", settings->consumer_count, 0, RR_MAX_CONSUMERS));
    RRI_TRY(rri_check_range("chunk_rows", settings->chunk_rows, 0, UINT64_C(1) << MAX_CHUNK_SHIFT));
    if (settings->chunk_rows & (settings->chunk_rows - 1))
        return rri_fail(RR_INVALID, "`chunk_rows` must be a power of two, not %u",
                        settings->chunk_rows);
    if (settings->stall_timeout_ns < 0)
        return rri_fail(RR_INVALID, "`stall_timeout` is negative");
    if (settings->field_count < 1 || settings->field_count > RR_MAX_FIELDS)
        return rri_fail(RR_INVALID, "a table has 1 to %d fields, not %u", RR_MAX_FIELDS,
                        settings->field_count);
    return check_pacing(settings);
}

uint64_t rri_least_ring_rows(const struct rri_settings *settings, const struct rri_row_layout *row)
{
    if (!settings->episodes)
        return 1;
    /* A reset and a step. A named consumer also holds back the rows that its next step starts from,
     * which are as many as a reset writes. */
    uint64_t reset = 1 + (uint64_t)row->history;
    return reset + 1 + (settings->consumer_count ? reset : 0);
}

int rri_check_ring_rows(const struct rri_settings *settings, const struct rri_row_layout *row,
                        uint64_t rows)
{
    uint64_t least = rri_least_ring_rows(settings, row);
    uint64_t most = settings->episodes ? MAX_EPISODE_RING_ROWS : MAX_RING_ROWS;
    if (rows < least)
        return rri_fail(RR_INVALID, "the capacity gives a ring %s rows, but it needs at least %s",
                        rri_number(rows).text, rri_number(least).text);
    if (rows > most)
        return rri_fail(RR_INVALID, "the capacity gives a ring %s rows; the limit is %s",
                        rri_number(rows).text, rri_number(most).text);
    return RR_OK;
}

/* Those of the live rows, the one being filled, and one for each lease. */
uint64_t rri_least_chunks(const struct rri_settings *settings, const struct rri_geometry *geometry)
{
    return rri_divide_up(geometry->capacity, UINT64_C(1) << geometry->chunk_shift) + 1 +
           settings->leases;
}

/* All that one call writes to a stream goes into one block. With stacks a block takes two such
 * calls, so that a few blocks hold a whole stack. */
uint64_t rri_least_block_bytes(const struct rri_settings *settings,
                               const struct rri_row_layout *row)
{
    uint64_t rows = settings->episodes ? 2 + row->history : 1;
    uint64_t bytes = row->encoding_room * rows * (row->history ? 2 : 1);
    return UINT64_C(1) << rri_log2_up(rri_max(bytes + 1, LEAST_BLOCK_BYTES));
}

/* Enough to keep the fewest rows that a ring can work with, however large they are. */
uint64_t rri_least_blocks(const struct rri_settings *settings, const struct rri_row_layout *row)
{
    uint64_t rows = rri_max(rri_least_ring_rows(settings, row), 2);
    return RRI_SPARE_BLOCKS + (row->any_variable ? rows : rri_min(rows, 4));
}

static int check_heaps(const struct rri_settings *settings, const struct rri_row_layout *row,
                       const struct rri_capacities *rows)
{
    uint64_t bytes = settings->block_bytes;
    uint64_t least = rri_least_block_bytes(settings, row);
    if (least > RRI_MAX_BLOCK_BYTES)
        return rri_fail(
            RR_INVALID,
            "the compressed fields are too large: they need blocks of %s, and the limit is %s",
            rri_bytes(least).text, rri_bytes(RRI_MAX_BLOCK_BYTES).text);
    uint64_t largest_heap = rri_heap_bytes(settings, rows->largest, rows->total);
    least = rri_max(least, UINT64_C(1) << rri_log2_up(largest_heap / MAX_BLOCKS));
    if (bytes & (bytes - 1) || bytes < least || bytes > RRI_MAX_BLOCK_BYTES)
        return rri_fail(
            RR_INVALID,
            "with this `memory`, `block_bytes` must be a power of two from %s to %s, not %s",
            rri_number(least).text, rri_number(RRI_MAX_BLOCK_BYTES).text, rri_number(bytes).text);
    uint64_t blocks = rri_least_blocks(settings, row);
    if (rri_heap_bytes(settings, rows->smallest, rows->total) / bytes >= blocks)
        return RR_OK;
    uint64_t memory = rri_mul_sat(blocks * bytes, rri_divide_up(rows->total, rows->smallest));
    return rri_fail(
        RR_INVALID,
        "a `memory` of %s is too small: these fields and rings need at least %s bytes (%s)",
        rri_bytes(settings->memory).text, rri_number(memory).text, rri_bytes(memory).text);
}

int rri_check_sizes(const struct rri_settings *settings, const struct rri_row_layout *row,
                    const struct rri_geometry *geometry)
{
    for (const struct rri_geometry *seat = geometry; seat < geometry + settings->writers; seat++) {
        RRI_TRY(rri_check_ring_rows(settings, row, seat->capacity));
        if (seat->chunks > MAX_CHUNKS)
            return rri_fail(RR_INVALID, "`chunk_rows` is too small for a ring of %s rows",
                            rri_number(seat->capacity).text);
        if (seat->chunk_shift > MAX_CHUNK_SHIFT || seat->chunks < rri_least_chunks(settings, seat))
            return rri_fail(RR_INVALID, "the rings of writer %td have an impossible shape",
                            seat - geometry);
    }
    struct rri_capacities rows = rri_capacities_of(settings, geometry);
    if (settings->memory)
        RRI_TRY(check_heaps(settings, row, &rows));
    /* The oldest row of a ring of episodes is no step that can be drawn. */
    uint64_t most = rows.total - (settings->episodes ? settings->writers * settings->streams : 0);
    if (settings->min_size > most)
        return rri_fail(RR_INVALID,
                        "`min_size` is %s, but at this capacity the table holds at most %s",
                        rri_number(settings->min_size).text, rri_number(most).text);
    return RR_OK;
}
