/* Bells: how a waiter asks to be woken.
 *
 * A bell is a word of flags, which waiters set and wakers clear. A count of waiters would be left
 * wrong by a kill. A waiter arms the bell, looks once more for what it wants, and then sleeps. Its
 * flags say which seats' rows it wants, so that the other seats' writers leave it asleep.
 *
 * A writer reads the bell with no fence, so that adding needs none. It can thus miss a flag that
 * was set a moment ago, while the waiter misses the row. A waiter makes up for that with a short
 * first sleep. But that doubles the wake-ups of one that waits for each row. So a writer that has
 * rung leaves the bell *alert*, and fences for as long as it finds it so. A waiter that arms an
 * alert bell can sleep long at once.
 *
 * No sleep is endless. That covers a writer that is killed or stopped before it has rung. */
#ifndef RR_RING_BELL_H
#define RR_RING_BELL_H

#include "base/testing.h"
#include "os/sleep.h"
#include "ring/shared.h"

RRI_INLINE uint32_t rri_seat_flag(uint32_t seat)
{
    return (uint32_t)RRI_BELL_FIRST_SEAT << seat % RRI_BELL_SEATS;
}

/* These set `flags`, and return the bell as it then is. The second is for a descriptor. */
uint32_t rri_bell_arm(_Atomic uint32_t *bell, uint32_t flags);
uint64_t rri_poll_bell_arm(_Atomic uint64_t *bell, uint32_t flags);

/* Wakes all who sleep on the bell, whatever they wait for. */
RRI_INLINE void rri_bell_ring(_Atomic uint32_t *bell)
{
    if (RRI_UNLIKELY(RRI_PEEK(bell)) && atomic_exchange(bell, 0)) {
        RRI_CRASH_POINT("bell.cleared");
        rri_wake(bell, RRI_ALL_SLEEPERS);
    }
}

/* What one writer knows of the two bells for rows. */
struct rri_ringer {
    const struct rri_shared_words *shared;
    const struct rri_control *control;
    uint32_t flags; /* those that concern it, the alert included */
    uint32_t calm;  /* how often it has found a bell alert and nobody waiting, in a row */
};

struct rri_ringer rri_ringer_for(const struct rri_shared_words *shared, uint32_t seat);

RRI_COLD void rri_ring_armed_bells(struct rri_ringer *ringer);

/* Wakes the sleepers and the descriptors that want this writer's rows. */
RRI_INLINE void rri_ring_for_rows(struct rri_ringer *ringer)
{
    const struct rri_control *control = ringer->control;
    if (RRI_UNLIKELY((RRI_PEEK(&control->rows_bell) | RRI_PEEK(&control->poll_bell)) &
                     ringer->flags))
        rri_ring_armed_bells(ringer);
}

#endif
