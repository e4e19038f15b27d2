#include "ring/lease.h"

#include "os/testing.h"

#define PLACE_BITS ((UINT64_C(1) << 48) - 1)

static uint64_t place_of(const struct rri_ring *ring, uint32_t chunk)
{
    return (uint64_t)ring->index << 32 | chunk;
}

bool rri_lease_take(const struct rri_commons *commons, uint32_t slot, const struct rri_ring *ring,
                    uint32_t chunk, struct rri_lease_ticket *ticket)
{
    uint64_t word = (uint64_t)(slot + 1) << 48 | place_of(ring, chunk);
    for (uint32_t i = 0; i < commons->lease_count; i++) {
        uint64_t unheld = 0;
        /* The unpin that follows publishes it (E6). */
        if (atomic_compare_exchange_strong(&commons->leases[i].word, &unheld, word)) {
            *ticket = (struct rri_lease_ticket){&commons->leases[i], word};
            RRI_CRASH_POINT("lease.published");
            return true;
        }
    }
    return false;
}

void rri_lease_return(const struct rri_lease_ticket *ticket)
{
    uint64_t word = ticket->word;
    /* E7 release, pairs with the acquire in rri_is_leased(): the holder's reads are over. */
    atomic_compare_exchange_strong_explicit(&ticket->at->word, &word, 0, memory_order_release,
                                            memory_order_relaxed);
}

void rri_lease_return_all(const struct rri_commons *commons, uint32_t slot)
{
    for (uint32_t i = 0; i < commons->lease_count; i++) {
        struct rri_lease_ticket ticket = {&commons->leases[i], RRI_PEEK(&commons->leases[i].word)};
        if (rri_lease_slot(ticket.word) == slot)
            rri_lease_return(&ticket);
    }
}

bool rri_is_leased(const struct rri_commons *commons, const struct rri_ring *ring, uint32_t chunk)
{
    for (uint32_t i = 0; i < commons->lease_count; i++) {
        /* E7 acquire, pairs with the release in rri_lease_return(). */
        uint64_t word = atomic_load_explicit(&commons->leases[i].word, memory_order_acquire);
        if (word != 0 && (word & PLACE_BITS) == place_of(ring, chunk))
            return true;
    }
    return false;
}
