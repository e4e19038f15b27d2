/* A reader that pins: again and again, it copies or leases any one live row. It may stop anywhere
 * for good, which is all that others can see of a kill. */

#define PIN_FENCE unless_flaw(no_pin_fence, SEQ_CST)
#define postpone_loads_of_rows() will_fence_before_loading(TAIL, WORDS - TAIL, PIN_FENCE)

/* rri_pin(). The fence also makes an acquire of the load of the epoch. */
inline pin_epoch() {
    atomic {
#if READS
        reads < READS -> reads++;
#endif
        load(EPOCH, RELAXED, epoch);
        store(PIN(me), epoch, unless_flaw(relaxed_pin, RELEASE));
        epoch = 0
    }
    fence(PIN_FENCE)
}

/* rri_unpin() */
inline unpin() {
    exchange(PIN(me), 0, unless_flaw(relaxed_unpin, RELEASE), epoch);
    held = (epoch != 0);
    epoch = 0
}

/* Sets `has_row`, and `row` to any live row. A consumer takes the one at its cursor. */
inline choose_row() {
    read_bounds(RING, head, oldest);
#if CONSUMER
    require(consumer_loses_no_row, oldest <= cursor);
    has_row = (cursor < head);
    row = cursor;
#else
    has_row = (oldest < head);
    if
    :: has_row -> select (row : oldest .. head - 1)
    :: else
    fi;
#endif
    head = 0;
    oldest = 0
}

/* Reads the row, and its value in the heap. If the pin is about to hold, nothing will look at the
 * bounds again, so these reads are trusted. */
inline copy_row() {
    read_cell(RING, row, chunk, value);
    is_right = (value == contents(row));
    newest(PIN(me), epoch);
    if
    :: epoch != 0 ->
        trust_read(ENTRY(RING, row));
        trust_read(CELL(RING, chunk, row))
    :: else
    fi;
#if UPDATES
    read_box(row, chunk);
#endif
#if BLOCK_BYTES
    read_cell(HEAP, position_of[row], chunk, value);
    is_right = is_right && value == mark(position_of[row]);
    if
    :: epoch != 0 ->
        trust_read(ENTRY(HEAP, position_of[row]));
        trust_read(CELL(HEAP, chunk, position_of[row]))
    :: else
    fi;
#endif
#if CONSUMER && BLOCK_BYTES
    trust_read(STILL_LIVE(row));
#endif
    chunk = 0;
    value = 0
}

/* Sets `kept` to whether the copy stands. */
inline judge_copy() {
    if
    :: held -> kept = true
    :: else ->
        read_oldest_after_reading(RING, oldest);
        kept = row_survived(oldest, row) || flaw(no_revocation_check) ||
               flaw(value_judged_by_chunk) && chunk_survived(oldest, row)
    fi;
    require(copied_row_is_right, is_right || !kept)
}

inline acknowledge() {
#if CONSUMER
    require(consumer_loses_no_row, kept);
    cursor++;
    store(CURSOR, cursor, unless_flaw(relaxed_acknowledgement, RELEASE))
#else
    skip
#endif
}

inline forget_row() {
    d_step {
        row = 0; chunk = 0; value = 0; oldest = 0;
        has_row = false; held = false; kept = false; is_right = false; leased = false
    }
    postpone_loads_of_rows()
}

inline copy_one_row() {
    atomic {
        choose_row();
        if
        :: has_row -> copy_row()
        :: else
        fi;
        unpin()
    }
    atomic {
        if
        :: has_row -> judge_copy(); acknowledge()
        :: else
        fi;
        forget_row()
    }
}

#if LEASES
/* rri_lease_and_unpin(), the use of the row, and rri_lease_return(). */
inline lease_one_row() {
    atomic {
        choose_row();
        if
        :: has_row ->
            load(ENTRY(RING, row), RELAXED, chunk);
            compare_and_swap(LEASE, 0, chunk + 1, RELAXED, RELAXED, value);
            leased = (value == 0);
            value = 0
        :: else
        fi
    }
    atomic { unpin() }
    atomic {
        if
        :: leased && !held -> fence(unless_flaw(no_lease_fence, SEQ_CST))
        :: else
        fi
    }
    atomic {
        if
        :: leased && held -> kept = true
        :: leased && !held ->
            read_oldest_after_reading(RING, oldest);
            kept = row_survived(oldest, row) || flaw(no_lease_withdrawal)
        :: !leased
        fi;
        /* One look at the row stands for all: it comes after any number of the writer's steps. */
        if
        :: kept ->
            load(CELL(RING, chunk, row), RELAXED, value);
            require(leased_row_is_right, value == contents(row));
            trust_read(CELL(RING, chunk, row))
        :: else
        fi;
        if
        :: leased -> exchange(LEASE, 0, unless_flaw(relaxed_lease_return, RELEASE), value)
        :: else
        fi;
        forget_row()
    }
}
#endif

proctype reader(byte me) {
    byte epoch, head, later_head, oldest, row, chunk, value, cursor, reads;
    byte other_value, word, later_word, version;
    bool has_row, held, kept, is_right, leased;

end:
    do
    :: pin_epoch();
        if
#if COPIES
        :: copy_one_row()
#endif
#if LEASES
        :: lease_one_row()
#endif
        fi
    od
}
