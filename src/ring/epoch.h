/* Epochs: when a chunk may be written again.
 *
 * A reader stores the epoch in its slot (a pin), fences, and only then reads a ring's bounds.
 * A writer evicts, takes a stamp by advancing the epoch, fences, and scans the pins. It reuses a
 * chunk only when no pin is at or below the chunk's stamp.
 *
 * Why that is safe. Take a reader and a chunk that the writer has found free.
 *   - The scan saw a pin above the stamp. The reader loaded that epoch after the fetch_add that
 *     gave the stamp (E3), so it sees the eviction and stays out of the chunk.
 *   - The scan missed the pin. Of the two fences (E4), the writer's came first, with the same
 *     result. This also covers a reader that loaded an old epoch and stored it late.
 *   - The scan saw the pin cleared by the reader, whose reads were then over (E6).
 *   - The pin was revoked: a writer set it to 0 by compare-and-swap, because a ring of fixed size
 *     cannot wait for a reader that is stopped or dead. The reader may now be copying rows that
 *     are being overwritten. Its unpin shows that, and read.h then tells which rows were whole.
 *
 * Code under a pin must therefore be safe on arbitrary bytes, and must not act on what it read
 * until the unpin. A pin never outlives a call or spans a wait. */
#ifndef RR_RING_EPOCH_H
#define RR_RING_EPOCH_H

#include "base/testing.h"
#include "ring/shared.h"

RRI_INLINE void rri_pin(const struct rri_shared_words *shared, struct rri_slot *slot)
{
    uint64_t epoch = RRI_PEEK(&shared->control->epoch);
    /* E6 release: a scan that sees this pin also knows that the last one's reads are over. */
    atomic_store_explicit(&slot->pin, epoch, memory_order_release);
    RRI_CRASH_POINT("pin.stored");
    /* E4, pairs with the fence in rri_scan(). Without it the reader could miss an eviction while
     * the writer misses this pin. It is also the acquire of E3, for the epoch above. */
    atomic_thread_fence(memory_order_seq_cst);
}

/* True if the pin held. If it did not, ask read.h which rows were whole. */
RRI_INLINE bool rri_unpin(struct rri_slot *slot)
{
    RRI_CRASH_POINT("pin.held");
    /* E6 release, pairs with the acquires in rri_scan(). Without it the reader's last loads could
     * come after the writer has seen the pin gone, and has reused the chunk. */
    if (atomic_exchange_explicit(&slot->pin, 0, memory_order_release) != 0)
        return true;
    rri_tally(&slot->revoked, 1);
    return false;
}

/* What one writer knows of the pins. */
struct rri_reclaimer {
    const struct rri_shared_words *shared;
    _Atomic uint64_t *revocations;
    uint64_t last_stamp;
    uint64_t safe;    /* chunks stamped below this are out of every reader's reach */
    uint32_t blocker; /* the slot with the oldest pin, when a scan has failed */
    bool vouches;     /* for its advances of the epoch: see table/digest.h */
};

/* The stamp for what the caller has just evicted. */
uint64_t rri_stamp(struct rri_reclaimer *reclaimer);

/* Whether a chunk with this stamp is out of every pin's reach. With `revoke`, makes it so. */
bool rri_scan(struct rri_reclaimer *reclaimer, uint64_t stamp, bool revoke);

/* Revokes the blocker's pin if its owner is dead. This takes a system call. */
bool rri_pass_dead_blocker(struct rri_reclaimer *reclaimer);

#endif
