/* Bells: how a waiter asks to be woken.
 *
 * A bell is a flag that waiters set and the waker clears. A count of waiters would be left wrong
 * by a kill. Ringing has no fence, so that adding needs none: a waker can miss a bell that was set
 * a moment ago, and a waiter makes up for that with a short first sleep. */
#ifndef RR_RING_BELL_H
#define RR_RING_BELL_H

#include "base/testing.h"
#include "os/sleep.h"

RRI_INLINE void rri_bell_arm(_Atomic uint32_t *bell)
{
    atomic_store(bell, 1);
    RRI_CRASH_POINT("wait.armed");
}

RRI_INLINE void rri_bell_ring(_Atomic uint32_t *bell)
{
    if (RRI_UNLIKELY(RRI_PEEK(bell)) && atomic_exchange(bell, 0)) {
        RRI_CRASH_POINT("bell.cleared");
        rri_wake_all(bell);
    }
}

#endif
