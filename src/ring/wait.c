#include "ring/wait.h"

#include "base/text.h"
#include "os/lock.h"
#include "os/shm.h"
#include "ring/bell.h"
#include "ring/owner.h"

#include <string.h>

#define SPIN (50 * RRI_MICROSECOND)
#define SPINS_PER_CLOCK 16
#define FIRST_SLICE (500 * RRI_MICROSECOND)
#define LONGEST_SLICE (50 * RRI_MILLISECOND)
#define LONGEST_NAP (4 * RRI_MILLISECOND)
#define HOOK_INTERVAL (40 * RRI_MILLISECOND)
#define EXPLANATION_INTERVAL RR_SECOND

/* So many wake-ups for nothing are noise, if each comes this soon. */
#define NOISY_WAKES 4
#define NOISY_INTERVAL (500 * RRI_MICROSECOND)

/* Spins that were wasted count up to this, and then one wait in 128 spins. */
#define MOST_WASTED_SPINS 8

/* Being overtaken now and then is normal, and must not fail a call whose timeout is 0. So trying
 * again counts as waiting only after this many setbacks, and this long. */
#define MANY_FAILURES 32
#define RETRY_GRACE (50 * RRI_MILLISECOND)

static _Thread_local struct {
    rr_wait_hook call;
    void *context;
} hook;

/* The last reason that this thread's hook was given. Working one out takes system calls. */
static _Thread_local struct {
    int64_t wait_began; /* which tells one wait from another */
    int64_t made_at;
    enum rri_reason reason;
    char text[RRI_MESSAGE / 2];
} explanation;

/* How spinning has lately gone in this thread, by what it waited for. Each spin that ends in a
 * sleep doubles the waits that go without one. A spin that pays ends that. */
static _Thread_local struct spinning {
    uint8_t wasted; /* in a row */
    uint8_t skips;  /* waits that are still to go without a spin */
} spinning[RRI_REASONS];

void rr_set_wait_hook(rr_wait_hook call, void *context)
{
    hook.call = call;
    hook.context = context;
}

static void explain(const struct rri_wait *wait, char *text, size_t size)
{
    const struct rri_shared_words *shared = wait->shared;
    if (wait->setbacks)
        rri_append(text, size,
                   "a read of table \"%s\" that its writers do not overtake; create it with a "
                   "larger capacity or a `stall_timeout`",
                   shared->name);
    else
        wait->explain(wait, text, size);
    if (shared && shared->path && rri_shm_is_replaced(shared->fd, shared->path))
        rri_append(text, size, "; the name \"%s\" is another table's now, so open it again",
                   shared->name);
}

RRI_COLD static int give_up(struct rri_wait *wait, int status)
{
    wait->timed_out = status == RR_TIMEOUT;
    if (wait->timed_out && wait->owner)
        rri_owner_times_out(wait->owner, wait->reason, wait->shown);
    rri_wait_end(wait);
    if (status == RR_CLOSED)
        return rri_fail(status, "table \"%s\" was shut down", wait->shared->name);
    if (status == RR_TIMEOUT && wait->quiet)
        return status;
    char reason[RRI_MESSAGE / 2] = "";
    explain(wait, reason, sizeof reason);
    return rri_fail(status, "%s waiting for %s",
                    status == RR_TIMEOUT ? "timed out" : "interrupted while", reason);
}

/* A signal handler may have forked. The child must not finish its parent's call, or two processes
 * would write one ring. Nor may it touch the owner's words. */
static int check_same_process(struct rri_wait *wait)
{
    if (wait->generation == rri_generation)
        return RR_OK;
    wait->owner = NULL;
    return rri_fail_inherited("call");
}

