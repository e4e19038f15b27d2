/* Claiming a reader slot. Holding its liveness lock is the claim, so a dead reader's slot is free
 * without anybody's help, and whoever claims it next clears it. */
#ifndef RR_RING_SLOT_H
#define RR_RING_SLOT_H

#include "os/lock.h"
#include "ring/epoch.h"
#include "ring/owner.h"

/* For one thread at a time, and it must not move. */
struct rri_claim {
    struct rri_lock lock;
    struct rri_slot *slot;
    uint32_t index;
    bool unseen;   /* a monitor's: the slot is private memory, so writers see none of its pins */
    bool unpinned; /* on a disk, where a pin would hold writers up for as long as a read takes */
};

int rri_slot_claim(const struct rri_shared_words *shared, enum rri_slot_kind kind,
                   struct rri_claim *claim);

/* Changes nothing in the table for a claim that is zeroed or inherited. */
void rri_slot_release(struct rri_claim *claim);

RRI_INLINE void rri_pin_claim(const struct rri_shared_words *shared, const struct rri_claim *claim)
{
    if (RRI_LIKELY(!claim->unpinned))
        rri_pin(shared, claim->slot);
}

/* Unpins. True if the pin kept writers out; if not, ask read.h which rows were whole. */
RRI_INLINE bool rri_pin_held(const struct rri_claim *claim)
{
    return RRI_LIKELY(!claim->unpinned) && rri_unpin(claim->slot) && !claim->unseen;
}

/* Returns the leases of dead owners. 1 if there were any, else 0 or an error. */
int rri_slot_recover_leases(const struct rri_shared_words *shared);

struct rri_owner_status rri_slot_owner(const struct rri_shared_words *shared, uint32_t index);

#endif
