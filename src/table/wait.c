#include "table/wait.h"

#include "os/text.h"
#include "ring/bell.h"

#define SPIN (50 * RRI_MICROSECOND)
#define TURNS_PER_CLOCK 16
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

int rr_shutdown(rr_table *table)
{
    RRI_TRY(rri_check_usable(table));
    struct rri_control *control = table->commons.control;
    atomic_store(&control->shutdown, 1);
    atomic_thread_fence(memory_order_seq_cst);
    rri_wake_all(&control->shutdown);
    rri_bell_ring(&control->rows_bell);
    rri_bell_ring(&control->room_bell);
    return RR_OK;
}

RRI_COLD static int give_up(struct rri_wait *wait, int status)
{
    rri_wait_end(wait);
    if (status == RR_CLOSED)
        return rri_fail(status, "table \"%s\" was shut down", wait->table->name);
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

/* The checks of every turn. Sets `left` to how long the turn may sleep: 0 while it spins. */
static int begin_turn(struct rri_wait *wait, enum rri_reason reason, int64_t *left)
{
    wait->reason = reason;
    *left = 0;
    if (wait->table && RRI_PEEK(&wait->table->commons.control->shutdown))
        return give_up(wait, RR_CLOSED);
    if (wait->timeout_ns == 0)
        return give_up(wait, RR_TIMEOUT);
    if (!wait->sleeps && wait->turns++ % TURNS_PER_CLOCK != 0)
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
    if (wait->holder) {
        if (!wait->shown)
            RRI_POKE(&wait->holder->waiting_since, rri_wall_now());
        RRI_POKE(&wait->holder->reason, reason);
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
    RRI_TRY(begin_turn(wait, reason, &left));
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
    RRI_TRY(begin_turn(wait, reason, &left));
    if (left == 0) {
        rri_relax();
        return RR_OK;
    }
    wait->armed = false;
    wait->slice = shorter(wait->slice + wait->slice / 4 + SPIN, LONGEST_NAP);
    (void)rri_sleep_on(wait->table ? &wait->table->commons.control->shutdown : &never, 0,
                       shorter(wait->slice, left));
    return RR_OK;
}

bool rri_out_of_patience(struct rri_patience *patience)
{
    int64_t now = rri_now();
    if (patience->failures++ == 0)
        patience->since = now;
    return patience->failures >= 32 && now - patience->since >= RR_SECOND;
}

int rri_fail_overtaken(const rr_table *table)
{
    return rri_fail(
        RR_BUSY,
        "writers overtook every try to read table \"%s\" for a second; create it with a "
        "larger capacity, a `stall_timeout`, or `leases=` for latest and lease",
        table->name);
}
