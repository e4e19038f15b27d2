/* Those who read with no pin. They only load, so they can start once the writer has ended and
 * still meet every value that it stored. */

/* A count of steps, a list of ids, or a follower's start: each reads a row's header. */
proctype counter(byte me) {
    byte head, later_head, oldest, row, chunk, value;
    bool kept;

    writer_has_ended;
    read_bounds(RING, head, oldest);
    if
    :: oldest < head ->
        select (row : oldest .. head - 1);
        read_cell(RING, row, chunk, value);
        read_oldest_after_reading(RING, oldest);
        kept = chunk_survived(oldest, row) || flaw(no_check_without_pin);
        require(counted_row_is_right, value == contents(row) || !kept)
    :: else
    fi
}

#if BLOCK_BYTES || READERS
/* rr_check(): of two counters, it first reads the one that must not be the larger. */
proctype checker(byte me, smaller, larger, order) {
    byte first, second;

    writer_has_ended;
    load(smaller, order, first);
    load(larger, RELAXED, second);
    require(check_finds_no_fault, first <= second)
}
#endif

/* start_at(): the save leaves out the rows before `oldest`, and the blocks that only they use. */
inline start_saving_at_oldest() {
    saved_oldest = oldest;
#if BLOCK_BYTES
    do
    :: saved_oldest < saved_head ->
        read_cell(RING, saved_oldest, chunk, value);
        read_oldest_after_reading(RING, oldest);
        if
        :: chunk_survived(oldest, saved_oldest) -> heap_start = chunk_start(HEAP, value - 1); break
        :: else -> saved_oldest = oldest
        fi
    :: else -> heap_start = heap_end; break
    od;
#endif
    chunk = 0;
    value = 0
}

/* note_consumers() and fix_head() */
inline fix_heads() {
    load(CURSOR, unless_flaw(relaxed_saved_cursor, ACQUIRE), cursor);
#if BLOCK_BYTES
    if :: flaw(heap_end_before_head) -> read_head(HEAP, heap_end) :: else fi;
#endif
    read_bounds(RING, saved_head, oldest);
#if BLOCK_BYTES
    if
    :: !flaw(heap_end_before_head) -> read_head(HEAP, heap_end)
    :: flaw(heap_end_before_head)
    fi;
    read_bounds(RING, head, oldest);
#endif
    start_saving_at_oldest();
    require(saved_bounds_are_possible,
            cursor <= saved_head && heap_end - heap_start <= HEAP_BLOCKS * BLOCK_BYTES);
    cursor = 0;
    head = 0
}

/* take_turn(), for one part of one row. The turns for the rest can only leave out more rows. */
inline save_row() {
    select (row : saved_oldest .. saved_head - 1);
    if
    :: read_cell(RING, row, chunk, value);
        read_oldest_after_reading(RING, oldest);
        require(saved_row_is_right, value == contents(row) || !row_survived(oldest, row))
#if PRIORITIES
    :: load(PRIORITY(row), RELAXED, value);
        read_oldest_after_reading(RING, oldest);
        kept = row_survived(oldest, row) ||
               flaw(priority_judged_by_chunk) && chunk_survived(oldest, row);
        require(saved_priority_is_right, value == mark(row) || !kept)
#endif
#if BLOCK_BYTES
    :: read_cell(HEAP, position_of[row], chunk, value);
        is_right = (value == mark(position_of[row]));
        read_oldest_after_reading(HEAP, oldest);
        if
        :: chunk_start(HEAP, oldest) > position_of[row] ->
            read_bounds(RING, head, oldest);
            saved_oldest = max(saved_oldest, oldest)
        :: else
        fi;
        require(saved_value_is_right,
                row < saved_oldest ||
                is_right && heap_start <= position_of[row] && position_of[row] < heap_end)
#endif
    fi
}

proctype saver(byte me) {
    byte head, later_head, oldest, row, chunk, value;
    byte cursor, saved_head, saved_oldest, heap_start, heap_end;
    bool is_right, kept;

    writer_has_ended;
    fix_heads();
    if
    :: saved_oldest < saved_head -> save_row()
    :: else
    fi
}

inline start_checker(smaller, larger, flaw_name) {
    will_load(smaller, 1);
    will_load(larger, 1);
    run checker(me, smaller, larger, unless_flaw(flaw_name, ACQUIRE))
}

/* They cannot affect each other, so each execution has only one. */
inline start_unpinned_reader() {
    if
    :: will_load(TAIL, WORDS - TAIL); run counter(me)
    :: will_load(TAIL, WORDS - TAIL); will_load(CURSOR, 1); run saver(me)
#if BLOCK_BYTES
    :: start_checker(TAIL, HEAD(RING), relaxed_checked_tail)
#endif
#if CONSUMER
    :: start_checker(CURSOR, HEAD(RING), relaxed_checked_cursor)
#elif READERS
    :: start_checker(PIN(1), EPOCH, relaxed_checked_pin)
#endif
    fi
}
