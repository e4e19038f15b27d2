/* Those who read boxes with no pin. They only load, so they can start once the writer and the
 * updater have ended and still meet every value that those stored. */

/* A save or a monitor. One fence serves the second looks at the box word and at the bounds. */
proctype box_saver(byte me) {
    byte head, oldest, row, chunk, value, other_value, word, later_word, version;
    bool is_right;

    atomic {
        writer_has_ended && updater_has_ended;
        read_bounds(RING, head, oldest);
        if
        :: oldest < head ->
            select (row : oldest .. head - 1);
            head = 0;
            oldest = 0;
            read_cell(RING, row, chunk, value);
            is_right = (value == contents(row));
            read_box(row, chunk);
            read_bounds(RING, head, oldest);
            require(saved_row_is_right, is_right || !chunk_survived(oldest, row))
        :: else
        fi;
        head = 0; oldest = 0; row = 0; chunk = 0; is_right = false;
        leave_memory()
    }
}

/* rr_check() reads the words one by one, so it may meet a box twice as it moves. Two words share a
 * box only if the first is unchanged once the second has been read. */
proctype box_checker(byte me) {
    byte first, second, first_word, second_word, later_word;

    atomic {
        writer_has_ended && updater_has_ended;
        select (first : 0 .. PLACES - 2);
        select (second : first + 1 .. PLACES - 1);
        load(BOX_WORDS + first, unless_flaw(relaxed_checked_box_word, ACQUIRE), first_word);
        load(BOX_WORDS + second, unless_flaw(relaxed_checked_box_word, ACQUIRE), second_word);
        load(BOX_WORDS + first, RELAXED, later_word);
        require(check_finds_no_fault,
                box_in(first_word) != box_in(second_word) ||
                later_word != first_word && !flaw(no_second_look_at_shared_box));
        first = 0; second = 0; first_word = 0; second_word = 0; later_word = 0;
        leave_memory()
    }
}

inline start_unpinned_reader() {
    if
    :: will_load(TAIL, WORDS - TAIL); run box_saver(me)
    :: will_load(BOX_WORDS, PLACES); run box_checker(me)
    fi
}
