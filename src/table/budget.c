#include "table/budget.h"

#include "os/error.h"
#include "os/text.h"

#define MEBIBYTE (UINT64_C(1) << 20)
#define LEAST_BLOCK 64
#define LARGEST_BLOCK (2048 * MEBIBYTE)
#define MOST_BLOCKS (UINT64_C(1) << 24)

static uint64_t ring_memory(const struct rri_blueprint *blueprint, uint32_t seat)
{
    return (uint64_t)((__uint128_t)blueprint->opts.memory * blueprint->shapes[seat].capacity /
                      blueprint->capacity);
}

uint64_t rri_block_count(const struct rri_blueprint *blueprint, uint32_t seat)
{
    return blueprint->opts.block_bytes ? ring_memory(blueprint, seat) / blueprint->opts.block_bytes
                                       : 0;
}

/* All that one call writes to a stream goes into one block. With stacks a block takes two such
 * calls, so that a few blocks hold a whole stack. */
static uint64_t least_block(const struct rri_blueprint *blueprint)
{
    const struct rri_schema *schema = &blueprint->schema;
    uint64_t rows = blueprint->opts.episodes ? 2 + schema->history : 1;
    uint64_t bytes = schema->encoding_room * rows * (schema->history ? 2 : 1);
    return UINT64_C(1) << rri_log2_up(rri_max(bytes + 1, LEAST_BLOCK));
}

/* Enough to keep the fewest rows that a ring can work with, however large they are. */
static uint64_t least_blocks(const struct rri_blueprint *blueprint)
{
    uint64_t rows = rri_max(rri_least_ring_rows(blueprint), 2);
    return RRI_SPARE_BLOCKS + (blueprint->schema.any_variable ? rows : rri_min(rows, 4));
}

/* Small blocks make the spares cheap, and evict little at a time. Large ones take larger values,
 * and share a key among more of them. */
static uint64_t preferred_block(const struct rri_blueprint *blueprint, uint64_t memory)
{
    uint64_t bytes =
        rri_max(memory / 256, rri_min(256 * blueprint->schema.encoding_room, memory / 32));
    if (blueprint->schema.any_variable)
        bytes = rri_max(rri_max(rri_min(memory / 8, MEBIBYTE), rri_min(memory / 16, 64 * MEBIBYTE)),
                        memory / 64);
    bytes = rri_min(rri_min(bytes, memory / least_blocks(blueprint)), LARGEST_BLOCK);
    return rri_max(UINT64_C(1) << rri_log2_down(bytes), least_block(blueprint));
}

static int check_block(const struct rri_blueprint *blueprint, uint64_t bytes,
                       uint64_t largest_memory)
{
    if (least_block(blueprint) > LARGEST_BLOCK)
        return rri_fail(
            RR_INVALID,
            "the compressed fields are too large: they need blocks of %s, and the limit is %s",
            rri_bytes(least_block(blueprint)).text, rri_bytes(LARGEST_BLOCK).text);
    uint64_t least =
        rri_max(least_block(blueprint), UINT64_C(1) << rri_log2_up(largest_memory / MOST_BLOCKS));
    if (bytes & (bytes - 1) || bytes < least || bytes > LARGEST_BLOCK)
        return rri_fail(
            RR_INVALID,
            "with this `memory`, `block_bytes` must be a power of two from %s to %s, not %s",
            rri_number(least).text, rri_number(LARGEST_BLOCK).text, rri_number(bytes).text);
    return RR_OK;
}

int rri_choose_blocks(struct rri_blueprint *blueprint)
{
    rr_create_opts *opts = &blueprint->opts;
    const struct rri_schema *schema = &blueprint->schema;
    if (!schema->first_in_heap && (opts->memory || opts->block_bytes))
        return rri_fail(RR_INVALID,
                        "`%s` is for compressed and variable-length fields, and there is none",
                        opts->memory ? "memory" : "block_bytes");
    if (!schema->first_in_heap)
        return RR_OK;
    const rr_field *field = &schema->fields[schema->first_in_heap - schema->columns];
    if (opts->memory == 0)
        return rri_fail(RR_INVALID,
                        "field \"%s\" is %s, so the table needs `memory`: the bytes to set aside "
                        "for such values",
                        field->name, field->compress ? "compressed" : "variable-length");
    uint32_t smallest = 0;
    uint64_t largest_memory = 0;
    for (uint32_t seat = 0; seat < opts->writers; seat++) {
        if (blueprint->shapes[seat].capacity < blueprint->shapes[smallest].capacity)
            smallest = seat;
        largest_memory = rri_max(largest_memory, ring_memory(blueprint, seat));
    }
    if (opts->block_bytes == 0)
        opts->block_bytes = preferred_block(blueprint, ring_memory(blueprint, smallest));
    RRI_TRY(check_block(blueprint, opts->block_bytes, largest_memory));
    if (rri_block_count(blueprint, smallest) >= least_blocks(blueprint))
        return RR_OK;
    uint64_t least =
        rri_times(least_blocks(blueprint) * opts->block_bytes,
                  rri_divide_up(blueprint->capacity, blueprint->shapes[smallest].capacity));
    return rri_fail(
        RR_INVALID,
        "a `memory` of %s is too small: these fields and rings need at least %s bytes (%s)",
        rri_bytes(opts->memory).text, rri_number(least).text, rri_bytes(least).text);
}
