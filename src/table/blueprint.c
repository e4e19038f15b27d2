#include "table/blueprint.h"

#include "os/text.h"
#include "table/budget.h"
#include "table/names.h"
#include "table/options.h"
#include "table/row.h"

#include <math.h>
#include <stdlib.h>

#define MAX_RING_ROWS (UINT64_C(1) << 44)
#define MAX_CHUNK_SHIFT 30
#define MAX_CHUNKS (UINT64_C(1) << 31)
#define LARGE_CHUNK (UINT64_C(1) << 20)

static int check_range(const char *option, uint64_t value, uint64_t least, uint64_t most)
{
    if (value < least || value > most)
        return rri_fail(RR_INVALID, "`%s` must be from %s to %s, not %s", option,
                        rri_number(least).text, rri_number(most).text, rri_number(value).text);
    return RR_OK;
}

static int check_pacing(const rr_create_opts *opts)
{
    if (!isfinite(opts->samples_per_insert) || opts->samples_per_insert < 0)
        return rri_fail(RR_INVALID, "`samples_per_insert` must be positive and finite, not %g",
                        opts->samples_per_insert);
    if (opts->samples_per_insert == 0 && opts->error_buffer != 0)
        return rri_fail(RR_INVALID, "`error_buffer` needs `samples_per_insert`");
    if (opts->samples_per_insert > 0 &&
        !(isfinite(opts->error_buffer) && opts->error_buffer >= 0.5))
        return rri_fail(RR_INVALID,
                        "`samples_per_insert` needs a finite `error_buffer` of at least half a "
                        "batch, not %g",
                        opts->error_buffer);
    return RR_OK;
}

static int check_options(const rr_create_opts *opts)
{
    RRI_CHECK_RESERVED(opts);
    RRI_TRY(check_range("writers", opts->writers, 1, RR_MAX_RINGS));
    RRI_TRY(check_range("streams", opts->streams, 1, RR_MAX_RINGS));
    RRI_TRY(
        check_range("writers * streams", (uint64_t)opts->writers * opts->streams, 1, RR_MAX_RINGS));
    RRI_TRY(check_range("readers", opts->readers, 1, RR_MAX_READERS));
    RRI_TRY(check_range("leases", opts->leases, 0, RR_MAX_LEASES));
    RRI_TRY(check_range("consumers", opts->consumer_count, 0, RR_MAX_CONSUMERS));
    RRI_TRY(check_range("if_exists", opts->if_exists, 0, RR_IF_EXISTS_REPLACE));
    RRI_TRY(check_range("chunk_rows", opts->chunk_rows, 0, UINT64_C(1) << MAX_CHUNK_SHIFT));
    if (opts->chunk_rows & (opts->chunk_rows - 1))
        return rri_fail(RR_INVALID, "`chunk_rows` must be a power of two, not %u",
                        opts->chunk_rows);
    if (opts->mode > 0777 || (opts->mode & 0600) != 0600)
        return rri_fail(RR_INVALID,
                        "`mode` must be at most 0777, and let the owner read and write; got %#o",
                        opts->mode);
    if (opts->stall_timeout_ns < 0)
        return rri_fail(RR_INVALID, "`stall_timeout` is negative");
    return check_pacing(opts);
}

static int copy_consumers(rr_create_opts *own, const rr_create_opts *opts)
{
    if (opts->consumer_count == 0)
        return RR_OK;
    RRI_REQUIRE(opts->consumers);
    const char **names = calloc(opts->consumer_count, sizeof *names);
    own->consumers = names;
    if (!names)
        return rri_fail_memory();
    for (uint32_t i = 0; i < opts->consumer_count; i++) {
        RRI_TRY(rri_check_name("consumer", opts->consumers[i]));
        for (uint32_t j = 0; j < i; j++) {
            if (strcmp(names[j], opts->consumers[i]) == 0)
                return rri_fail(RR_INVALID, "there are two consumers named \"%s\"", names[j]);
        }
        names[i] = strdup(opts->consumers[i]);
        if (!names[i])
            return rri_fail_memory();
        own->consumer_count++;
    }
    return RR_OK;
}

