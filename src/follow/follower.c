#include "follow/follower.h"

#include "base/sized.h"
#include "base/text.h"
#include "flow/consumer.h"
#include "ring/bell.h"
#include "table/counts.h"

#include <stdlib.h>

void rri_reader_release(struct rri_reader *reader)
{
    if (!reader || atomic_fetch_sub(&reader->references, 1) > 1)
        return;
    rri_slot_release(&reader->claim);
    rr_close(reader->table);
    free(reader->view);
    free(reader);
}

static enum rri_outcome try_start(rr_follower *follower, struct rri_position *position,
                                  rr_start start)
{
    const struct rri_ring *ring = position->ring;
    struct rri_bounds bounds = rri_ring_bounds(ring);
    uint64_t oldest = bounds.oldest ? bounds.oldest + rri_rows_behind(&follower->table->config) : 0;
    uint64_t wanted = start == RR_START_NEWEST ? bounds.head : 0;
    if (follower->consumer >= 0)
        wanted = RRI_PEEK(rri_cursor(follower->table, (uint32_t)follower->consumer, ring->index));
    position->passed = position->cursor = rri_min(rri_max(wanted, oldest), bounds.head);
    if (!follower->view->episodes || position->cursor == 0)
        return RRI_SUCCEEDED;
    if (bounds.oldest == bounds.head) {
        position->passed = RRI_PEEK(&ring->words->steps);
        return RRI_SUCCEEDED;
    }
    bool damaged = false;
    position->passed = rri_steps_through(ring, rri_ring_row(ring, position->cursor - 1, &damaged));
    if (damaged)
        return RRI_DAMAGED;
    return rri_chunk_survived(ring, position->cursor - 1) ? RRI_SUCCEEDED : RRI_OVERTAKEN;
}

static int find_positions(rr_follower *follower, const struct rri_selection *selection,
                          const rr_follower_opts *opts)
{
    struct rri_wait wait = rri_wait_for_rows(follower->table, follower->slot, opts->timeout_ns);
    follower->positions = calloc(selection->count, sizeof *follower->positions);
    if (!follower->positions)
        return rri_fail_memory();
    uint64_t cursors = 0;
    for (; follower->position_count < selection->count; follower->position_count++) {
        struct rri_position *position = &follower->positions[follower->position_count];

        position->ring = &follower->table->rings[selection->rings[follower->position_count]];
        enum rri_outcome outcome;
        do {
            outcome = try_start(follower, position, opts->start);
            RRI_TRY(rri_check_outcome(&wait, outcome));
        } while (outcome != RRI_SUCCEEDED);
        cursors += position->cursor;
    }
    if (selection->count == rri_ring_count(follower->table))
        RRI_POKE(&follower->slot->position, cursors + 1);
    return RR_OK;
}

static int hold_name(rr_follower *follower, const rr_follower_opts *opts)
{
    const rr_table *table = follower->table;
    if (opts->writers || opts->start != RR_START_OLDEST)
        return rri_fail(RR_INVALID, "a named consumer reads every row, so it takes no `%s`",
                        opts->writers ? "writers" : "start");
    int consumer = rri_consumer_hold(table, opts->consumer, opts->timeout_ns, &follower->name);
    RRI_TRY(consumer);
    if (atomic_load(&table->consumers[consumer].dropped))
        return rri_fail(RR_NOT_FOUND, "consumer \"%s\" of table \"%s\" was dropped", opts->consumer,
                        table->name);
    follower->consumer = consumer;
    return RR_OK;
}

static int set_up(rr_follower *follower, const rr_follower_opts *opts,
                  struct rri_selection *selection)
{
    struct rri_reader *reader = follower->reader;
    const rr_table *table = follower->table;
    RRI_CHECK_RESERVED(opts);
    RRI_TRY(rri_check_timeout(opts->timeout_ns));
    if ((unsigned)opts->start > RR_START_NEWEST)
        return rri_fail(RR_INVALID, "%d is no place to `start`", (int)opts->start);
    rr_sampler_opts view_opts = RR_SAMPLER_OPTS_INIT;
    view_opts.fields = opts->fields;
    view_opts.field_count = opts->field_count;
    RRI_TRY(rri_view_new(table, &view_opts, true, &reader->view));
    follower->view = reader->view;
    RRI_TRY(rri_select_rings(table, opts->writers, opts->writer_count, false, selection));
    if (opts->consumer)
        RRI_TRY(hold_name(follower, opts));
    RRI_TRY(rri_slot_claim(&table->shared, RRI_FOLLOWER_SLOT, &reader->claim));
    follower->slot = reader->claim.slot;
    if (follower->consumer >= 0) {
        struct rri_consumer *consumer = &table->consumers[follower->consumer];
        RRI_POKE(&follower->slot->consumer, (uint32_t)follower->consumer + 1);
        RRI_POKE(&consumer->pid, RRI_PEEK(&follower->slot->owner.pid));
        atomic_store(&consumer->slot, reader->claim.index + 1);
    }
    return find_positions(follower, selection, opts);
}

int rr_follower_open(rr_table *table, const rr_follower_opts *opts, rr_follower **follower)
{
    RRI_REQUIRE(follower);
    *follower = NULL;
    RRI_TRY(rri_check_usable(table));
    RRI_TAKE_OPTS(opts, rr_follower_opts);
    rr_follower *fresh = malloc(sizeof *fresh);
    struct rri_reader *reader = malloc(sizeof *reader);
    if (!fresh || !reader) {
        free(fresh);
        free(reader);
        return rri_fail_memory();
    }
    *reader = (struct rri_reader){.table = rr_retain(table), .references = 1};
    *fresh = (rr_follower){.reader = reader, .table = table, .consumer = -1};
    struct rri_selection selection = {0};
    int status = set_up(fresh, opts, &selection);
    free(selection.rings);
    if (status < 0)
        rr_follower_close(fresh);
    else
        *follower = fresh;
    return status;
}