static void refresh_explanation(const struct rri_wait *wait, int64_t now)
{
    enum rri_reason reason = wait->setbacks ? RRI_REASONS : wait->reason;
    if (explanation.wait_began == wait->began && explanation.reason == reason &&
        now - explanation.made_at < EXPLANATION_INTERVAL)
        return;
    explanation.wait_began = wait->began;
    explanation.made_at = now;
    explanation.reason = reason;
    explanation.text[0] = '\0';
    explain(wait, explanation.text, sizeof explanation.text);
    rri_make_printable(explanation.text);
}

/* Calls the hook if its time has come. */
static int heed_hook(struct rri_wait *wait, int64_t now)
{
    if (!hook.call || now - wait->hooked < HOOK_INTERVAL)
        return RR_OK;
    refresh_explanation(wait, now);
    /* A copy, since the hook may make a call that waits too. */
    char reason[sizeof explanation.text];
    memcpy(reason, explanation.text, sizeof reason);
    wait->hooked = now;
    bool ends = hook.call(hook.context, reason, now - wait->began);
    RRI_TRY(check_same_process(wait));
    return ends ? give_up(wait, RR_INTERRUPTED) : RR_OK;
}

static bool is_shut_down(const struct rri_wait *wait)
{
    /* Sequentially consistent, as is the store in rr_shutdown(). So the look that follows sees all
     * that was written before the shutdown. */
    return wait->shared && atomic_load(&wait->shared->control->shutdown);
}

static int64_t read_clock(struct rri_wait *wait)
{
    int64_t now = rri_now();
    if (!wait->began) {
        wait->began = wait->hooked = now;
        wait->generation = rri_generation;
    }
    return now;
}

/* A wait that ends in its spin runs no more code here, so the spin counts as paid until it is over.
 */
static void begin_spin(struct rri_wait *wait)
{
    struct spinning *lately = &spinning[wait->reason];
    wait->sleeps = lately->skips > 0;
    if (wait->sleeps) {
        lately->skips--;
        return;
    }
    wait->wasted_spins = lately->wasted;
    lately->wasted = 0;
}

static void end_wasted_spin(struct rri_wait *wait)
{
    uint8_t wasted = (uint8_t)rri_min(wait->wasted_spins + 1U, MOST_WASTED_SPINS);
    spinning[wait->reason] = (struct spinning){wasted, (uint8_t)((1U << (wasted - 1)) - 1)};
    wait->sleeps = true;
}

/* The checks of every pause. Sets `left` to how long the pause may sleep: 0 while it spins. */
static int begin_pause(struct rri_wait *wait, enum rri_reason reason, int64_t *left)
{
    wait->reason = reason;
    wait->setbacks = 0;
    *left = 0;
    if (is_shut_down(wait)) {
        /* A row may have come between the caller's last look and the shutdown, so it looks again.
         */
        bool looked_again = wait->saw_shutdown;
        wait->saw_shutdown = true;
        return looked_again ? give_up(wait, RR_CLOSED) : RR_OK;
    }
    if (wait->timeout_ns == 0)
        return give_up(wait, RR_TIMEOUT);
    if (!wait->sleeps && wait->spins == 0)
        begin_spin(wait);
    if (!wait->sleeps && wait->spins++ % SPINS_PER_CLOCK != 0)
        return RR_OK;

    int64_t now = read_clock(wait);
    int64_t waited = now - wait->began;
    if (waited >= wait->timeout_ns)
        return give_up(wait, RR_TIMEOUT);
    if (!wait->sleeps && waited >= SPIN)
        end_wasted_spin(wait);
    if (!wait->sleeps)
        return RR_OK;
    if (wait->owner) {
        rri_owner_waits(wait->owner, reason, wait->shown);
        wait->shown = true;
        wait->timed_out = false;
    }
    RRI_TRY(heed_hook(wait, now));
    *left = wait->timeout_ns - waited;
    return RR_OK;
}

