/* Leases: holds on one chunk that no writer revokes.
 *
 * A lease is one word that names its holder's slot and the chunk. It is published under a pin.
 * A writer scans the pins first and the leases second, so it meets one or the other. If the pin was
 * revoked, the holder fences and reads the bounds again: either it sees the eviction and withdraws
 * the lease, or the writer that evicts later sees the lease.
 *
 * Each ring has a spare chunk for every lease word, so a writer steps around leased chunks and
 * never waits for one. That is also why a dead holder's lease can stay until somebody needs it. */
#ifndef RR_RING_LEASE_H
#define RR_RING_LEASE_H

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

/* Call under a pin. False if every lease is held. */
bool rri_lease_take(const struct rri_commons *commons, uint32_t slot, const struct rri_ring *ring,
                    uint32_t chunk, struct rri_lease_ticket *ticket);
void rri_lease_return(const struct rri_lease_ticket *ticket);

/* Returns all of a slot's leases. The caller holds that slot's lock. */
void rri_lease_return_all(const struct rri_commons *commons, uint32_t slot);

bool rri_is_leased(const struct rri_commons *commons, const struct rri_ring *ring, uint32_t chunk);

#endif
