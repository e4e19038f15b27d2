/* The updater of boxes, which takes no pin, and its successors. Nothing here waits for another
 * process, and no step of another's waits for one here. */

bool updater_has_ended;

/* No box is named twice, and the spare is the one that is left. */
inline check_owners() {
    d_step {
        named = 1 << spare;
        for (place : 0 .. PLACES - 1) {
            call(NEWEST_VALUE, BOX_WORDS + place, 0, 0);
            named = named | 1 << box_in(answer)
        }
        place = 0
    }
    require(every_box_has_one_owner, named == (1 << BOXES) - 1);
    named = 0
}

/* The writer may be running, but only an updater changes which box a word names. */
inline find_spare() {
    for (place : 0 .. PLACES - 1) {
        load(BOX_WORDS + place, RELAXED, word);
        named = named | 1 << box_in(word);
        word = 0
    }
    spare = 0;
    d_step {
        do
        :: named & 1 << spare -> spare++
        :: else -> break
        od;
        spare = (flaw(spare_not_sought) -> PLACES : spare);
        named = 0;
        place = 0
    }
}

/* Sets `is_live`. If the row is live after its word was read, that word is the row's own. */
inline read_word_of_row() {
    load(ENTRY(RING, row), RELAXED, chunk);
    load(BOX_WORD(chunk, row), RELAXED, word);
    fence(unless_flaw(no_fence_before_liveness, ACQUIRE));
    read_bounds(RING, head, oldest);
    is_live = row_survived(oldest, row) || flaw(liveness_before_box_word);
    head = 0;
    oldest = 0
}

inline report_evicted() {
    newest(HEAD(RING), head);
    newest(TAIL, oldest);
    require(update_of_live_row_lands, row < max(oldest, minus(head, CAPACITY)))
}

inline forget_update() {
    d_step {
        row = 0; chunk = 0; word = 0; value = 0; version = 0; found = 0; head = 0; oldest = 0;
        is_live = false
    }
}

/* One strong compare-and-swap. It fails only if the writer has advanced the counter. If it
 * succeeds, the field that was copied is trusted with no second look. */
inline swap_box() {
    newest(BOX_WORD(chunk, row), found);
    if
    :: found == word -> trust_read(FIELD(box_in(word), KEPT))
    :: else
    fi;
    compare_and_swap(BOX_WORD(chunk, row), word,
                     box_word(spare, counter_in(word) + !flaw(swap_keeps_counter)),
                     unless_flaw(relaxed_box_swap, RELEASE), RELAXED, found);
    if
    :: found == word ->
        require(update_lands_on_its_row, occupant[place_of(chunk, row)] == mark(row));
        d_step { version = updates; find_version(row, version); landed_on[updates] = mark(row) }
        require(other_field_is_kept, value == field_value(row, version));
        spare = box_in(word);
        store(REPORTED, updates, RELEASE)
    :: else -> report_evicted()
    fi
}

/* A kill, and the start of the next updater. There is nothing to repair. */
inline be_replaced() {
    atomic {
        kills < UPDATER_KILLS -> kills++;
        forget_update();
        hand_over();
        find_spare();
        check_owners()
    }
}

inline may_be_killed() {
    if
#if UPDATER_KILLS
    :: be_replaced(); goto between_updates
#endif
    :: skip
    fi
}

/* An update of any live row. Its steps end where a kill could leave something different. */
inline update_row() {
    atomic {
        updates < UPDATES -> updates++;
        read_bounds(RING, head, oldest);
        if
        :: oldest < head -> select (row : oldest .. head - 1)
        :: else -> forget_update(); goto between_updates
        fi;
        read_word_of_row();
        if
        :: is_live
        :: else -> report_evicted(); forget_update(); goto between_updates
        fi;
        /* A reader of the spare's last row that sees these stores also sees that row's swap. */
        fence(unless_flaw(no_fence_before_filling_spare, RELEASE));
        fill_field(spare, GIVEN, field_value(row, updates))
    }
    may_be_killed();
    /* The copy is given this update's version, so that a reader can tell a mixture. */
    atomic {
        load(FIELD(box_in(word), KEPT), RELAXED, value);
        fill_field(spare, KEPT, value - version_in(value) + updates)
    }
    may_be_killed();
    atomic { swap_box(); forget_update(); check_owners() }
}

proctype updater(byte me) {
    byte updates, kills, head, oldest, row, chunk, word, value, version, found, place;
    byte spare = PLACES;
    short named;
    bool is_live;

between_updates:
    do
    :: update_row()
#if UPDATER_KILLS
    :: be_replaced()
#endif
    :: atomic {
            updates == UPDATES -> check_owners();
            spare = 0;
            kills = 0;
            leave_memory();
            updater_has_ended = true
        }
        break
    od
}
