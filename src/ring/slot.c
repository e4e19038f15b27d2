#include "ring/slot.h"

#include "base/error.h"
#include "base/testing.h"
#include "ring/lease.h"

#include <stdlib.h>
#include <string.h>

/* Undoes whatever the last owner was killed in the middle of. The caller holds the lock. */
static void clear_slot(const struct rri_shared_words *shared, uint32_t index)
{
    struct rri_slot *slot = &shared->slots[index];
    RRI_CRASH_POINT("slot.locked");
    atomic_store(&slot->pin, 0);
    rri_lease_return_all(shared, index);
    atomic_store(&slot->log_done, atomic_load(&slot->log_begun));
    RRI_POKE(&slot->consumer, 0);
    RRI_POKE(&slot->revoked, 0);
    RRI_POKE(&slot->taken, 0);
    RRI_POKE(&slot->lost, 0);
    RRI_POKE(&slot->position, 0);
    rri_owner_leave(&slot->owner);
}

/* The lowest slot, which keeps writers' scans short. Without a roll call, it tries every one. */
static int lock_lowest_slot(const struct rri_shared_words *shared, struct rri_claim *claim,
                            struct rri_roll_call *roll_call)
{
    for (claim->index = 0; claim->index < shared->slot_count; claim->index++) {
        uint64_t byte = RRI_SLOT_BYTE(claim->index);
        if (roll_call && rri_seems_held(roll_call, &shared->slots[claim->index].owner, byte))
            continue;
        int locked = rri_lock_try(claim->lock.fd, byte);
        if (locked != 0)
            return locked;
    }
    return 0;
}

static int lock_free_slot(const struct rri_shared_words *shared, struct rri_claim *claim)
{
    int locked = lock_lowest_slot(shared, claim, &(struct rri_roll_call){.fd = shared->fd});
    if (locked == 0)
        locked = lock_lowest_slot(shared, claim, NULL);
    if (locked != 0)
        return locked;
    return rri_fail(RR_BUSY,
                    "all %u reader slots are held; close a sampler or follower, or create the "
                    "table with more `readers`",
                    shared->slot_count);
}

static int open_nothing(const void *unused, int *fd)
{
    (void)unused;
    *fd = -1;
    return RR_OK;
}

/* Its lock holds no byte, and only tells a forked child that the claim is its parent's. */
static int claim_unseen_slot(struct rri_claim *claim)
{
    RRI_TRY(rri_lock_open_with(&claim->lock, open_nothing, NULL));
    claim->slot = aligned_alloc(alignof(struct rri_slot), sizeof *claim->slot);
    if (!claim->slot) {
        rri_lock_close(&claim->lock);
        return rri_fail_memory();
    }
    memset(claim->slot, 0, sizeof *claim->slot);
    claim->unseen = true;
    return RR_OK;
}

int rri_slot_claim(const struct rri_shared_words *shared, enum rri_slot_kind kind,
                   struct rri_claim *claim)
{
    claim->unpinned = shared->on_disk;
    if (shared->read_only)
        return claim_unseen_slot(claim);
    RRI_TRY(rri_lock_open(&claim->lock, shared->fd));
    int status = lock_free_slot(shared, claim);
    if (status < 0) {
        rri_lock_close(&claim->lock);
        return status;
    }
    /* This comes before the first pin's fence (E4), so a scan that must see the pin goes far
     * enough. */
    uint32_t used = atomic_load(&shared->control->slots_used);
    while (used <= claim->index &&
           !atomic_compare_exchange_weak(&shared->control->slots_used, &used, claim->index + 1)) {
    }
    clear_slot(shared, claim->index);
    claim->slot = &shared->slots[claim->index];
    RRI_POKE(&claim->slot->kind, kind);
    rri_owner_enter(&claim->slot->owner);
    return RR_OK;
}

void rri_slot_release(struct rri_claim *claim)
{
    if (rri_lock_is_ours(&claim->lock))
        rri_owner_leave(&claim->slot->owner);
    rri_lock_close(&claim->lock);
    if (claim->unseen)
        free(claim->slot);
}

int rri_slot_recover_leases(const struct rri_shared_words *shared)
{
    struct rri_lock lock = {0};
    RRI_TRY(rri_lock_open(&lock, shared->fd));
    int recovered = 0;
    for (uint32_t i = 0; i < shared->lease_count; i++) {
        uint32_t index = rri_lease_slot(RRI_PEEK(&shared->leases[i].word));
        /* Hold the lock while clearing, or a new owner's lease could go with the old ones. */
        if (index < shared->slot_count && rri_lock_try(lock.fd, RRI_SLOT_BYTE(index)) > 0) {
            clear_slot(shared, index);
            rri_lock_drop(lock.fd, RRI_SLOT_BYTE(index));
            recovered = 1;
        }
    }
    rri_lock_close(&lock);
    return recovered;
}

struct rri_owner_status rri_slot_owner(const struct rri_shared_words *shared, uint32_t index)
{
    if (index >= shared->slot_count)
        return (struct rri_owner_status){.state = RRI_FREE};
    return rri_look_at_owner(&shared->slots[index].owner, shared->fd, RRI_SLOT_BYTE(index));
}
