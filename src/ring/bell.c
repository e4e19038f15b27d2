#include "ring/bell.h"

#include "os/watch.h"

/* After this many announcements that nobody waited for, a writer stops fencing. */
#define CALM 64

/* E13, pairs with the fence in rri_ring_armed_bells(). Without it the waiter could miss a row while
 * the writer misses the flag. */
static void finish_arming(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    RRI_CRASH_POINT("wait.armed");
}

uint32_t rri_bell_arm(_Atomic uint32_t *bell, uint32_t flags)
{
    /* A waiter of the first release sleeps only on a bell that has its flag alone, and that flag
     * serves us too. If we added ours, each would undo the other's arming for ever. */
    uint32_t seen = RRI_PEEK(bell);
    uint32_t armed;
    do {
        armed = seen & RRI_BELL_EVERYONE ? seen : seen | flags;
    } while (!atomic_compare_exchange_weak(bell, &seen, armed));
    finish_arming();
    return armed;
}

uint64_t rri_poll_bell_arm(_Atomic uint64_t *bell, uint32_t flags)
{
    /* Each arming stores a new count, so that a writer's late disarming fails. */
    uint64_t seen = RRI_PEEK(bell);
    while (!atomic_compare_exchange_weak(bell, &seen, (seen | flags) + RRI_BELL_TICK)) {
    }
    finish_arming();
    return seen | flags;
}

struct rri_ringer rri_ringer_for(const struct rri_shared_words *shared, uint32_t seat)
{
    return (struct rri_ringer){.shared = shared,
                               .control = shared->control,
                               .flags = RRI_BELL_EVERYONE | RRI_BELL_ALERT | RRI_BELL_ANY_SEAT |
                                        rri_seat_flag(seat)};
}

/* The word must change before the wake-up, or a waiter that is about to sleep would get neither.
 * The count keeps it changed, even if another waiter sets the same flags again. */
static bool ring_sleepers(_Atomic uint32_t *bell, uint32_t flags)
{
    uint32_t seen = RRI_PEEK(bell);
    do {
        if (!(seen & flags))
            return false;
    } while (!atomic_compare_exchange_weak(bell, &seen,
                                           ((seen & ~flags) | RRI_BELL_ALERT) + RRI_BELL_TICK));
    RRI_CRASH_POINT("bell.cleared");
    /* A waiter of the first release has wiped the others' flags as it set its own. */
    rri_wake(bell, seen & RRI_BELL_EVERYONE ? RRI_ALL_SLEEPERS : flags);
    return true;
}

/* A watch keeps a wake-up until it is drained, so here that comes first. The other way round, a
 * writer that is stopped in between would swallow every other writer's wake-up. */
static bool ring_descriptors(const struct rri_shared_words *shared, uint32_t flags)
{
    _Atomic uint64_t *bell = &shared->control->poll_bell;
    uint64_t seen = RRI_PEEK(bell);
    if (!(seen & flags))
        return false;
    if (!(seen & RRI_BELL_ALERT))
        seen = atomic_fetch_or(bell, RRI_BELL_ALERT) | RRI_BELL_ALERT;
    RRI_CRASH_POINT("poll.seen");
    rri_wake_watches(shared->fd);
    RRI_CRASH_POINT("poll.woken");
    (void)atomic_compare_exchange_strong(bell, &seen, seen & ~(uint64_t)flags);
    return true;
}

void rri_ring_armed_bells(struct rri_ringer *ringer)
{
    struct rri_control *control = ringer->shared->control;
    uint32_t flags = ringer->flags & ~(uint32_t)RRI_BELL_ALERT;
    /* E13, pairs with the fence in finish_arming(). */
    atomic_thread_fence(memory_order_seq_cst);
    bool rang = ring_sleepers(&control->rows_bell, flags);
    rang |= ring_descriptors(ringer->shared, flags);
    ringer->calm = rang ? 0 : ringer->calm + 1;
    if (ringer->calm == CALM) {
        ringer->calm = 0;
        atomic_fetch_and(&control->rows_bell, ~(uint32_t)RRI_BELL_ALERT);
        atomic_fetch_and(&control->poll_bell, ~(uint64_t)RRI_BELL_ALERT);
    }
}
