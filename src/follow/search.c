#include "follow/search.h"

#include "follow/position.h"
#include "table/counts.h"

/* Above the rank of every number of a float dtype. */
#define NAN_RANK UINT64_MAX

/* 0 for a dtype that is no float. */
static uint64_t bits_of_infinity(rr_dtype dtype)
{
    switch (dtype) {
    case RR_FLOAT16:
        return 0x7c00;
    case RR_BFLOAT16:
        return 0x7f80;
    case RR_FLOAT32:
        return 0x7f800000;
    case RR_FLOAT64:
        return UINT64_C(0x7ff) << 52;
    default:
        return 0;
    }
}

static uint64_t rank_of_value(rr_dtype dtype, const void *value)
{
    uint64_t bits = 0;
    memcpy(&bits, value, rr_dtype_size(dtype));
    uint64_t sign = UINT64_C(1) << (8 * rr_dtype_size(dtype) - 1);
    if (!bits_of_infinity(dtype))
        return dtype >= RR_INT8 && dtype <= RR_INT64 ? bits ^ sign : bits;
    uint64_t magnitude = bits & (sign - 1);
    if (magnitude > bits_of_infinity(dtype))
        return NAN_RANK;
    return bits & sign ? sign - magnitude : sign + magnitude;
}

static bool is_nan(const rr_field *field, uint64_t rank)
{
    return field && bits_of_infinity(field->dtype) && rank == NAN_RANK;
}

int rri_search_for_value(const rr_table *table, const char *name, rr_buf value,
                         struct rri_search *search)
{
    const struct rri_schema *schema = rri_schema_of(table);
    RRI_REQUIRE(value.data);
    int index = rr_field_index(schema->fields, schema->count, name);
    if (index < 0)
        return RR_INVALID;
    const rr_field *field = &schema->fields[index];
    size_t bytes = rr_dtype_size(field->dtype);
    if (field->is_mutable)
        return rri_fail(RR_INVALID, "field \"%s\" is mutable, so its order may change under a seek",
                        name);
    if (schema->columns[index].storage != RRI_IN_ROW || schema->columns[index].bytes != bytes)
        return rri_fail(
            RR_INVALID, "field \"%s\" is %s%s; a seek needs a scalar that is not compressed", name,
            field->compress ? "compressed " : "", field->text ? "text" : rri_type_of(field).text);
    if (value.size != bytes)
        return rri_fail(RR_INVALID, "field \"%s\" is %s, so `at_least` must be %zu bytes, not %zu",
                        name, rr_dtype_name(field->dtype), bytes, value.size);
    *search = (struct rri_search){table, field, rank_of_value(field->dtype, value.data)};
    if (is_nan(field, search->at_least))
        return rri_fail(RR_INVALID, "`at_least` is NaN, and no value is at least that");
    return RR_OK;
}

static uint64_t rank_of_row(const struct rri_search *search, const struct rri_ring *ring,
                            uint64_t seq, bool *damaged)
{
    if (!search->field)
        return rri_steps_through(ring, rri_ring_row(ring, seq, damaged));
    const struct rri_schema *schema = rri_schema_of(search->table);
    size_t index = (size_t)(search->field - schema->fields);
    /* A step's observation is in the row before its own. */
    const char *row = rri_ring_row(ring, index < schema->obs_count ? seq - 1 : seq, damaged);
    return rank_of_value(search->field->dtype, row + schema->columns[index].offset);
}

/* One look at the first row of a range that has a rank. */
struct look {
    uint64_t seq; /* the range's end, if there is no such row */
    uint64_t rank;
    uint64_t first_live; /* if this is past the range's start, the others mean nothing */
};

static struct look look_at(const struct rri_search *search, const struct rri_ring *ring,
                           uint64_t start, uint64_t end, bool *damaged)
{
    struct look look = {.seq = start};
    while (rri_settings_of(search->table)->episodes && look.seq < end &&
           rri_row_step(rri_ring_row(ring, look.seq, damaged)) == 0)
        look.seq++;
    if (look.seq < end)
        look.rank = rank_of_row(search, ring, look.seq, damaged);
    look.first_live = rri_first_start(search->table, rri_oldest_after_reading(ring));
    return look;
}

/* The rank of the first row from `start` on that has one, if that can be told. */
static uint64_t rank_or(uint64_t otherwise, const struct rri_search *search,
                        const struct rri_ring *ring, uint64_t start, uint64_t end)
{
    bool damaged = false;
    struct look look = look_at(search, ring, start, end, &damaged);
    return look.seq < end && look.first_live <= start && !damaged ? look.rank : otherwise;
}

RRI_COLD static int fail_unordered(const struct rri_search *search, const struct rri_ring *ring,
                                   bool has_nan)
{
    uint32_t streams = rri_settings_of(search->table)->streams;
    if (!search->field)
        return rri_fail_damaged(search->table);
    return rri_fail(
        RR_INVALID,
        "field \"%s\" %s in the rows of writer %u, stream %u; a seek needs a field that "
        "never decreases, also from one episode or run of the producer to the next",
        search->field->name, has_nan ? "has a NaN" : "decreases", ring->index / streams,
        ring->index % streams);
}

int rri_search_ring(const struct rri_search *search, const struct rri_ring *ring, uint64_t *seq)
{
    struct rri_bounds bounds = rri_ring_bounds(ring);
    uint64_t low = rri_first_start(search->table, bounds.oldest);
    uint64_t high = bounds.head;
    /* The ends are no help to the search, but they show most clocks that have started again. */
    uint64_t least = low < high ? rank_or(0, search, ring, low, high) : 0;
    uint64_t most = low < high ? rank_or(UINT64_MAX, search, ring, high - 1, high) : UINT64_MAX;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        bool damaged = false;
        struct look look = look_at(search, ring, middle, high, &damaged);
        if (damaged)
            return rri_fail_damaged(search->table);
        if (look.first_live > middle) {
            low = look.first_live;
        } else if (look.seq == high) {
            high = middle;
        } else if (look.rank < least || look.rank > most || is_nan(search->field, look.rank)) {
            return fail_unordered(search, ring, is_nan(search->field, rri_max(look.rank, least)));
        } else if (look.rank >= search->at_least) {
            high = middle;
            most = look.rank;
        } else {
            low = look.seq + 1;
            least = look.rank;
        }
    }
    *seq = high;
    return RR_OK;
}
