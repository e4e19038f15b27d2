#include "follow/call.h"

#include "base/sized.h"
#include "base/warning.h"
#include "flow/consumer.h"
#include "follow/poll.h"
#include "ring/bell.h"
#include "table/presence.h"

/* Unlike a pthread_t, this is never reused. */
static uint64_t thread_number(void)
{
    static _Atomic uint64_t threads;
    static _Thread_local uint64_t number;
    if (!number)
        number = ++threads;
    return number;
}

static void acknowledge(rr_follower *follower)
{
    for (uint32_t i = 0; i < follower->position_count; i++) {
        const struct rri_position *position = &follower->positions[i];
        rri_consumer_advance(follower->table, (uint32_t)follower->consumer, position->ring,
                             position->cursor);
    }
    follower->unacknowledged = false;
    follower->holder = 0;
    rri_bell_ring(&follower->table->shared.control->room_bell);
}

int rr_ack(rr_follower *follower)
{
    RRI_TRY(rri_check_follower(follower));
    if (follower->unacknowledged)
        acknowledge(follower);
    return RR_OK;
}

int rri_acknowledge_last_read(rr_follower *follower)
{
    if (!follower->holder || follower->manual_ack)
        return RR_OK;
    if (follower->holder != thread_number())
        RRI_TRY(rri_warn(&follower->warnings.given, RR_WARN_THREADS,
                         "a read of consumer \"%s\" acknowledges the rows that another thread "
                         "read, so a crash loses them even if that thread is not done; open it "
                         "with auto_ack=False (in C, `manual_ack`) and call ack()",
                         follower->table->config.consumers[follower->consumer]));
    acknowledge(follower);
    return RR_OK;
}

/* While a follower of one ring spins, it asks for the next row along with the head. The two then
 * come from the writer's core together, and not one after the other. */
static void expect_row(const rr_follower *follower)
{
    if (follower->position_count != 1)
        return;
    const struct rri_position *position = follower->positions;
    bool damaged;
    rri_prefetch(rri_ring_row(position->ring, position->cursor, &damaged), 0,
                 rri_min(position->ring->row_bytes, 2 * RRI_LINE));
}

int rri_await_rows(rr_follower *follower, int64_t timeout_ns, rri_look look, void *context)
{
    RRI_TRY(rri_check_timeout(timeout_ns));
    struct rri_wait wait = rri_wait_for_rows(follower->table, follower->slot, timeout_ns);
    wait.seats = follower->seats;
    int status;
    do {
        expect_row(follower);
        status = look(follower, &wait, context);
        /* It has passed only resets, which a writer may be waiting to evict. */
        if (status == 0 && follower->unacknowledged && !follower->holder)
            acknowledge(follower);
        if (status == 0)
            status = rri_await(&wait, &follower->table->shared.control->rows_bell, RRI_FOR_ROWS);
    } while (status == 0);
    rri_wait_end(&wait);
    if (status != RR_TIMEOUT)
        return status;
    if (follower->poll)
        rri_poll_arm(follower);
    return rri_warn_if_replaced(follower->table, &follower->warnings,
                                wait.sleeps || follower->poll);
}

int rri_take_rows(rr_follower *follower, int64_t timeout_ns, rri_look look, void *context)
{
    RRI_TRY(rri_check_timeout(timeout_ns));
    RRI_TRY(rri_acknowledge_last_read(follower));
    int status = rri_await_rows(follower, timeout_ns, look, context);
    if (status > 0 && follower->consumer >= 0)
        follower->holder = thread_number();
    return status;
}
