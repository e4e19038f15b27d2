#include "ring/boxes.h"

#include "base/error.h"
#include "base/testing.h"
#include "ring/read.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void rri_read_box(const struct rri_boxes *boxes, const struct rri_ring *ring, uint64_t seq,
                  size_t offset, size_t bytes, char *to, bool *damaged)
{
    uint64_t place = rri_place_of(boxes, ring, seq, damaged);
    uint64_t word;
    do {
        word = rri_box_word(boxes, place);
        RRI_CRASH_POINT("box.found");
        memcpy(to, rri_box_named(boxes, place, word, damaged) + offset, bytes);
    } while (rri_box_word_after_reading(boxes, place) != word);
}

void rri_take_boxes(const struct rri_boxes *boxes, const struct rri_ring *ring, uint64_t seq)
{
    bool damaged = false;
    _Atomic uint64_t *words = &boxes->words[rri_place_of(boxes, ring, seq, &damaged)];
    /* A load and a store in place of each addition could undo a swap. */
    for (uint64_t i = 0, count = rri_rows_left_in_chunk(ring, seq); i < count; i++)
        atomic_fetch_add_explicit(&words[i], RRI_BOX_TICK, memory_order_relaxed);
    RRI_CRASH_POINT("boxes.taken");
    /* E14 acquire: the updater's stores to a box that it swapped in come before ours.
     * E15 release: such a box was another row's, whose reader must see that its word has changed.
     */
    atomic_thread_fence(memory_order_acq_rel);
}

bool rri_begin_swap(const struct rri_boxes *boxes, const struct rri_ring *ring, uint64_t seq,
                    uint64_t needed, struct rri_swap *swap, bool *damaged)
{
    RRI_CRASH_POINT("box.sought");
    swap->place = rri_place_of(boxes, ring, seq, damaged);
    swap->word = RRI_PEEK(&boxes->words[swap->place]);
    swap->old = rri_box_named(boxes, swap->place, swap->word, damaged);
    RRI_CRASH_POINT("box.chosen");
    /* Its fence is E16: if the word is already that of the next row here, this sees the eviction.
     */
    if (!rri_row_survived(ring, needed))
        return false;
    /* E15 release: whoever still reads the spare as some row's box sees that row's word changed. */
    atomic_thread_fence(memory_order_release);
    return !*damaged;
}

bool rri_swap_box(const struct rri_boxes *boxes, const struct rri_swap *swap, uint64_t *spare)
{
    uint64_t expected = swap->word;
    uint64_t next = ((expected & ~(RRI_BOX_TICK - 1)) + RRI_BOX_TICK) | (*spare ^ swap->place);
    RRI_CRASH_POINT("box.filled");
    /* E14 release, pairs with the acquires in rri_box_word() and rri_take_boxes(). */
    if (!atomic_compare_exchange_strong_explicit(&boxes->words[swap->place], &expected, next,
                                                 memory_order_release, memory_order_relaxed))
        return false;
    RRI_CRASH_POINT("box.swapped");
    *spare = rri_box_number(swap->place, swap->word);
    return true;
}

/* An updater may have moved the box from the one place to the other since they were first read. */
static bool are_sharing(const struct rri_boxes *boxes, uint64_t place, uint64_t other)
{
    uint64_t word = rri_box_word(boxes, place);
    return rri_box_number(place, word) == rri_box_number(other, rri_box_word(boxes, other)) &&
           RRI_PEEK(&boxes->words[place]) == word;
}

/* `named_by` gets a place plus 1 for each box. */
static int find_places(const struct rri_boxes *boxes, uint32_t *named_by)
{
    for (uint64_t place = 0; place < boxes->places; place++) {
        uint64_t number = rri_box_number(place, RRI_PEEK(&boxes->words[place]));
        if (number > boxes->places)
            return rri_fail(RR_CORRUPT, "the word of place %" PRIu64 " names no box", place);
        if (named_by[number] && are_sharing(boxes, named_by[number] - 1, place))
            return rri_fail(RR_CORRUPT, "places %u and %" PRIu64 " share a box",
                            named_by[number] - 1, place);
        named_by[number] = (uint32_t)place + 1;
    }
    return RR_OK;
}

int rri_find_spare(const struct rri_boxes *boxes, uint64_t *spare)
{
    uint32_t *named_by = calloc(boxes->places + 1, sizeof *named_by);
    if (!named_by)
        return rri_fail_memory();
    int status = find_places(boxes, named_by);
    for (*spare = 0; named_by[*spare];)
        ++*spare;
    free(named_by);
    return status;
}
