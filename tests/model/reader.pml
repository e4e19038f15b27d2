/* A reader: for ever, it copies or leases any one live row. It may stop anywhere for good, which is
 * all that others can see of a kill. */

inline pin() {
    epoch = load(EPOCH);
    d_step { store(PIN(me), epoch, RELEASE); epoch = 0 }
#ifndef FLAW_NO_PIN_FENCE
    fence()
#endif
}

inline choose_row() {
    atomic {
        load(HEAD) > 0 -> head = load(HEAD);
        select (row : oldest(head) .. head - 1);
        head = 0
    }
    chunk = load(ENTRY(row))
}

/* Sets `keep` to whether what was done with the row stands. */
inline unpin() {
    d_step { exchange(PIN(me), 0, RELEASE, old); keep = (old != 0); old = 0 }
    if
    :: keep
    :: else ->
#ifndef FLAW_NO_UNPIN_FENCE
        fence();
#endif
#ifdef FLAW_NO_REVOCATION_CHECK
        keep = true
#else
        keep = (row >= oldest(load(HEAD)))
#endif
    fi
}

inline copy_row() {
    d_step { copied_row_is_right = (load(CELL(chunk, row)) == contents(row)); chunk = 0 }
    unpin();
    d_step {
        if
        :: keep -> assert(copied_row_is_right)
        :: else
        fi;
        copied_row_is_right = false
    }
}

inline lease_row() {
    d_step { compare_and_swap(LEASE, 0, chunk + 1, RELAXED, old); leased = (old == 0); old = 0 }
    unpin();
#ifdef FLAW_NO_LEASE_WITHDRAWAL
    keep = true;
#endif
    /* One look at the row stands for all: it comes after any number of the writer's steps. */
    d_step {
        if
        :: leased && keep ->
            leased_row_is_right = (load(CELL(chunk, row)) == contents(row));
            assert(leased_row_is_right)
        :: else
        fi;
        leased_row_is_right = false;
        row = 0;
        chunk = 0
    }
    if
    :: d_step { leased && has_room -> store(LEASE, 0, RELEASE); leased = false }
    :: !leased
    fi
}

/* With no pin, as a monitor reads: rri_ring_kept() says afterwards whether the row was whole. */
inline peek_at_row() {
    atomic {
        load(HEAD) > 0 -> head = load(HEAD);
        select (row : oldest(head) .. head - 1)
    }
    chunk = load(ENTRY(row));
    d_step { copied_row_is_right = (load(CELL(chunk, row)) == contents(row)); chunk = 0; row = 0 }
    d_step {
        if
#ifdef FLAW_KEPT_GOES_BY_HEAD
        :: load(HEAD) / CHUNK_ROWS == head / CHUNK_ROWS ->
#else
        :: oldest(load(HEAD)) / CHUNK_ROWS == oldest(head) / CHUNK_ROWS ->
#endif
            assert(copied_row_is_right)
        :: else
        fi;
        copied_row_is_right = false;
        head = 0
    }
}

proctype reader(byte me) {
    byte epoch, head, row, chunk, old;
    bool keep, leased, copied_row_is_right, leased_row_is_right;

    do
#if PEEKS
    :: peek_at_row()
#endif
#if COPIES || LEASES
    :: pin();
        choose_row();
        if
#if COPIES
        :: copy_row()
#endif
#if LEASES
        :: lease_row()
#endif
        fi;
        keep = false;
        row = 0
#endif
    od
}
