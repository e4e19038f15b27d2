/* Reading with no copy. */
#include "follow/lease.h"

#include "follow/follower.h"
#include "os/text.h"
#include "ring/epoch.h"

#include <stdlib.h>

struct rr_lease {
    struct rri_tenancy *tenancy;
    struct rri_lease_ticket ticket;
    const char *rows;
    uint32_t ring;
    uint64_t first;
    size_t count; /* until it is taken, the most that is wanted */
};

enum rri_leased rri_lease_and_unpin(const rr_table *table, const struct rri_claim *claim,
                                    const struct rri_ring *ring, uint64_t seq,
                                    struct rri_lease_ticket *ticket, const char **row)
{
    bool damaged = false;
    uint32_t chunk = rri_ring_chunk(ring, seq, &damaged);
    bool taken = !damaged && rri_lease_take(&table->commons, claim->index, ring, chunk, ticket);
    bool held = rri_unpin(claim->slot);
    if (!taken)
        return damaged ? RRI_LEASE_DAMAGED : RRI_ALL_LEASES_HELD;
    if (!held && rri_ring_bounds(ring).oldest > seq) {
        rri_lease_return(ticket);
        return RRI_OVERTAKEN;
    }
    *row = ring->rows + rri_row_offset(ring, chunk, seq);
    return RRI_LEASED;
}

RRI_COLD static int fail_all_held(const rr_table *table)
{
    const struct rri_commons *commons = &table->commons;
    char holders[RRI_MESSAGE / 2] = "";
    for (uint32_t i = 0; i < rri_min(commons->lease_count, 8); i++) {
        struct rri_sighting holder =
            rri_slot_sight(commons, rri_lease_slot(RRI_PEEK(&commons->leases[i].word)));
        rri_append(holders, sizeof holders, "%s", i ? ", " : "");
        rri_append_sighting(holders, sizeof holders, &holder);
    }
    return rri_fail(RR_BUSY,
                    "all %u leases of table \"%s\" are held, by %s%s; release one, or create the "
                    "table with more `leases`",
                    commons->lease_count, table->name, holders,
                    commons->lease_count > 8 ? " and others" : "");
}

static int lease_next(rr_follower *follower, void *context)
{
    rr_lease *lease = context;
    const rr_table *table = follower->table;
    uint32_t turn = follower->turn;
    struct rri_place *place = rri_next_place(follower);
    struct rri_patience patience = {0};
    uint32_t looks = follower->place_count;
    while (place) {
        const struct rri_ring *ring = place->ring;
        rri_pin(&table->commons, follower->slot);
        struct rri_bounds bounds = rri_ring_bounds(ring);
        uint64_t first = rri_first_readable(follower, place, &bounds, &patience);
        if (first == bounds.head) {
            /* `memory` has evicted every row. */
            (void)rri_unpin(follower->slot);
            rri_advance(follower, place, first, first, 0);
            place = --looks ? rri_next_place(follower) : NULL;
            continue;
        }
        enum rri_leased leased = rri_lease_and_unpin(table, &follower->tenancy->claim, ring, first,
                                                     &lease->ticket, &lease->rows);
        if (leased == RRI_LEASED) {
            lease->ring = ring->index;
            lease->first = first;
            lease->count = rri_min(rri_min(lease->count, bounds.head - first),
                                   rri_rows_left_in_chunk(ring, first));
            rri_advance(follower, place, first + lease->count, first + lease->count, lease->count);
            return 1;
        }
        if (leased == RRI_LEASE_DAMAGED)
            return rri_fail_damaged(table);
        int recovered = leased == RRI_OVERTAKEN ? 1 : rri_slot_recover_leases(&table->commons);
        if (recovered <= 0) {
            follower->turn = turn;
            return recovered < 0 ? recovered : fail_all_held(table);
        }
        if (rri_out_of_patience(&patience))
            return rri_fail_overtaken(table);
    }
    return 0;
}

int rr_lease_rows(rr_follower *follower, size_t max_rows, int64_t timeout_ns, rr_lease **lease)
{
    RRI_REQUIRE(lease);
    *lease = NULL;
    RRI_TRY(rri_check_follower(follower));
    const rr_table *table = follower->table;
    if (follower->view->episodes)
        return rri_fail(RR_INVALID,
                        "table \"%s\" holds episodes, and only plain rows can be leased",
                        table->name);
    if (follower->view->uses_heap)
        return rri_fail(RR_INVALID, "compressed and variable-length fields cannot be leased; leave "
                                    "them out of the follower's `fields`");
    if (table->commons.lease_count == 0)
        return rri_fail(RR_BUSY, "table \"%s\" has no leases; create it with `leases=`",
                        table->name);
    if (max_rows == 0)
        return rri_fail(RR_INVALID, "`max_rows` of a lease must be at least 1");
    rr_lease *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return rri_fail_memory();
    *fresh = (rr_lease){.tenancy = follower->tenancy, .count = max_rows};
    int status = rri_follow(follower, timeout_ns, lease_next, fresh);
    if (status <= 0) {
        free(fresh);
        return status;
    }
    atomic_fetch_add(&fresh->tenancy->references, 1);
    *lease = fresh;
    return RR_OK;
}

void rr_lease_release(rr_lease *lease)
{
    if (!lease)
        return;
    if (rri_lock_is_ours(&lease->tenancy->claim.lock))
        rri_lease_return(&lease->ticket);
    rri_tenancy_release(lease->tenancy);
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
    return rri_id(lease->tenancy->table, lease->ring, lease->first + row);
}

const void *rr_lease_data(const rr_lease *lease, size_t output, size_t *stride)
{
    if (!lease || output >= lease->tenancy->view->count)
        return NULL;
    if (stride)
        *stride = rri_schema_of(lease->tenancy->table)->row_bytes;
    return lease->rows + lease->tenancy->view->parts[output].column->offset;
}