void rr_follower_close(rr_follower *follower)
{
    if (!follower)
        return;
    if (follower->consumer >= 0 && follower->slot && rri_lock_is_ours(&follower->name)) {
        atomic_store(&follower->table->consumers[follower->consumer].slot, 0);
        RRI_POKE(&follower->slot->consumer, 0);
    }
    rri_lock_close(&follower->name);
    rri_reader_release(follower->reader);
    free(follower->positions);
    free(follower);
}

const rr_field *rr_follower_outputs(const rr_follower *follower, size_t *output_count)
{
    if (output_count)
        *output_count = follower ? follower->view->count : 0;
    return follower ? follower->view->outputs : NULL;
}

uint64_t rr_follower_lost(const rr_follower *follower)
{
    return follower ? follower->lost : 0;
}

uint64_t rr_follower_lag(const rr_follower *follower)
{
    uint64_t lag = 0;
    for (uint32_t i = 0; follower && i < follower->position_count; i++) {
        struct rri_bounds bounds = rri_ring_bounds(follower->positions[i].ring);
        lag += rri_sub_sat(bounds.head, rri_max(bounds.oldest, follower->positions[i].cursor));
    }
    return lag;
}

static void acknowledge(rr_follower *follower)
{
    for (uint32_t i = 0; i < follower->position_count; i++) {
        const struct rri_position *position = &follower->positions[i];
        _Atomic uint64_t *cursor =
            rri_cursor(follower->table, (uint32_t)follower->consumer, position->ring->index);
        if (RRI_PEEK(cursor) == position->cursor)
            continue;
        RRI_CRASH_POINT("consumer.acking");
        /* E8 release, pairs with the acquire in rri_consumer_limit(). */
        atomic_store_explicit(cursor, position->cursor, memory_order_release);
    }
    follower->unacknowledged = false;
    rri_bell_ring(&follower->table->shared.control->room_bell);
}

int rr_ack(rr_follower *follower)
{
    RRI_TRY(rri_check_follower(follower));
    if (follower->unacknowledged)
        acknowledge(follower);
    return RR_OK;
}

struct rri_position *rri_next_position(rr_follower *follower)
{
    for (uint32_t i = 0; i < follower->position_count; i++) {
        struct rri_position *position = &follower->positions[follower->next_position];
        if (++follower->next_position == follower->position_count)
            follower->next_position = 0;
        if (rri_has_rows(position))
            return position;
    }
    return NULL;
}

uint64_t rri_first_readable(const rr_follower *follower, const struct rri_position *position,
                            const struct rri_bounds *bounds, const struct rri_wait *wait)
{
    uint64_t first = bounds->oldest ? bounds->oldest + follower->view->least_behind : 0;
    if (wait->retries.failures >= 16 && follower->consumer < 0)
        first = rri_max(first, rri_sub_sat(bounds->head, 1));
    return rri_min(rri_max(first, position->cursor), bounds->head);
}

void rri_advance(rr_follower *follower, struct rri_position *position, uint64_t cursor,
                 uint64_t passed, uint64_t delivered)
{
    struct rri_slot *slot = follower->slot;
    follower->lost += rri_sub_sat(passed, position->passed + delivered);
    follower->unacknowledged = follower->consumer >= 0;
    RRI_POKE(&slot->lost, follower->lost);
    rri_tally(&slot->taken, delivered);
    if (RRI_PEEK(&slot->position))
        rri_tally(&slot->position, cursor - position->cursor);
    position->cursor = cursor;
    position->passed = passed;
}

static void explain_no_new_rows(const struct rri_wait *wait, char *text, size_t size)
{
    rri_append(text, size, "new rows in table \"%s\"; ", wait->shared->name);
    rri_append_writers(text, size, wait->context);
}

struct rri_wait rri_wait_for_rows(const rr_table *table, struct rri_slot *slot, int64_t timeout_ns)
{
    return (struct rri_wait){.shared = &table->shared,
                             .owner = &slot->owner,
                             .timeout_ns = timeout_ns,
                             .explain = explain_no_new_rows,
                             .context = table,
                             .quiet = true};
}

/* While a follower of one ring spins, it asks for the next row along with the head. The two then
 * come from the writer's core together, and not one after the other. */
static void expect_row(const rr_follower *follower)
{
    if (follower->position_count != 1)
        return;
    const struct rri_position *position = follower->positions;
    bool damaged;
    rri_prefetch(rri_ring_row(position->ring, position->cursor, &damaged), 0,
                 rri_min(position->ring->row_bytes, 2 * RRI_LINE));
}

int rri_follow(rr_follower *follower, int64_t timeout_ns,
               int (*take)(rr_follower *, struct rri_wait *, void *), void *context)
{
    RRI_TRY(rri_check_timeout(timeout_ns));
    struct rri_wait wait = rri_wait_for_rows(follower->table, follower->slot, timeout_ns);
    int status;
    if (follower->unacknowledged)
        acknowledge(follower);
    do {
        expect_row(follower);
        status = take(follower, &wait, context);
        /* It has passed only resets, which a writer may be waiting to evict. */
        if (status == 0 && follower->unacknowledged)
            acknowledge(follower);
        if (status == 0)
            status = rri_await(&wait, &follower->table->shared.control->rows_bell, RRI_FOR_ROWS);
    } while (status == 0);
    rri_wait_end(&wait);
    return status == RR_TIMEOUT ? 0 : status;
}
