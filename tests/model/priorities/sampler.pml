/* A sampler, which follows the logs and the ring to keep its weights up to date. */

/* The sampler's own account. A weight is the whole word that it read, or 0 where no row is. */
byte weight[LEAVES];
byte log_position[UPDATERS + 1];
byte known_head;

#define is_queued(leaf) (queued & 1 << (leaf))
#define queue(leaf) queued = queued | (weight[leaf] != 0) << (leaf)

/* weigh_queued() */
inline weigh_queued() {
    for (leaf : 0 .. LEAVES - 1) {
        if
        :: is_queued(leaf) -> load(PRIORITY(leaf), RELAXED, weight[leaf])
        :: else
        fi
    }
    queued = 0
}

/* read_log(). A long log is weighed as it is read, so the weighing may come before the fence. */
inline read_log(slot) {
    from = log_position[slot];
    load(LOG_DONE(slot), unless_flaw(relaxed_log_done_load, ACQUIRE), done);
    load(LOG_BEGUN(slot), RELAXED, begun);
    log_position[slot] = (flaw(unfinished_entries_passed) -> begun : done);
    complete = complete && begun >= from && begun - from <= SAFE_LAG;
    if
    :: complete && begun != from ->
        for (at : from .. begun - 1) {
            load(LOG_ENTRY(slot, at), RELAXED, leaf);
            queue(leaf)
        }
        weigh_queued();
        fence(unless_flaw(no_fence_after_log_entries, ACQUIRE));
        load(LOG_BEGUN(slot), RELAXED, begun);
        complete = (begun - from <= SAFE_LAG || flaw(no_second_look_at_log))
    :: else
    fi
}

/* follow_ring() */
inline follow_ring() {
#if FIRST_ROWS < ROWS
    load(HEAD, ACQUIRE, head);
    for (row : oldest(known_head) .. oldest(head) - 1) {
        weight[leaf_of(row)] = 0
    }
    for (row : oldest(head) .. head - 1) {
        queued = queued | (row >= known_head) << leaf_of(row)
    }
    known_head = head;
    weigh_queued()
#else
    skip
#endif
}

/* rri_index_catch_up() */
inline catch_up() {
    complete = true;
    for (slot : 1 .. UPDATERS) {
        read_log(slot)
    }
    if
    :: !complete ->
        for (leaf : 0 .. LEAVES - 1) {
            queue(leaf)
        }
        weigh_queued()
    :: else
    fi;
    complete = false;
    follow_ring()
}

inline compare_weights() {
    for (row : oldest(known_head) .. known_head - 1) {
        newest(PRIORITY(leaf_of(row)), word);
        require(priority_is_of_its_row, lap_in(word) == lap_of(row));
        require(weights_match_priorities, weight[leaf_of(row)] == word)
    }
}

proctype sampler(byte me) {
    byte slot, from, done, begun, at, leaf, queued, head, row, word, catch_ups;
    bool complete, is_last;

    do
    :: atomic {
            catch_ups < CATCH_UPS || ended == 1 + UPDATERS -> catch_ups++;
            is_last = (ended == 1 + UPDATERS);
            fence((is_last -> SEQ_CST : RELAXED));
            catch_up();
            if
            :: is_last -> compare_weights(); break
            :: else -> slot = 0; from = 0; done = 0; begun = 0; at = 0; leaf = 0; head = 0; row = 0
            fi
        }
    od
}
