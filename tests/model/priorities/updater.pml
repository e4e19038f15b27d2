/* A process that updates priorities, and logs that in its slot. */

/* swap_priority(). It gives up once the word is a later row's. */
inline swap_priority(row, given) {
    load(PRIORITY(leaf_of(row)), RELAXED, found);
    do
    :: found != expected && (lap_in(found) == lap_of(row) || flaw(swap_ignores_lap)) ->
        expected = found;
        compare_and_swap(PRIORITY(leaf_of(row)), expected, priority_word(row, given), RELAXED,
                         RELAXED, found)
    :: else -> break
    od;
    expected = 0;
    require(update_of_live_row_lands, lap_in(found) >= lap_of(row));
    found = 0
}

inline forget_group() {
    for (i : 0 .. GROUP - 1) {
        rows[i] = 0
    }
    i = 0;
    count = 0
}

/* check_ids() and the start of update_group(). A row that is evicted by now may still look live
 * there, so this takes any rows below the head. */
inline choose_group() {
    load(HEAD, ACQUIRE, head);
    select (count : 1 .. (UPDATES - begun < GROUP -> UPDATES - begun : GROUP));
    for (i : 0 .. count - 1) {
        select (row : 0 .. head - 1);
        rows[i] = row
    }
    i = 0;
    head = 0;
    row = 0;
    fence(unless_flaw(no_fence_before_log_entries, RELEASE))
}

/* The rest of update_group(). The updater may be killed between any two stores. */
inline update_group() {
    do
    :: atomic { i < count -> store(LOG_ENTRY(me, begun + i), leaf_of(rows[i]), RELAXED); i++ }
    :: atomic { i == count -> i = 0; begun = begun + count; store(LOG_BEGUN(me), begun, RELAXED) }
        break
    :: atomic { forget_group(); goto gone }
    od;
    do
    :: atomic { i < count -> swap_priority(rows[i], (me - 1) * UPDATES + begun - i); i++ }
    :: atomic {
            i == count -> forget_group();
            store(LOG_DONE(me), begun, unless_flaw(relaxed_log_done_store, RELEASE))
        }
        break
    :: atomic { forget_group(); goto gone }
    od
}

proctype updater(byte me) {
    byte begun, head, count, i, row, rows[GROUP], found, expected, takeovers;

start:
    do
    :: atomic { begun < UPDATES -> choose_group() }
        update_group()
    :: break
    od;
gone:
    if
#if TAKEOVERS
    :: /* clear_slot(), by the slot's next holder. */
        atomic {
            takeovers < TAKEOVERS -> takeovers++;
            hand_over();
            store(LOG_DONE(me), begun, RELEASE)
        }
        goto start
#endif
    :: atomic { begun = 0; takeovers = 0; end_process() }
    fi
}
