/* A waiter reads all that there is, and waits for more. The first goes on for ever. */

#define self waiters[WAITER]

/* Sets `found`. With `takes`, the cursors move on. */
inline look(takes) {
    found = false;
    for (seat : 0 .. follows(WAITER, 1)) {
        load(HEAD(seat), ACQUIRE, head);
        found = found || head > self.cursor[seat];
        self.cursor[seat] = (takes -> head : self.cursor[seat])
    }
    seat = 0;
    head = 0
}

inline read() {
    !self.asleep && waits < WAITS;
    waits = waits + WAITER;
    look(true);
    found = false
}

#define finish_arming() fence(unless_flaw(no_arming_fence, SEQ_CST))

inline sleep_if(condition) {
    self.asleep = (condition);
    check_sleepers();
    self.alerted_by = (self.asleep -> self.alerted_by : 0);
    found = false;
    bell = 0
}

#if DESCRIPTORS

/* A read, rri_poll_arm(), and the caller's poll(). */
inline read_and_wait() {
    atomic {
        read();
        self.event = self.event && flaw(draining_after_arming)
    }
    atomic {
        change_bell(bell, (bell | self.flags) + (flaw(no_count_at_arming) -> 0 : TICK));
        self.alerted_by = alerter;
        bell = 0
    }
    finish_arming();
    atomic {
        self.event = self.event && !flaw(draining_after_arming);
        look(false);
        sleep_if(!found && !self.event)
    }
}

#else

/* rri_bell_arm() */
inline arm() {
    change_bell(bell, (bell & EVERYONE -> bell : bell | self.flags));
    newest(BELL, bell)
}

/* The loop around rri_await(), which first arms and then sleeps. */
inline read_and_wait() {
    atomic {
        read();
#if RELEASED_WAITER
        if
        :: WAITER == 1 -> bell = EVERYONE; store(BELL, bell, RELEASE); note_wipe()
        :: else -> arm()
        fi;
#else
        arm();
#endif
        self.alerted_by = alerter;
        self.wiped = false
    }
    finish_arming();
    atomic {
        look(true);
        newest(BELL, head); /* the kernel compares and sleeps in one step */
        found = found || head != bell;
        head = 0;
        sleep_if(!found)
    }
}

#endif

proctype waiter(byte me) {
    byte seat, head, bell, waits;
    bool found;

end:
    do
    :: read_and_wait()
#if WAITERS > 1
    :: atomic { waits == WAITS -> leave_memory() }; break
#endif
    od
}
