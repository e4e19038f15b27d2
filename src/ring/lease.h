/* Leases: holds on one chunk that no writer revokes.
 *
 * A lease is one word that names its owner's slot and the chunk. It is published under a pin.
 * A writer scans the pins first and the leases second, so it meets one or the other. If the pin was
 * revoked, the owner fences and reads the bounds again: either it sees the eviction and withdraws
 * the lease, or the writer that evicts later sees the lease.
 *
 * Each ring has a spare chunk for every lease word, so a writer steps around leased chunks and
 * never waits for one. That is also why a dead owner's lease can stay until somebody needs it. */
#ifndef RR_RING_LEASE_H
#define RR_RING_LEASE_H

#include "ring/outcome.h"
#include "ring/ring.h"

struct rri_lease_ticket {
    struct rri_lease_word *at;
    uint64_t word;
};

RRI_INLINE uint32_t rri_lease_slot(uint64_t word)
{
    return (uint32_t)(word >> 48) - 1;
}

RRI_INLINE uint32_t rri_lease_ring(uint64_t word)
{
    return (uint32_t)(word >> 32) & 0xffff;
}

/* Turns the pin of a slot into a lease on the chunk of a row that was found under that pin.
 * It unpins whatever the outcome. On success it points `row` at that row. */
enum rri_outcome rri_lease_and_unpin(const struct rri_shared_words *shared, uint32_t slot,
                                     const struct rri_ring *ring, uint64_t seq,
                                     struct rri_lease_ticket *ticket, const char **row);
void rri_lease_return(const struct rri_lease_ticket *ticket);

/* Returns all of a slot's leases. The caller holds that slot's lock. */
void rri_lease_return_all(const struct rri_shared_words *shared, uint32_t slot);

bool rri_is_leased(const struct rri_shared_words *shared, const struct rri_ring *ring,
                   uint32_t chunk);

#endif
