/* A writer publishes its rows one at a time, and announces each. */

#define FLAGS (EVERYONE | ANY_SEAT | (me == 0 -> SEAT_0 : 0))

#define note_alert() alerter = (alerter -> alerter : me + 1)

inline finish_announcing(has_fenced) {
    announced[me] = head;
    fenced[me] = (has_fenced -> head : fenced[me]);
    seen = 0;
    old = 0;
    check_sleepers()
}

#if DESCRIPTORS

/* rri_wake_watches() */
#define wake_watches() \
    d_step { \
        waiters[0].event = true; waiters[0].asleep = false; \
        waiters[1].event = (WAITERS > 1); waiters[1].asleep = false \
    }

#define disarm() compare_and_swap(BELL, seen, seen & ~FLAGS, ACQ_REL, ACQUIRE, old)

/* ring_descriptors(), from where it has seen a flag and up to its wake-up. */
inline begin_ringing() {
    if
    :: !(seen & ALERT) -> change_bell(seen, seen | ALERT); seen = seen | ALERT; note_alert()
    :: else
    fi
}

inline finish_ringing() {
    if
    :: flaw(disarming_before_waking) -> disarm(); wake_watches()
    :: else -> wake_watches(); disarm()
    fi;
    atomic { finish_announcing(true) }
}

#else

/* rri_wake(), if the writer has cleared any flag. */
#define wake(groups) \
    d_step { \
        waiters[0].asleep = waiters[0].asleep && !(owes_wake[me] && waiters[0].flags & groups); \
        waiters[1].asleep = waiters[1].asleep && !(owes_wake[me] && waiters[1].flags & groups); \
        owes_wake[me] = false \
    }

#define RUNG ((seen & ~FLAGS | ALERT) + (flaw(no_count_in_bell) -> 0 : TICK))
#define WOKEN (seen & EVERYONE && !flaw(wiped_flags_forgotten) -> ALL_SLEEPERS : FLAGS)

/* ring_sleepers(), from where it has seen a flag and up to its wake-up. */
inline begin_ringing() {
    do
    :: seen & FLAGS && !owes_wake[me] ->
        compare_and_swap(BELL, seen, RUNG, ACQ_REL, ACQUIRE, old);
        owes_wake[me] = (old == seen);
        seen = old
    :: else -> break
    od;
    alerter = (owes_wake[me] && !alerter -> me + 1 : alerter)
}

inline finish_ringing() {
    atomic { wake(WOKEN); finish_announcing(true) }
}

#endif

#define publish() atomic { head < rows -> head++; store(HEAD(me), head, RELEASE) }

/* rri_ring_for_rows() and rri_ring_armed_bells(). Any calm announcement may be the last of many. */
proctype writer(byte me; byte rows) {
    byte head, seen, old;

next_row:
    do
    :: publish();
        atomic {
            load(BELL, RELAXED, seen);
            if
            :: seen & (FLAGS | (flaw(alert_ignored) -> 0 : ALERT)) ->
                seen = 0;
                fence(unless_flaw(no_ringing_fence, SEQ_CST))
            :: else -> finish_announcing(false); goto next_row
            fi
        }
        atomic {
            load(BELL, RELAXED, seen);
            if
            :: seen & FLAGS -> begin_ringing()
            :: else ->
                if
                :: change_bell(old, old & ~ALERT); alerter = 0
                :: skip
                fi;
                finish_announcing(true);
                goto next_row
            fi
        }
        finish_ringing()
    :: atomic { head == rows -> leave_memory() }; break
    od
}

#if RELEASED_WRITER
/* It knows only the sleepers' bell, and has no fence. Its exchange does a fence's job. */
proctype released_writer(byte me; byte rows) {
    byte head, seen, old;

    do
    :: publish();
        atomic {
            load(BELL, RELAXED, seen);
            if
            :: seen -> exchange(BELL, 0, ACQ_REL, old); note_wipe(); owes_wake[me] = (old != 0)
            :: else
            fi
        }
        atomic { wake(ALL_SLEEPERS); finish_announcing(seen) }
    :: atomic { head == rows -> leave_memory() }; break
    od
}
#endif