uint64_t rri_least_ring_rows(const struct rri_blueprint *blueprint)
{
    if (!blueprint->opts.episodes)
        return 1;
    /* A reset and a step; and beside them, what a consumer's next step starts from. */
    uint64_t reset = 1 + (uint64_t)blueprint->schema.history;
    return reset + 1 + (blueprint->opts.consumer_count ? reset : 0);
}

static uint64_t most_ring_rows(const struct rri_blueprint *blueprint)
{
    return blueprint->opts.episodes ? RRI_MAX_EPISODE_ROWS : MAX_RING_ROWS;
}

/* Small chunks make the spares cheap. Large ones make the writer scan less often, and give a reader
 * longer before its pin is revoked. */
static uint32_t choose_chunk_shift(const struct rri_blueprint *blueprint, uint64_t capacity)
{
    if (blueprint->opts.chunk_rows)
        return rri_log2_down(blueprint->opts.chunk_rows);
    uint64_t row_bytes = blueprint->schema.row_bytes;
    uint64_t spares = 4 + (uint64_t)blueprint->opts.leases;
    uint64_t rows = rri_max(capacity / (64 * spares), rri_min(16, capacity / (16 * spares)));
    uint64_t least_bytes = rri_min(16384, 4 * LARGE_CHUNK / (spares * blueprint->ring_count));
    rows = rri_min(rri_max(rows, least_bytes / row_bytes), LARGE_CHUNK / row_bytes);
    return (uint32_t)rri_max(rri_log2_down(rows), rri_less(rri_log2_up(capacity), 29));
}

/* The live rows, the chunk being filled, and one for each lease. */
static uint64_t least_chunks(const struct rri_blueprint *blueprint, const struct rri_shape *shape)
{
    return rri_divide_up(shape->capacity, UINT64_C(1) << shape->chunk_shift) + 1 +
           blueprint->opts.leases;
}

bool rri_shape_is_sound(const struct rri_blueprint *blueprint, uint32_t seat,
                        const struct rri_shape *shape)
{
    return shape->capacity == blueprint->shapes[seat].capacity &&
           shape->chunk_shift <= MAX_CHUNK_SHIFT && shape->chunks <= MAX_CHUNKS &&
           shape->chunks >= least_chunks(blueprint, shape);
}

static int shape_seat(struct rri_blueprint *blueprint, uint32_t seat, uint64_t capacity)
{
    uint64_t least = rri_least_ring_rows(blueprint);
    if (capacity < least)
        return rri_fail(RR_INVALID, "the capacity gives a ring %s rows, but it needs at least %s",
                        rri_number(capacity).text, rri_number(least).text);
    if (capacity > most_ring_rows(blueprint))
        return rri_fail(RR_INVALID, "the capacity gives a ring %s rows; the limit is %s",
                        rri_number(capacity).text, rri_number(most_ring_rows(blueprint)).text);
    struct rri_shape *shape = &blueprint->shapes[seat];
    shape->capacity = capacity;
    shape->chunk_shift = choose_chunk_shift(blueprint, capacity);
    bool large =
        rri_times(blueprint->schema.row_bytes, UINT64_C(1) << shape->chunk_shift) > LARGE_CHUNK;
    uint64_t chunks = least_chunks(blueprint, shape) + (large ? 1 : 2);
    if (chunks > MAX_CHUNKS)
        return rri_fail(RR_INVALID, "`chunk_rows` is too small for a ring of %s rows",
                        rri_number(capacity).text);
    shape->chunks = (uint32_t)chunks;
    ((uint64_t *)blueprint->opts.capacities)[seat] = capacity * blueprint->opts.streams;
    return RR_OK;
}

static int shape_rings(struct rri_blueprint *blueprint, uint64_t capacity,
                       const uint64_t *capacities)
{
    const rr_create_opts *opts = &blueprint->opts;
    blueprint->capacity = 0;
    for (uint32_t seat = 0; seat < opts->writers; seat++) {
        RRI_TRY(shape_seat(blueprint, seat,
                           capacities ? rri_divide_up(capacities[seat], opts->streams)
                                      : rri_divide_up(capacity, blueprint->ring_count)));
        blueprint->capacity += opts->capacities[seat];
    }
    return RR_OK;
}

bool rri_blueprint_resize(struct rri_blueprint *blueprint, uint64_t capacity)
{
    return shape_rings(blueprint, capacity, NULL) == RR_OK;
}

