#include "ring/lease.h"

#include "ring/epoch.h"
#include "ring/read.h"

#define CHUNK_BITS ((UINT64_C(1) << 48) - 1)

static uint64_t chunk_bits(const struct rri_ring *ring, uint32_t chunk)
{
    return (uint64_t)ring->index << 32 | chunk;
}

/* False if every lease is held. */
static bool take_lease(const struct rri_shared_words *shared, uint32_t slot,
                       const struct rri_ring *ring, uint32_t chunk, struct rri_lease_ticket *ticket)
{
    uint64_t word = (uint64_t)(slot + 1) << 48 | chunk_bits(ring, chunk);
    for (uint32_t i = 0; i < shared->lease_count; i++) {
        uint64_t unheld = 0;
        /* The unpin that follows publishes it (E6). */
        if (atomic_compare_exchange_strong(&shared->leases[i].word, &unheld, word)) {
            *ticket = (struct rri_lease_ticket){&shared->leases[i], word};
            RRI_CRASH_POINT("lease.published");
            return true;
        }
    }
    return false;
}

enum rri_outcome rri_lease_and_unpin(const struct rri_shared_words *shared, uint32_t slot,
                                     const struct rri_ring *ring, uint64_t seq,
                                     struct rri_lease_ticket *ticket, const char **row)
{
    bool damaged = false;
    uint32_t chunk = rri_ring_chunk(ring, seq, &damaged);
    bool taken = !damaged && take_lease(shared, slot, ring, chunk, ticket);
    bool held = rri_unpin(&shared->slots[slot]);
    if (!taken)
        return damaged ? RRI_DAMAGED : RRI_NO_LEASE;
    if (!held) {
        /* E12, pairs with the fence in rri_scan(). Without it this reader could miss an eviction
         * while the writer misses the lease. */
        atomic_thread_fence(memory_order_seq_cst);
        if (!rri_row_survived(ring, seq)) {
            rri_lease_return(ticket);
            return RRI_OVERTAKEN;
        }
    }
    *row = ring->rows + rri_row_offset(ring, chunk, seq);
    return RRI_SUCCEEDED;
}

void rri_lease_return(const struct rri_lease_ticket *ticket)
{
    uint64_t word = ticket->word;
    /* E7 release, pairs with the acquire in rri_is_leased(): the owner's reads are over. */
    atomic_compare_exchange_strong_explicit(&ticket->at->word, &word, 0, memory_order_release,
                                            memory_order_relaxed);
}

void rri_lease_return_all(const struct rri_shared_words *shared, uint32_t slot)
{
    for (uint32_t i = 0; i < shared->lease_count; i++) {
        struct rri_lease_ticket ticket = {&shared->leases[i], RRI_PEEK(&shared->leases[i].word)};
        if (rri_lease_slot(ticket.word) == slot)
            rri_lease_return(&ticket);
    }
}

bool rri_is_leased(const struct rri_shared_words *shared, const struct rri_ring *ring,
                   uint32_t chunk)
{
    for (uint32_t i = 0; i < shared->lease_count; i++) {
        /* E7 acquire, pairs with the release in rri_lease_return(). */
        uint64_t word = atomic_load_explicit(&shared->leases[i].word, memory_order_acquire);
        if (word != 0 && (word & CHUNK_BITS) == chunk_bits(ring, chunk))
            return true;
    }
    return false;
}
