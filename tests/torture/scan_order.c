/* The one interleaving that the order of a writer's scans is for, which is too narrow for chance to
 * find: a reader turns its pin into a lease just as the writer is about to revoke it. */
#include "follow/lease.h"
#include "ring/epoch.h"
#include "support/rows.h"
#include "support/scratch.h"

static rr_table *table;
static struct rri_claim claim;
static struct rri_lease_ticket ticket;
static const char *leased_row;

static void lease_the_first_row(const char *point)
{
    if (strcmp(point, "pin.revoking") == 0)
        EQ(rri_lease_and_unpin(table, &claim, table->rings, 0, &ticket, &leased_row), RRI_LEASED);
}

static bool lease_survives(enum rri_safeguard removed)
{
    const uint64_t serial = 1000;
    table = row_table(1, CREATE(.chunk_rows = 1, .leases = 1));
    rr_writer *writer = new_writer(table, NULL);
    add_rows(writer, serial, 1);
    OK(rri_slot_claim(&table->commons, RRI_FOLLOWER_SLOT, &claim));
    rri_pin(&table->commons, claim.slot);

    leased_row = NULL;
    rri_removed_safeguard = removed;
    rri_crash_hook = lease_the_first_row;
    for (uint64_t i = 1; !leased_row && i < 100; i++)
        add_rows(writer, serial + i, 1);
    rri_crash_hook = NULL;
    CHECK(leased_row);

    const char *stored = leased_row + rri_schema_of(table)->columns[0].offset;
    bool survives = memcmp(stored, &serial, sizeof serial) == 0;
    rri_lease_return(&ticket);
    rri_slot_release(&claim);
    release_since(0);
    return survives;
}

int main(void)
{
    scratch_begin_run();
    CHECK(lease_survives(RRI_NO_SAFEGUARD));
    CHECK(!lease_survives(RRI_SCAN_ORDER));
    return 0;
}
