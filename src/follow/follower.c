#include "follow/follower.h"

#include "os/text.h"
#include "ring/bell.h"
#include "ring/epoch.h"
#include "table/census.h"
#include "table/consumer.h"
#include "table/options.h"

#include <stdlib.h>

void rri_tenancy_release(struct rri_tenancy *tenancy)
{
    if (!tenancy || atomic_fetch_sub(&tenancy->references, 1) > 1)
        return;
    rri_slot_release(&tenancy->claim);
    rr_close(tenancy->table);
    free(tenancy->view);
    free(tenancy);
}

/* False if a writer overtook it. */
static bool try_start(rr_follower *follower, struct rri_place *place, rr_start start, bool *damaged)
{
    const struct rri_ring *ring = place->ring;
    struct rri_bounds bounds = rri_ring_bounds(ring);
    uint64_t oldest = bounds.oldest ? bounds.oldest + rri_rows_behind(follower->table) : 0;
    uint64_t wanted = start == RR_START_NEWEST ? bounds.head : 0;
    if (follower->consumer >= 0)
        wanted = RRI_PEEK(rri_cursor(follower->table, (uint32_t)follower->consumer, ring->index));
    place->passed = place->cursor = rri_min(rri_max(wanted, oldest), bounds.head);
    if (!follower->view->episodes || place->cursor == 0)
        return true;
    if (bounds.oldest == bounds.head) {
        place->passed = RRI_PEEK(&ring->shared->steps);
        return true;
    }
    place->passed = rri_steps_through(ring, rri_ring_row(ring, place->cursor - 1, damaged));
    /* E5, as in rri_unpin(). */
    atomic_thread_fence(memory_order_acquire);
    return rri_ring_bounds(ring).oldest >> ring->chunk_shift <= (place->cursor - 1) >>
           ring->chunk_shift;
}

static int find_places(rr_follower *follower, const struct rri_selection *selection, rr_start start)
{
    follower->places = calloc(selection->count, sizeof *follower->places);
    if (!follower->places)
        return rri_fail_memory();
    uint64_t position = 1;
    bool damaged = false;
    for (; follower->place_count < selection->count; follower->place_count++) {
        struct rri_place *place = &follower->places[follower->place_count];
        struct rri_patience patience = {0};
        place->ring = &follower->table->rings[selection->rings[follower->place_count]];
        while (!try_start(follower, place, start, &damaged)) {
            if (rri_out_of_patience(&patience))
                return rri_fail_overtaken(follower->table);
        }
        position += place->cursor;
    }
    if (selection->count == rri_ring_count(follower->table))
        RRI_POKE(&follower->slot->position, position);
    return damaged ? rri_fail_damaged(follower->table) : RR_OK;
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
    struct rri_tenancy *tenancy = follower->tenancy;
    const rr_table *table = follower->table;
    RRI_CHECK_RESERVED(opts);
    RRI_TRY(rri_check_timeout(opts->timeout_ns));
    if ((unsigned)opts->start > RR_START_NEWEST)
        return rri_fail(RR_INVALID, "%d is no place to `start`", (int)opts->start);
    rr_sampler_opts shape = RR_SAMPLER_OPTS_INIT;
    shape.fields = opts->fields;
    shape.field_count = opts->field_count;
    RRI_TRY(rri_view_new(table, &shape, &tenancy->view));
    follower->view = tenancy->view;
    RRI_TRY(rri_select_rings(table, opts->writers, opts->writer_count, selection));
    if (opts->consumer)
        RRI_TRY(hold_name(follower, opts));
    RRI_TRY(rri_slot_claim(&table->commons, RRI_FOLLOWER_SLOT, &tenancy->claim));
    follower->slot = tenancy->claim.slot;
    if (follower->consumer >= 0) {
        struct rri_consumer *consumer = &table->consumers[follower->consumer];
        RRI_POKE(&follower->slot->consumer, (uint32_t)follower->consumer + 1);
        RRI_POKE(&consumer->pid, RRI_PEEK(&follower->slot->holder.pid));
        atomic_store(&consumer->slot, tenancy->claim.index + 1);
    }
    return find_places(follower, selection, opts->start);
}

