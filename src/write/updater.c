/* The updater, which changes mutable fields: see ring/boxes.h. */
#include "base/sized.h"
#include "base/text.h"
#include "format/row.h"
#include "table/ahead.h"
#include "table/marks.h"
#include "write/call.h"

#include <stdlib.h>

/* The words of rows this far ahead are asked for. */
#define AHEAD 8

/* A disk is asked for this many rows' boxes at once. */
#define ASKED_AT_ONCE 256

struct rr_updater {
    rr_table *table;
    struct rri_lock lock;
    bool seated;
    uint64_t spare;
    struct rri_copier copier;
    bool past_cache; /* in this call */
};

static int try_seat(void *argument)
{
    return rri_lock_try(((rr_updater *)argument)->lock.fd, RRI_UPDATER_BYTE);
}

static void explain_seat(const struct rri_wait *wait, char *text, size_t size)
{
    const rr_table *table = wait->context;
    struct rri_owner_status owner = rri_updater_owner(table);
    rri_append(text, size, "the updater's seat of table \"%s\", which is held by ", table->name);
    rri_append_owner(text, size, &owner);
    rri_append(text, size, "; a table has one updater at a time");
}

static int take_seat(rr_updater *updater, int64_t timeout_ns)
{
    const rr_table *table = updater->table;
    struct rri_wait wait = {.shared = &table->shared,
                            .timeout_ns = timeout_ns,
                            .explain = explain_seat,
                            .context = table};
    RRI_TRY(rri_lock_open(&updater->lock, table->shared.fd));
    RRI_TRY(rri_await_lock(&wait, try_seat, updater));
    int status = rri_find_spare(&table->boxes, &updater->spare);
    if (status == RR_CORRUPT)
        return rri_fail(status, "table \"%s\" is damaged: %s", table->name, rr_last_error());
    RRI_TRY(status);
    RRI_TRY(rri_set_mark(table, rri_updater_mark(table)));
    rri_tally(&table->updater->takeovers, RRI_PEEK(&table->updater->owner.pid) != 0);
    rri_owner_enter(&table->updater->owner);
    updater->seated = true;
    return RR_OK;
}

int rr_updater_open(rr_table *table, const rr_updater_opts *opts, rr_updater **updater)
{
    RRI_REQUIRE(updater);
    *updater = NULL;
    RRI_TRY(rri_check_usable(table));
    RRI_TAKE_OPTS(opts, rr_updater_opts);
    RRI_TRY(rri_check_timeout(opts->timeout_ns));
    if (!table->updater)
        return rri_fail(RR_INVALID,
                        "table \"%s\" has no field that can change; create it with one that is "
                        "mutable",
                        table->name);
    rr_updater *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return rri_fail_memory();
    fresh->table = rr_retain(table);
    fresh->copier = rri_copier_for(RRI_RELAY_BYTES, rri_simd());
    int status = take_seat(fresh, opts->timeout_ns);
    if (status < 0)
        rr_updater_close(fresh);
    else
        *updater = fresh;
    return status;
}

void rr_updater_close(rr_updater *updater)
{
    if (!updater)
        return;
    if (updater->seated && rri_lock_is_ours(&updater->lock)) {
        rri_owner_leave(&updater->table->updater->owner);
        rri_clear_mark(updater->table, rri_updater_mark(updater->table));
    }
    rri_lock_close(&updater->lock);
    rr_close(updater->table);
    free(updater);
}

static bool is_given(rr_buf values)
{
    return values.data || values.size;
}

static int check_values(const struct rri_schema *schema, const rr_buf *values, size_t field_count,
                        size_t count)
{
    if (!values || field_count != schema->count)
        return rri_explain_buffers(schema->fields, schema->count, values, field_count, count,
                                   false);
    bool any = false;
    for (size_t i = 0; i < schema->count; i++) {
        if (!is_given(values[i]))
            continue;
        if (!schema->fields[i].is_mutable)
            return rri_fail(RR_INVALID,
                            "field \"%s\" cannot change; create the table with it as mutable",
                            schema->fields[i].name);
        if (values[i].size != rri_mul_sat(schema->columns[i].bytes, count) || !values[i].data)
            return rri_explain_buffers(&schema->fields[i], 1, &values[i], 1, count, false);
        RRI_TRY(rri_check_contents(schema, i, values[i].data, count));
        any = true;
    }
    return any || !count ? RR_OK : rri_fail(RR_INVALID, "the update has a value for no field");
}

