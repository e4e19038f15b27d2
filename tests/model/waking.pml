/* Waking: which rows wake a waiter with no help from its timer.
 *
 * No timer fires here. Instead check_sleepers() lists the cases that are left to it, and asserts that
 * there is no other. That holds in every state, and so also for a writer that is killed or stopped
 * at any step.
 *
 * The two bells share nothing but the writer's fence, so a search has one of them. */

#ifndef DESCRIPTORS
#define DESCRIPTORS 0 /* whether the waiters poll, or sleep on the bell */
#endif
#ifndef ROWS
#define ROWS 2 /* of seat 0 */
#endif
#ifndef OTHER_ROWS
#define OTHER_ROWS 1 /* of seat 1 */
#endif
#ifndef WAITERS
#define WAITERS 1
#endif
#ifndef WAITS
#define WAITS 1 /* of the second waiter */
#endif
#ifndef WANTED
#define WANTED ANY_SEAT /* by the first waiter; or SEAT_0. The second wants any seat. */
#endif
#ifndef RELEASED_WRITER
#define RELEASED_WRITER 0 /* whether seat 1's writer is of the first release */
#endif
#ifndef RELEASED_WAITER
#define RELEASED_WAITER 0 /* whether the second waiter is */
#endif

#define HEAD(seat) (seat)
#define BELL 2

/* The bell's bits. Nobody follows seat 1 alone, so that needs no flag. The count never wraps. */
#define ALERT 1
#define ANY_SEAT 2
#define SEAT_0 4
#if DESCRIPTORS
#define EVERYONE 0
#define TICK 8
#else
#define EVERYONE 8
#define TICK 16
#endif
#define ALL_SLEEPERS 15

/* The flaws. Those of the last two lines each take the timer away from one case. */
mtype = {
    no_arming_fence, no_ringing_fence, alert_ignored, no_count_in_bell, wiped_flags_forgotten,
    disarming_before_waking, no_count_at_arming, draining_after_arming,
    long_first_sleep, no_timer_for_late_alert,
    no_timer_for_stopped_waker, no_timer_for_wiped_count
}

/* The assertion. */
hidden byte row_wakes_its_waiter;

/* The writers are processes 0 and 1, and the waiters follow. */
#define WAITER (me - 2)

typedef waiter_state {
    byte flags;
    byte cursor[2];
    bool asleep;     /* in the kernel, with no wake-up on its way */
    bool event;      /* in its watch */
    byte alerted_by; /* `alerter`, as of its arming */
    bool wiped       /* the first release stored to the bell between its arming and its sleep */
}
waiter_state waiters[2];

/* The truth, for the assertion. */
byte announced[2];  /* the rows of each seat whose writer has finished ringing */
byte fenced[2];     /* those of them that a fence followed */
bool owes_wake[2];  /* the writer has cleared flags, and not yet woken the sleepers */
byte alerter;       /* 1 + the seat whose writer made the bell alert; 0 if it is not */

#include "memory/memory.pml"

/* A sequentially consistent read-modify-write is at least this. */
#define ACQ_REL 3

#define follows(w, seat) (seat == 0 || waiters[w].flags != SEAT_0)
#define sleeps_past(w, seat) \
    (waiters[w].asleep && follows(w, seat) && waiters[w].cursor[seat] < announced[seat])

/* The writer read a bell with no flag and no alert, so it did not fence. */
#define is_unfenced(w, seat) (waiters[w].cursor[seat] >= fenced[seat])

#define is_left_to_timer(w, seat) ( \
    (is_unfenced(w, seat) && waiters[w].alerted_by == 0 && !flaw(long_first_sleep)) || \
    (is_unfenced(w, seat) && waiters[w].alerted_by == 2 - seat && !flaw(no_timer_for_late_alert)) || \
    (owes_wake[1 - seat] && !flaw(no_timer_for_stopped_waker)) || \
    (waiters[w].wiped && !flaw(no_timer_for_wiped_count)))

#define is_sound(w, seat) (!sleeps_past(w, seat) || is_left_to_timer(w, seat))

/* Called wherever it could become false: as a waiter falls asleep, and as a writer finishes. */
#define check_sleepers() \
    require(row_wakes_its_waiter, is_sound(0, 0) && is_sound(0, 1) && is_sound(1, 0) && is_sound(1, 1))

/* A read-modify-write, or a loop around a compare-and-swap. `value` may use `old`. */
#define change_bell(old, value) newest(BELL, old); exchange(BELL, value, ACQ_REL, old)

/* What a store of the first release does to the truth. */
#define note_wipe() \
    alerter = 0; \
    waiters[0].wiped = waiters[0].wiped || !waiters[0].asleep; \
    waiters[1].wiped = waiters[1].wiped || !waiters[1].asleep

#include "waking/waiter.pml"
#include "waking/writer.pml"

init {
    byte me;

    atomic {
        choose_flaw();
        for (me : 0 .. (OTHER_ROWS > 0)) {
            will_load(BELL, 1)
        }
        for (me : 2 .. 1 + WAITERS) {
            will_load(HEAD(0), 2)
        }
        run writer(0, ROWS);
#if RELEASED_WRITER
        run released_writer(1, OTHER_ROWS);
#elif OTHER_ROWS
        run writer(1, OTHER_ROWS);
#endif
        waiters[0].flags = WANTED;
        run waiter(2);
#if RELEASED_WAITER
        waiters[1].flags = ALL_SLEEPERS;
        run waiter(3)
#elif WAITERS > 1
        waiters[1].flags = ANY_SEAT;
        run waiter(3)
#endif
    }
}
