/* Fields that change: what the writer and the readers do with them. updater.pml changes them.
 *
 * A row's mutable fields lie in a box. Each place for a row has a box word, which names a box and
 * has a counter. One more box, the spare, is the updater's. It fills the spare and swaps it in, and
 * the old box is its next spare. So a box moves from row to row, and a reader may be in one that
 * has moved on. Whoever fills a box therefore fences first: a reader that sees the new bytes then
 * also sees that the word which led it there has changed. */

/* The flaws. First those that weaken an ordering, then those that change the steps. */
mtype = {
    relaxed_box_swap, relaxed_box_word_load, no_acquire_after_advance, relaxed_checked_box_word,
    no_fence_before_filling_spare, no_release_after_advance, no_fence_after_box,
    no_fence_before_liveness,

    no_second_look_at_box_word, no_second_look_at_shared_box, swap_keeps_counter, short_counter,
    no_advance, advance_by_store, takeover_advances_live_rows, liveness_before_box_word,
    spare_not_sought
}

/* The assertions. */
hidden byte update_lands_on_its_row, update_of_live_row_lands, other_field_is_kept;
hidden byte every_box_has_one_owner, stores_to_box_are_ordered, retry_follows_progress;

/* The counter is above the box's number, so adding to it never changes the box. */
#define box_in(word) ((word) % BOXES)
#define counter_in(word) ((word) / BOXES)
#define box_word(box, counter) ((flaw(short_counter) -> (counter) % 2 : (counter)) * BOXES + (box))

/* A field holds its row and a version: 0 from the writer, or else the number of an update. */
#define field_value(row, version) (mark(row) * (UPDATES + 1) + (version))
#define version_in(value) ((value) % (UPDATES + 1))

/* The truth, which only assertions use. Both hold marks of rows. */
byte occupant[PLACES];       /* the row for which the writer last claimed the place */
byte landed_on[UPDATES + 1]; /* by the number of the update */

/* Lowers `version` to the last one, up to there, that this row was given. */
inline find_version(row, version) {
    do
    :: version > 0 && landed_on[version] != mark(row) -> version--
    :: else -> break
    od;
    skip
}

/* Two processes store to a box in turn. Unless the first store happens before the second, C11 lets
 * the first one prevail, which the histories cannot show. */
#define fill_field(box, field, value) \
    ask_if_newest_is_seen(FIELD(box, field), found); \
    require(stores_to_box_are_ordered, found); \
    found = 0; \
    store(FIELD(box, field), value, RELAXED)

/* One relaxed fetch_add for each of these rows of the open chunk, which makes a late swap fail. */
inline advance_counters(first, last) {
    atomic { row = first }
    do
    :: atomic {
            row <= last ->
            if
            :: flaw(advance_by_store) -> load(BOX_WORD(fill[RING].chunk, row), RELAXED, word)
            :: else -> newest(BOX_WORD(fill[RING].chunk, row), word)
            fi;
            word = box_word(box_in(word), counter_in(word) + !flaw(no_advance));
            exchange(BOX_WORD(fill[RING].chunk, row), word, RELAXED, word);
            occupant[place_of(fill[RING].chunk, row)] = mark(row);
            word = 0;
            if
            :: row == last ->
                /* The acquire puts our stores to these boxes after the updater's. The release shows
                 * our stores' readers that the boxes have left the rows that they had before. */
                fence(unless_flaw(no_acquire_after_advance, ACQUIRE) |
                      unless_flaw(no_release_after_advance, RELEASE));
                row = 0;
                break
#if ADVANCED_ROWS > 1
            :: else -> row++
#endif
            fi
        }
    od
}

/* A successor that goes on in its predecessor's chunk advances nothing but what is due anyway. */
inline advance_if_due() {
    if
    :: fill[RING].head % ADVANCED_ROWS == 0 ->
        advance_counters(fill[RING].head, fill[RING].head + ADVANCED_ROWS - 1)
#if ADVANCED_ROWS > 1
    :: else
#endif
    fi
}

/* The flaw takeover_advances_live_rows, on the first row of the chunk that is being filled. */
#define advance_live_row() \
    atomic { \
        newest(BOX_WORD(fill[RING].chunk, 0), word); \
        exchange(BOX_WORD(fill[RING].chunk, 0), word + BOXES, RELAXED, word); \
        word = 0 \
    }

/* The word cannot change between the advance and the publication of its row. */
inline fill_box() {
    advance_if_due();
    atomic {
        load(BOX_WORD(fill[RING].chunk, fill[RING].head), RELAXED, word);
        fill_field(box_in(word), GIVEN, field_value(fill[RING].head, 0))
    }
    atomic {
        ask_if_reads_are_over(FIELD(box_in(word), KEPT), found);
        require(reads_end_before_reuse, found);
        fill_field(box_in(word), KEPT, field_value(fill[RING].head, 0));
        word = 0
    }
}

/* Copies the row's box until its word holds still, and clears `is_right` unless the copy is one
 * version of this row, and no older than an update that the reader had heard of. The caller must
 * still find that its pin held, or that the row survived. */
inline read_box(row, chunk) {
    load(REPORTED, ACQUIRE, version);
    do
    :: load(BOX_WORD(chunk, row), unless_flaw(relaxed_box_word_load, ACQUIRE), word);
        load(FIELD(box_in(word), GIVEN), RELAXED, value);
        load(FIELD(box_in(word), KEPT), RELAXED, other_value);
        fence(unless_flaw(no_fence_after_box, ACQUIRE));
        load(BOX_WORD(chunk, row), RELAXED, later_word);
        if
        :: later_word == word || flaw(no_second_look_at_box_word) -> break
        :: else ->
            require(retry_follows_progress, counter_in(later_word) > counter_in(word));
            word = 0; later_word = 0; value = 0; other_value = 0
        fi
    od;
    word = 0;
    d_step {
        find_version(row, version);
        is_right = is_right && value == other_value && version_in(value) >= version &&
                   value == field_value(row, version_in(value)) &&
                   (version_in(value) == 0 || landed_on[version_in(value)] == mark(row));
        version = 0; later_word = 0; value = 0; other_value = 0
    }
}