static int check_ids(const rr_table *table, const int64_t *ids, size_t count)
{
    RRI_TRY(rri_check_id_shapes(table, ids, count));
    for (size_t i = 0; i < count; i++) {
        uint32_t ring;
        uint64_t seq;
        if (rri_split_id(table, ids[i], &ring, &seq) && seq >= rri_ring_head(&table->rings[ring]))
            return rri_fail_unknown_id(table, ids[i], i);
    }
    return RR_OK;
}

static void prefetch_word(const rr_table *table, int64_t id)
{
    uint32_t ring;
    uint64_t seq;
    bool damaged;
    if (rri_split_id(table, id, &ring, &seq))
        __builtin_prefetch(
            &table->boxes.words[rri_place_of(&table->boxes, &table->rings[ring], seq, &damaged)]);
}

/* Each row's box is read, if only as the next spare, and for episodes so is its header. */
static void ask_disk(const rr_table *table, const int64_t *ids, size_t count)
{
    struct rri_requests boxes = {0};
    for (size_t i = 0; i < count; i++) {
        uint32_t ring;
        uint64_t seq;
        if (rri_split_id(table, ids[i], &ring, &seq))
            rri_request_box(&boxes, table, &table->rings[ring], seq);
    }
    rri_requests_end(&boxes);
    if (rri_settings_of(table)->episodes)
        rri_ask_for_headers_of(table, ids, NULL, count);
}

static void fill_box(const rr_updater *updater, char *box, const char *old, const rr_buf *values,
                     size_t position)
{
    const struct rri_schema *schema = rri_schema_of(updater->table);
    for (size_t i = 0; i < schema->count; i++) {
        const struct rri_column *column = &schema->columns[i];
        if (column->storage != RRI_IN_BOX)
            continue;
        const char *from = is_given(values[i])
                               ? (const char *)values[i].data + position * column->bytes
                               : old + column->offset;
        if (updater->past_cache && column->bytes >= RRI_RELAY_BYTES)
            updater->copier.relay(box + column->offset, from, column->bytes, from, true);
        else
            rri_copy(box + column->offset, from, column->bytes);
    }
    /* Stores that bypass the cache could otherwise land after the swap that publishes them. */
    if (updater->past_cache)
        atomic_thread_fence(memory_order_seq_cst);
}

/* Whether the row has its new values. */
static bool update_row(rr_updater *updater, const struct rri_ring *ring, uint64_t seq,
                       const rr_buf *values, size_t position, bool *damaged)
{
    const rr_table *table = updater->table;
    const struct rri_schema *schema = rri_schema_of(table);
    bool episodes = rri_settings_of(table)->episodes;
    if (seq < rri_ring_bounds(ring).oldest + episodes)
        return false;
    /* Read first, so that the row's being live vouches for them. */
    unsigned flags = episodes ? rri_row_flags(rri_ring_row(ring, seq, damaged)) : 0;
    struct rri_swap swap;
    if (flags & RRI_FIRST ||
        !rri_begin_swap(&table->boxes, ring, seq, seq - episodes, &swap, damaged))
        return false;
    char *box = table->boxes.first + updater->spare * table->boxes.bytes;
    fill_box(updater, box, swap.old, values, position);
    if (flags & RRI_TERMINATED && schema->discount && schema->discount->storage == RRI_IN_BOX)
        memset(box + schema->discount->offset, 0, sizeof(float));
    return rri_swap_box(&table->boxes, &swap, &updater->spare);
}

int rr_update(rr_updater *updater, const int64_t *ids, size_t count, const rr_buf *values,
              size_t field_count, bool *updated)
{
    RRI_REQUIRE(updater);
    if (!rri_lock_is_ours(&updater->lock))
        return rri_fail_inherited("updater");
    const rr_table *table = updater->table;
    RRI_TRY(check_values(rri_schema_of(table), values, field_count, count));
    RRI_TRY(check_ids(table, ids, count));
    updater->past_cache = table->boxes.bytes >= RRI_RELAY_BYTES &&
                          rri_mul_sat(count, table->boxes.bytes) >= RRI_UNCACHED_BYTES;
    bool damaged = false;
    for (size_t i = 0; i < count; i++) {
        if (table->shared.on_disk && i % ASKED_AT_ONCE == 0)
            ask_disk(table, ids + i, rri_min(ASKED_AT_ONCE, count - i));
        if (i + AHEAD < count)
            prefetch_word(table, ids[i + AHEAD]);
        uint32_t ring;
        uint64_t seq;
        bool is_row = rri_split_id(table, ids[i], &ring, &seq);
        bool done = is_row && update_row(updater, &table->rings[ring], seq, values, i, &damaged);
        rri_tally(done ? &table->updater->updated : &table->updater->late, is_row);
        if (updated)
            updated[i] = done;
    }
    return damaged ? rri_fail_damaged(table) : RR_OK;
}
