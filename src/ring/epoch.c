#include "ring/epoch.h"

#include "os/lock.h"

uint64_t rri_stamp(struct rri_reclaimer *reclaimer)
{
    struct rri_control *control = reclaimer->shared->control;
    if (reclaimer->vouches)
        atomic_fetch_add(&control->vouched_epoch, 1);
    /* E3 release, pairs with the fence in rri_pin(). Without it a reader could pin a later epoch,
     * and still see the rows that were evicted before it. */
    reclaimer->last_stamp = atomic_fetch_add_explicit(&control->epoch, 1, memory_order_release);
    RRI_CRASH_POINT("epoch.advanced");
    if (reclaimer->vouches)
        atomic_fetch_add(&control->vouched_epoch, (UINT64_C(1) << RRI_VOUCHED_SHIFT) - 1);
    return reclaimer->last_stamp;
}

/* One attempt is enough. If it fails, the pin was cleared after the caller's fence, and whatever
 * the reader pins next sees the eviction. */
static void revoke_pin(struct rri_reclaimer *reclaimer, struct rri_slot *slot, uint64_t pin)
{
    RRI_CRASH_POINT("pin.revoking");
    /* E6 acquire, also on failure, when the reader's own unpin got there first. */
    if (atomic_compare_exchange_strong_explicit(&slot->pin, &pin, 0, memory_order_acquire,
                                                memory_order_acquire))
        rri_tally(reclaimer->revocations, 1);
}

bool rri_scan(struct rri_reclaimer *reclaimer, uint64_t stamp, bool revoke)
{
    if (stamp < reclaimer->safe)
        return true;
    /* E4, pairs with the fence in rri_pin(). It also lies between an eviction and the reuse of the
     * chunk, which rri_oldest_after_reading() (E5) and rri_lease_and_unpin() (E12) rely on. */
    atomic_thread_fence(memory_order_seq_cst);
    /* The fence covers every stamp taken so far, so one scan may clear many chunks. */
    uint64_t safe = reclaimer->last_stamp + 1;
    uint32_t used = rri_slots_used(reclaimer->shared);
    for (uint32_t i = 0; i < used; i++) {
        struct rri_slot *slot = &reclaimer->shared->slots[i];
        /* E6 acquire, pairs with the releases in rri_pin() and rri_unpin(). */
        uint64_t pin = atomic_load_explicit(&slot->pin, memory_order_acquire);
        if (pin == 0 || pin >= safe)
            continue;
        if (pin <= stamp && revoke) {
            revoke_pin(reclaimer, slot, pin);
        } else {
            safe = pin;
            reclaimer->blocker = i;
        }
    }
    reclaimer->safe = safe;
    /* With no pin in the way, only damage to the epoch leaves a stamp beyond `safe`. */
    return revoke || stamp < safe || safe == reclaimer->last_stamp + 1;
}

bool rri_pass_dead_blocker(struct rri_reclaimer *reclaimer)
{
    struct rri_slot *slot = &reclaimer->shared->slots[reclaimer->blocker];
    uint64_t pin = RRI_PEEK(&slot->pin);
    if (pin == 0 || rri_lock_is_held(reclaimer->shared->fd, RRI_SLOT_BYTE(reclaimer->blocker)))
        return false;
    revoke_pin(reclaimer, slot, pin);
    return true;
}
