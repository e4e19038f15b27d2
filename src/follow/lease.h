/* Taking a lease on a row's chunk. */
#ifndef RR_FOLLOW_LEASE_H
#define RR_FOLLOW_LEASE_H

#include "ring/lease.h"
#include "table/table.h"

enum rri_leased {
    RRI_LEASED,
    RRI_OVERTAKEN,
    RRI_ALL_LEASES_HELD,
    RRI_LEASE_DAMAGED,
};

/* Leases the chunk of a row that was found under the claim's pin, and unpins. */
enum rri_leased rri_lease_and_unpin(const rr_table *table, const struct rri_claim *claim,
                                    const struct rri_ring *ring, uint64_t seq,
                                    struct rri_lease_ticket *ticket, const char **row);

#endif