int rr_follower_open(rr_table *table, const rr_follower_opts *opts, rr_follower **follower)
{
    RRI_REQUIRE(follower);
    *follower = NULL;
    RRI_TRY(rri_check_usable(table));
    RRI_TAKE_OPTS(opts, rr_follower_opts, RR_FOLLOWER_OPTS_INIT);
    rr_follower *fresh = malloc(sizeof *fresh);
    struct rri_tenancy *tenancy = malloc(sizeof *tenancy);
    if (!fresh || !tenancy) {
        free(fresh);
        free(tenancy);
        return rri_fail_memory();
    }
    *tenancy = (struct rri_tenancy){.table = rr_retain(table), .references = 1};
    *fresh = (rr_follower){.tenancy = tenancy, .table = table, .consumer = -1};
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
    rri_tenancy_release(follower->tenancy);
    free(follower->places);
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
    for (uint32_t i = 0; follower && i < follower->place_count; i++) {
        struct rri_bounds bounds = rri_ring_bounds(follower->places[i].ring);
        lag += rri_less(bounds.head, rri_max(bounds.oldest, follower->places[i].cursor));
    }
    return lag;
}

static void acknowledge(rr_follower *follower)
{
    for (uint32_t i = 0; i < follower->place_count; i++) {
        const struct rri_place *place = &follower->places[i];
        _Atomic uint64_t *cursor =
            rri_cursor(follower->table, (uint32_t)follower->consumer, place->ring->index);
        if (RRI_PEEK(cursor) == place->cursor)
            continue;
        RRI_CRASH_POINT("consumer.acking");
        /* E8 release, pairs with the acquire in rri_consumer_limit(). */
        atomic_store_explicit(cursor, place->cursor, memory_order_release);
    }
    follower->unacknowledged = false;
    rri_bell_ring(&follower->table->commons.control->room_bell);
}

int rr_ack(rr_follower *follower)
{
    RRI_TRY(rri_check_follower(follower));
    if (follower->unacknowledged)
        acknowledge(follower);
    return RR_OK;
}

struct rri_place *rri_next_place(rr_follower *follower)
{
    uint32_t turn = follower->turn;
    for (uint32_t i = 0; i < follower->place_count; i++) {
        struct rri_place *place = &follower->places[turn];
        turn = turn + 1 == follower->place_count ? 0 : turn + 1;
        if (rri_has_rows(place)) {
            follower->turn = turn;
            return place;
        }
    }
    return NULL;
}

uint64_t rri_first_readable(const rr_follower *follower, const struct rri_place *place,
                            const struct rri_bounds *bounds, const struct rri_patience *patience)
{
    uint64_t first = bounds->oldest ? bounds->oldest + follower->view->least_behind : 0;
    if (patience->failures >= 16 && follower->consumer < 0)
        first = rri_max(first, rri_less(bounds->head, 1));
    return rri_min(rri_max(first, place->cursor), bounds->head);
}

void rri_advance(rr_follower *follower, struct rri_place *place, uint64_t cursor, uint64_t passed,
                 uint64_t delivered)
{
    struct rri_slot *slot = follower->slot;
    follower->lost += rri_less(passed, place->passed + delivered);
    follower->unacknowledged = follower->consumer >= 0;
    RRI_POKE(&slot->lost, follower->lost);
    rri_tally(&slot->taken, delivered);
    if (RRI_PEEK(&slot->position))
        rri_tally(&slot->position, cursor - place->cursor);
    place->cursor = cursor;
    place->passed = passed;
}

void rri_explain_no_new_rows(const struct rri_wait *wait, char *text, size_t size)
{
    rri_append(text, size, "new rows in table \"%s\"; ", wait->table->name);
    rri_append_writers(text, size, wait->table);
}

/* While a follower of one ring spins, it asks for the next row along with the head. The two then
 * come from the writer's core together, and not one after the other. */
static void expect_row(const rr_follower *follower)
{
    if (follower->place_count != 1)
        return;
    const struct rri_place *place = follower->places;
    bool damaged;
    rri_prefetch(rri_ring_row(place->ring, place->cursor, &damaged), 0,
                 rri_min(place->ring->row_bytes, 2 * RRI_LINE));
}

int rri_follow(rr_follower *follower, int64_t timeout_ns, int (*take)(rr_follower *, void *),
               void *context)
{
    RRI_TRY(rri_check_timeout(timeout_ns));
    struct rri_wait wait = {.table = follower->table,
                            .holder = &follower->slot->holder,
                            .timeout_ns = timeout_ns,
                            .explain = rri_explain_no_new_rows,
                            .quiet = true};
    int status;
    do {
        /* Also after a try that only passed resets, which a writer may be waiting to evict. */
        if (follower->unacknowledged)
            acknowledge(follower);
        expect_row(follower);
        status = take(follower, context);
        if (status == 0 && !follower->unacknowledged)
            status = rri_await(&wait, &follower->table->commons.control->rows_bell, RRI_FOR_ROWS);
    } while (status == 0);
    rri_wait_end(&wait);
    return status == RR_TIMEOUT ? 0 : status;
}
