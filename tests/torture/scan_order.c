/* The one interleaving that the order of a writer's scans is for, which is too narrow for chance to
 * find: a reader turns its pin into a lease just as the writer is about to revoke it. */
#include "ring/epoch.h"
#include "ring/lease.h"
#include "support/rows.h"
#include "support/scratch.h"
#include "table/table.h"

static rr_table *table;
static struct rri_claim claim;
static struct rri_lease_ticket ticket;
static const char *leased_row;

static void lease_the_first_row(const char *point)
{
    if (strcmp(point, "pin.revoking") == 0)
        EQ(rri_lease_and_unpin(&table->shared, claim.index, table->rings, 0, &ticket, &leased_row),
           RRI_SUCCEEDED);
}

static bool lease_survives(void)
{
    const uint64_t serial = 1000;
    table = row_table(1, CREATE(.chunk_rows = 1, .leases = 1));
    rr_writer *writer = new_writer(table, NULL);
    add_rows(writer, serial, 1);
    OK(rri_slot_claim(&table->shared, RRI_FOLLOWER_SLOT, &claim));
    rri_pin(&table->shared, claim.slot);

    leased_row = NULL;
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

/* With an argument, this is a build that scans the leases first. */
int main(int argc, char **argv)
{
    (void)argv;
    scratch_begin_run();
    CHECK(argc > 1 ? !lease_survives() : lease_survives());
    return 0;
}
