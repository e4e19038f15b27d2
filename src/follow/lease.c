/* Reading with no copy. */
#include "ring/lease.h"
#include "base/text.h"
#include "follow/call.h"
#include "ring/epoch.h"
#include "table/ahead.h"

#include <stdlib.h>

struct rr_lease {
    struct rri_reader *reader;
    struct rri_lease_ticket ticket;
    const char *rows;
    uint32_t ring;
    uint64_t first;
    size_t count;
    size_t max_rows;
};

RRI_COLD static int fail_all_held(const rr_table *table)
{
    const struct rri_shared_words *shared = &table->shared;
    char owners[RRI_MESSAGE / 2] = "";
    for (uint32_t i = 0; i < rri_min(shared->lease_count, 8); i++) {
        struct rri_owner_status owner =
            rri_slot_owner(shared, rri_lease_slot(RRI_PEEK(&shared->leases[i].word)));
        rri_append(owners, sizeof owners, "%s", i ? ", " : "");
        rri_append_owner(owners, sizeof owners, &owner);
    }
    return rri_fail(RR_BUSY,
                    "all %u leases of table \"%s\" are held, by %s%s; release one, or create the "
                    "table with more `leases`",
                    shared->lease_count, table->name, owners,
                    shared->lease_count > 8 ? " and others" : "");
}

static int lease_next(rr_follower *follower, struct rri_wait *wait, void *context)
{
    rr_lease *lease = context;
    const rr_table *table = follower->table;
    uint32_t first_position = follower->next_position;
    struct rri_position *position = rri_next_position(follower);

    uint32_t looks = follower->position_count;
    while (position) {
        const struct rri_ring *ring = position->ring;
        rri_pin(&table->shared, follower->slot);
        struct rri_bounds bounds = rri_ring_bounds(ring);
        uint64_t first = rri_first_readable(follower, position, &bounds, wait);
        if (first == bounds.head) {
            /* `memory` has evicted every row. */
            (void)rri_unpin(follower->slot);
            rri_advance(follower, position, first, first, 0);
            position = --looks ? rri_next_position(follower) : NULL;
            continue;
        }
        enum rri_outcome outcome =
            rri_lease_and_unpin(&table->shared, follower->reader->claim.index, ring, first,
                                &lease->ticket, &lease->rows);
        if (outcome == RRI_SUCCEEDED) {
            lease->ring = ring->index;
            lease->first = first;
            lease->count = rri_min(rri_min(lease->max_rows, bounds.head - first),
                                   rri_rows_left_in_chunk(ring, first));
            rri_advance(follower, position, first + lease->count, first + lease->count,
                        lease->count);
            rri_ask_for_rows(table, ring, first, first + lease->count);
            return 1;
        }
        int recovered = outcome == RRI_NO_LEASE ? rri_slot_recover_leases(&table->shared) : 1;
        if (recovered <= 0) {
            follower->next_position = first_position;
            return recovered < 0 ? recovered : fail_all_held(table);
        }
        RRI_TRY(rri_check_outcome(wait, outcome));
    }
    return 0;
}

int rr_lease_rows(rr_follower *follower, size_t max_rows, int64_t timeout_ns, rr_lease **lease)
{
    RRI_REQUIRE(lease);
    *lease = NULL;
    RRI_TRY(rri_check_follower(follower));
    const rr_table *table = follower->table;
    RRI_TRY(rri_check_usable(table));
    if (follower->view->episodes)
        return rri_fail(RR_INVALID,
                        "table \"%s\" holds episodes, and only plain rows can be leased",
                        table->name);
    if (follower->unroll)
        return rri_fail(RR_INVALID, "unrolls cannot be leased; open a follower with no `length`");
    if (!rri_is_bare_row(follower->view))
        return rri_fail(RR_INVALID,
                        "%s fields cannot be leased; leave them out of the follower's `fields`",
                        follower->view->uses_heap ? "compressed and variable-length" : "mutable");
    if (follower->view->gathered < follower->view->count)
        return rri_fail(RR_INVALID, "\"first\" is not stored, so it cannot be leased; leave it out "
                                    "of the follower's `fields`");
    if (table->shared.lease_count == 0)
        return rri_fail(RR_BUSY, "table \"%s\" has no leases; create it with `leases=`",
                        table->name);
    if (max_rows == 0)
        return rri_fail(RR_INVALID, "`max_rows` of a lease must be at least 1");
    rr_lease *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return rri_fail_memory();
    *fresh = (rr_lease){.reader = follower->reader, .max_rows = max_rows};
    int status = rri_take_rows(follower, timeout_ns, lease_next, fresh);
    if (status <= 0) {
        free(fresh);
        return status;
    }
    atomic_fetch_add(&fresh->reader->references, 1);
    *lease = fresh;
    return RR_OK;
}

void rr_lease_release(rr_lease *lease)
{
    if (!lease)
        return;
    if (rri_lock_is_ours(&lease->reader->claim.lock))
        rri_lease_return(&lease->ticket);
    rri_reader_release(lease->reader);
    free(lease);
}

size_t rr_lease_count(const rr_lease *lease)
{
    return lease ? lease->count : 0;
}

int64_t rr_lease_id(const rr_lease *lease, size_t row)
{
    if (!lease || row >= lease->count)
        return -1;
    return rri_id(lease->reader->table, lease->ring, lease->first + row);
}

const void *rr_lease_data(const rr_lease *lease, size_t output, size_t *stride)
{
    if (!lease || output >= lease->reader->view->count)
        return NULL;
    if (stride)
        *stride = rri_schema_of(lease->reader->table)->row.bytes;
    return lease->rows + lease->reader->view->plans[output].column->offset;
}