static int64_t shorter(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

int64_t rri_first_slice(uint64_t bell)
{
    return bell & RRI_BELL_ALERT ? LONGEST_SLICE : FIRST_SLICE;
}

int64_t rri_next_slice(int64_t slice)
{
    return shorter(slice * 10, LONGEST_SLICE);
}

int64_t rri_next_nap(int64_t nap)
{
    return shorter(nap + nap / 4 + SPIN, LONGEST_NAP);
}

bool rri_is_noisy(struct rri_noise *noise, int64_t now)
{
    noise->wakes = now - noise->armed_at < NOISY_INTERVAL ? noise->wakes + 1 : 0;
    return noise->wakes >= NOISY_WAKES;
}

/* Only a shutdown or a signal ends this early. */
static void sleep_deaf(const struct rri_wait *wait, int64_t ns)
{
    static const _Atomic uint32_t never;
    (void)rri_sleep_on(wait->shared ? &wait->shared->control->shutdown : &never, 0, ns,
                       RRI_ALL_SLEEPERS);
}

int rri_await(struct rri_wait *wait, _Atomic uint32_t *bell, enum rri_reason reason)
{
    if (wait->shared->read_only)
        return rri_nap(wait, reason);
    int64_t left;
    RRI_TRY(begin_pause(wait, reason, &left));
    uint32_t flags = wait->seats ? wait->seats : RRI_BELL_ANY_SEAT;
    if (left == 0) {
        rri_relax();
        return RR_OK;
    }
    if (wait->armed) {
        wait->armed = rri_sleep_on(bell, wait->bell, shorter(wait->slice, left), flags) &&
                      RRI_PEEK(bell) == wait->bell;
        wait->slice = rri_next_slice(wait->slice);
    } else if (wait->noise.armed_at && rri_is_noisy(&wait->noise, rri_now())) {
        sleep_deaf(wait, shorter(RRI_DEAF_NAP, left));
        wait->noise.armed_at = 0;
    } else {
        /* The caller looks once more before the sleep. */
        wait->bell = rri_bell_arm(bell, flags);
        wait->armed = true;
        wait->slice = rri_first_slice(wait->bell);
        wait->noise.armed_at = wait->seats ? rri_now() : 0;
    }
    return check_same_process(wait);
}

int rri_nap(struct rri_wait *wait, enum rri_reason reason)
{
    int64_t left;
    RRI_TRY(begin_pause(wait, reason, &left));
    if (left == 0) {
        rri_relax();
        return RR_OK;
    }
    wait->armed = false;
    wait->slice = rri_next_nap(wait->slice);
    sleep_deaf(wait, shorter(wait->slice, left));
    return check_same_process(wait);
}

bool rri_retries_are_spent(struct rri_retry_budget *retries)
{
    int64_t now = rri_now();
    if (retries->failures++ == 0)
        retries->since = now;
    return retries->failures >= MANY_FAILURES && now - retries->since >= RR_SECOND;
}

int rri_retry(struct rri_wait *wait, enum rri_outcome outcome)
{
    if (outcome >= RRI_NO_ROOM || rri_retries_are_spent(&wait->retries))
        return rri_fail_outcome(wait->shared, outcome);
    int64_t now = read_clock(wait);
    if (wait->setbacks++ == 0)
        wait->first_setback = now;
    RRI_TRY(heed_hook(wait, now));
    if (wait->setbacks < MANY_FAILURES || now - wait->first_setback < RETRY_GRACE)
        return RR_OK;
    if (is_shut_down(wait))
        return give_up(wait, RR_CLOSED);
    if (now - wait->began < wait->timeout_ns)
        return RR_OK;
    /* To a poll or a quiet wait, a timeout would say that there are no rows. */
    return wait->quiet || wait->timeout_ns == 0 ? rri_fail_outcome(wait->shared, outcome)
                                                : give_up(wait, RR_TIMEOUT);
}

int rri_await_lock(struct rri_wait *wait, int (*try_lock)(void *argument), void *argument)
{
    int status;
    while ((status = try_lock(argument)) == 0 && (status = rri_nap(wait, RRI_NOT_WAITING)) == 0) {
    }
    return status == RR_TIMEOUT ? RR_BUSY : status;
}