int rri_blueprint_build(struct rri_blueprint *blueprint, const rr_field *fields, size_t field_count,
                        uint64_t capacity, const rr_create_opts *opts)
{
    RRI_TRY(check_options(opts));
    if (capacity && opts->capacities)
        return rri_fail(RR_INVALID, "give `capacity` or `capacities`, not both");
    rr_create_opts *own = &blueprint->opts;
    *own = *opts;
    own->size = sizeof *own;
    own->name = NULL;
    own->consumers = NULL;
    own->consumer_count = 0;
    own->capacities = calloc(opts->writers, sizeof *own->capacities);
    blueprint->shapes = calloc(opts->writers, sizeof *blueprint->shapes);
    if (!own->capacities || !blueprint->shapes)
        return rri_fail_memory();
    blueprint->ring_count = opts->writers * opts->streams;
    RRI_TRY(copy_consumers(own, opts));
    RRI_TRY(rri_schema_build(&blueprint->schema, fields, field_count, opts->episodes));
    RRI_TRY(shape_rings(blueprint, capacity, opts->capacities));
    RRI_TRY(rri_choose_blocks(blueprint));

    uint64_t most = blueprint->capacity - (opts->episodes ? blueprint->ring_count : 0);
    if (opts->min_size > most)
        return rri_fail(RR_INVALID,
                        "`min_size` is %s, but at this capacity the table holds at most %s",
                        rri_number(opts->min_size).text, rri_number(most).text);
    return RR_OK;
}

void rri_blueprint_free(struct rri_blueprint *blueprint)
{
    rri_schema_free(&blueprint->schema);
    for (uint32_t i = 0; i < blueprint->opts.consumer_count; i++)
        free((char *)blueprint->opts.consumers[i]);
    free((char **)blueprint->opts.consumers);
    free((uint64_t *)blueprint->opts.capacities);
    free(blueprint->shapes);
    *blueprint = (struct rri_blueprint){0};
}

static bool same_fields(const struct rri_schema *a, const struct rri_schema *b)
{
    for (size_t i = 0; i < a->count && a->count == b->count; i++) {
        const rr_field *x = &a->fields[i];
        const rr_field *y = &b->fields[i];
        if (strcmp(x->name, y->name) != 0 || x->dtype != y->dtype || x->stacked != y->stacked ||
            x->finite != y->finite || x->compress != y->compress ||
            memcmp(x->shape, y->shape, sizeof x->shape) != 0)
            return false;
    }
    return a->count == b->count;
}

static bool same_consumers(const rr_create_opts *a, const rr_create_opts *b)
{
    for (uint32_t i = 0; i < a->consumer_count && a->consumer_count == b->consumer_count; i++) {
        if (strcmp(a->consumers[i], b->consumers[i]) != 0)
            return false;
    }
    return a->consumer_count == b->consumer_count;
}

const char *rri_blueprint_difference(const struct rri_blueprint *a, const struct rri_blueprint *b)
{
    const rr_create_opts *x = &a->opts;
    const rr_create_opts *y = &b->opts;
    const struct {
        const char *what;
        bool same;
    } checks[] = {
        {"fields", same_fields(&a->schema, &b->schema)},
        {"episodes", x->episodes == y->episodes},
        {"writers", x->writers == y->writers},
        {"streams", x->streams == y->streams},
        {"capacity", x->writers == y->writers &&
                         memcmp(x->capacities, y->capacities, x->writers * sizeof(uint64_t)) == 0},
        {"readers", x->readers == y->readers},
        {"leases", x->leases == y->leases},
        {"consumers", same_consumers(x, y)},
        {"prioritized", x->prioritized == y->prioritized},
        {"min_size", x->min_size == y->min_size},
        {"samples_per_insert", x->samples_per_insert == y->samples_per_insert},
        {"error_buffer", x->error_buffer == y->error_buffer},
        {"stall_timeout", x->stall_timeout_ns == y->stall_timeout_ns},
        {"chunk_rows", x->chunk_rows == y->chunk_rows},
        {"memory", x->memory == y->memory},
        {"block_bytes", x->block_bytes == y->block_bytes},
    };
    for (size_t i = 0; i < RRI_COUNT_OF(checks); i++) {
        if (!checks[i].same)
            return checks[i].what;
    }
    return NULL;
}
