#include "ring/wait.h"

#include "base/text.h"
#include "ring/bell.h"

#define SPIN (50 * RRI_MICROSECOND)
#define SPINS_PER_CLOCK 16
#define FIRST_SLICE (500 * RRI_MICROSECOND)
#define LONGEST_SLICE (50 * RRI_MILLISECOND)
#define LONGEST_NAP (4 * RRI_MILLISECOND)
#define HOOK_INTERVAL (40 * RRI_MILLISECOND)

static _Thread_local struct {
    rr_wait_hook call;
    void *context;
} hook;

void rr_set_wait_hook(rr_wait_hook call, void *context)
{
    hook.call = call;
    hook.context = context;
}

RRI_COLD static int give_up(struct rri_wait *wait, int status)
{
    rri_wait_end(wait);
    if (status == RR_CLOSED)
        return rri_fail(status, "table \"%s\" was shut down", wait->shared->name);
    if (status == RR_TIMEOUT && wait->quiet)
        return status;
    char reason[RRI_MESSAGE / 2] = "";
    wait->explain(wait, reason, sizeof reason);
    return rri_fail(status, "%s waiting for %s",
                    status == RR_TIMEOUT ? "timed out" : "interrupted while", reason);
}

RRI_COLD static bool hook_ends_wait(struct rri_wait *wait, int64_t now)
{
    char reason[RRI_MESSAGE / 2] = "";
    wait->explain(wait, reason, sizeof reason);
    rri_make_printable(reason);
    wait->hooked = now;
    return hook.call(hook.context, reason, now - wait->began);
}

/* The checks of every pause. Sets `left` to how long the pause may sleep: 0 while it spins. */
static int begin_pause(struct rri_wait *wait, enum rri_reason reason, int64_t *left)
{
    wait->reason = reason;
    *left = 0;
    if (wait->shared && RRI_PEEK(&wait->shared->control->shutdown))
        return give_up(wait, RR_CLOSED);
    if (wait->timeout_ns == 0)
        return give_up(wait, RR_TIMEOUT);
    if (!wait->sleeps && wait->spins++ % SPINS_PER_CLOCK != 0)
        return RR_OK;

    int64_t now = rri_now();
    if (!wait->began)
        wait->began = wait->hooked = now;
    int64_t waited = now - wait->began;
    if (waited >= wait->timeout_ns)
        return give_up(wait, RR_TIMEOUT);
    wait->sleeps = waited >= SPIN;
    if (!wait->sleeps)
        return RR_OK;
    if (wait->owner) {
        if (!wait->shown)
            RRI_POKE(&wait->owner->waiting_since, rri_wall_now());
        RRI_POKE(&wait->owner->reason, reason);
        wait->shown = true;
    }
    if (hook.call && now - wait->hooked >= HOOK_INTERVAL && hook_ends_wait(wait, now))
        return give_up(wait, RR_INTERRUPTED);
    *left = wait->timeout_ns - waited;
    return RR_OK;
}

static int64_t shorter(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

int rri_await(struct rri_wait *wait, _Atomic uint32_t *bell, enum rri_reason reason)
{
    int64_t left;
    RRI_TRY(begin_pause(wait, reason, &left));
    if (left == 0) {
        rri_relax();
    } else if (!wait->armed) {
        /* The caller looks once more before the sleep. */
        rri_bell_arm(bell);
        wait->armed = true;
        wait->slice = FIRST_SLICE;
    } else {
        wait->armed = rri_sleep_on(bell, 1, shorter(wait->slice, left));
        wait->slice = shorter(wait->slice * 10, LONGEST_SLICE);
    }
    return RR_OK;
}

int rri_nap(struct rri_wait *wait, enum rri_reason reason)
{
    static const _Atomic uint32_t never;
    int64_t left;
    RRI_TRY(begin_pause(wait, reason, &left));
    if (left == 0) {
        rri_relax();
        return RR_OK;
    }
    wait->armed = false;
    wait->slice = shorter(wait->slice + wait->slice / 4 + SPIN, LONGEST_NAP);
    (void)rri_sleep_on(wait->shared ? &wait->shared->control->shutdown : &never, 0,
                       shorter(wait->slice, left));
    return RR_OK;
}

int rri_await_lock(struct rri_wait *wait, int (*try_lock)(void *argument), void *argument)
{
    int status;
    while ((status = try_lock(argument)) == 0 && (status = rri_nap(wait, RRI_NOT_WAITING)) == 0) {
    }
    return status == RR_TIMEOUT ? RR_BUSY : status;
}
