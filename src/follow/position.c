#include "follow/position.h"

#include "base/text.h"
#include "table/counts.h"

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

uint64_t rri_count_ready(const rr_follower *follower, const struct rri_position *position)
{
    struct rri_counts counts = rri_count_rings(follower->table, position->ring, 1);
    return rri_min(rri_sub_sat(counts.inserted, position->passed), counts.held) /
           rri_max(follower->unroll, 1);
}

struct rri_position *rri_next_position(rr_follower *follower)
{
    for (uint32_t i = 0; i < follower->position_count; i++) {
        struct rri_position *position = &follower->positions[follower->next_position];
        if (++follower->next_position == follower->position_count)
            follower->next_position = 0;
        if (rri_has_rows(follower, position))
            return position;
    }
    return NULL;
}

uint64_t rri_first_readable(const rr_follower *follower, const struct rri_position *position,
                            const struct rri_bounds *bounds, const struct rri_wait *wait)
{
    uint64_t first = bounds->oldest ? bounds->oldest + follower->view->least_behind : 0;
    if (wait->retries.failures >= 16 && follower->consumer < 0)
        first =
            rri_max(first, follower->unroll ? rri_start_of_newest(follower->table, position->ring,
                                                                  bounds, follower->unroll)
                                            : rri_sub_sat(bounds->head, 1));
    return rri_min(rri_max(first, position->cursor), bounds->head);
}

static enum rri_outcome try_place(const rr_follower *follower, struct rri_position *position,
                                  uint64_t wanted)
{
    const struct rri_ring *ring = position->ring;
    struct rri_bounds bounds = rri_ring_bounds(ring);
    position->passed = position->cursor =
        rri_min(rri_max(wanted, rri_first_start(follower->table, bounds.oldest)), bounds.head);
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

int rri_put_near(const rr_follower *follower, struct rri_position *position, uint64_t wanted)
{
    struct rri_wait wait = rri_wait_for_rows(follower->table, follower->slot, RR_SECOND);
    enum rri_outcome outcome;
    do {
        outcome = try_place(follower, position, wanted);
        RRI_TRY(rri_check_outcome(&wait, outcome));
    } while (outcome != RRI_SUCCEEDED);
    return RR_OK;
}

void rri_show_positions(const rr_follower *follower)
{
    uint64_t cursors = 0;
    uint64_t passed = 0;
    for (uint32_t i = 0; i < follower->position_count; i++) {
        cursors += follower->positions[i].cursor;
        passed += follower->positions[i].passed;
    }
    RRI_POKE(&follower->slot->cursors, cursors);
    RRI_POKE(&follower->slot->passed, passed);
    RRI_POKE(&follower->slot->lost, follower->lost);
    if (follower->position_count == rri_ring_count(follower->table))
        RRI_POKE(&follower->slot->position, cursors + 1);
}

void rri_advance(rr_follower *follower, struct rri_position *position, uint64_t cursor,
                 uint64_t passed, uint64_t delivered)
{
    struct rri_slot *slot = follower->slot;
    follower->lost += rri_sub_sat(passed, position->passed + delivered);
    follower->unacknowledged = follower->consumer >= 0;
    /* In this order, a monitor does not count the same loss twice. */
    rri_tally(&slot->passed, passed - position->passed);
    RRI_POKE(&slot->lost, follower->lost);
    rri_tally(&slot->taken, delivered);
    rri_tally(&slot->cursors, cursor - position->cursor);
    if (RRI_PEEK(&slot->position))
        rri_tally(&slot->position, cursor - position->cursor);
    position->cursor = cursor;
    position->passed = passed;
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
        lag +=
            follower->unroll
                ? rri_count_ready(follower, &follower->positions[i])
                : rri_sub_sat(bounds.head, rri_max(bounds.oldest, follower->positions[i].cursor));
    }
    return lag;
}
