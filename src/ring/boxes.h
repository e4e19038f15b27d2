/* Boxes: values that change after their row is published.
 *
 * Nothing is rewritten in place. A stopped updater would wake and write over the next row there,
 * and a killed one would leave half a value. So a row's mutable values lie together in a box, and
 * each place for a row has a word that names its box and holds a counter. One box, the spare, is
 * named by no word. It belongs to the one updater, which fills it and swaps it in. The old box is
 * its next spare. A successor finds the spare by elimination, so a kill leaks nothing.
 *
 * Why that is safe. A box is written only by the ring's writer, before its row is published, and by
 * the updater, while it is the spare.
 *   - A reader copies a box, and then reads its word again. The box can be refilled only after that
 *     word has changed, and each change advances the counter. So an unchanged word proves the copy.
 *   - The ring's writer advances the counters of a chunk before it refills it. So a swap that was
 *     meant for an evicted row fails.
 *   - The updater loads the word, and only then asks whether the row is live. So it cannot take the
 *     advanced word of the next row there for that of its own.
 * Whether the word was that of the row that a reader wanted is a matter for its pin, or for read.h.
 */
#ifndef RR_RING_BOXES_H
#define RR_RING_BOXES_H

#include "ring/ring.h"

/* One process's way to a table's boxes. It is zeroed if there are none. */
struct rri_boxes {
    _Atomic uint64_t *words;
    char *first;
    uint64_t bytes;        /* of each */
    uint64_t places;       /* there are as many words, and one box more */
    uint64_t *first_place; /* by ring */
};

/* Always one of the ring's, whatever `seq` is. */
RRI_INLINE uint64_t rri_place_of(const struct rri_boxes *boxes, const struct rri_ring *ring,
                                 uint64_t seq, bool *damaged)
{
    return boxes->first_place[ring->index] +
           ((uint64_t)rri_ring_chunk(ring, seq, damaged) << ring->chunk_shift) +
           (seq & (rri_chunk_rows(ring) - 1));
}

RRI_INLINE uint64_t rri_box_number(uint64_t place, uint64_t word)
{
    return (word ^ place) & (RRI_BOX_TICK - 1);
}

/* The box that a place's word names. No race puts a bad number there, so one is proof of damage. */
RRI_INLINE char *rri_box_named(const struct rri_boxes *boxes, uint64_t place, uint64_t word,
                               bool *damaged)
{
    uint64_t number = rri_box_number(place, word);
    if (RRI_UNLIKELY(number > boxes->places)) {
        *damaged = true;
        number = place;
    }
    return boxes->first + number * boxes->bytes;
}

/* A read of a box starts with this. Each change makes the word larger, so a sum of such words
 * serves for several boxes. */
RRI_INLINE uint64_t rri_box_word(const struct rri_boxes *boxes, uint64_t place)
{
    /* E14 acquire, pairs with the release in rri_swap_box(). Without it the box could seem
     * unfilled.
     */
    return atomic_load_explicit(&boxes->words[place], memory_order_acquire);
}

/* And ends with this: the copy is whole if the two are equal. */
RRI_INLINE uint64_t rri_box_word_after_reading(const struct rri_boxes *boxes, uint64_t place)
{
    /* E15 acquire, pairs with the fences before a box is refilled. Without it the copy could have
     * new bytes, and the word still seem old. */
    atomic_thread_fence(memory_order_acquire);
    return RRI_PEEK(&boxes->words[place]);
}

/* Copies `bytes` of a row's box, from `offset` on, all as of one moment. */
void rri_read_box(const struct rri_boxes *boxes, const struct rri_ring *ring, uint64_t seq,
                  size_t offset, size_t bytes, char *to, bool *damaged);

/* For the ring's writer, once it has opened the chunk of row `seq`, and before it fills any box. */
void rri_take_boxes(const struct rri_boxes *boxes, const struct rri_ring *ring, uint64_t seq);

/* One row's update, between the two calls below. */
struct rri_swap {
    uint64_t place;
    uint64_t word;
    const char *old; /* the writer may be overwriting it, and the swap then fails */
};

/* For the updater, which may then fill its spare. False if `needed`, which is the row `seq` or one
 * before it, is evicted. The row is published. */
bool rri_begin_swap(const struct rri_boxes *boxes, const struct rri_ring *ring, uint64_t seq,
                    uint64_t needed, struct rri_swap *swap, bool *damaged);

/* Gives the row the box `spare`, and sets that to its old one. False if the row is evicted. */
bool rri_swap_box(const struct rri_boxes *boxes, const struct rri_swap *swap, uint64_t *spare);

/* Finds a box that no word names. While an updater runs, that says nothing. RR_CORRUPT if a word
 * names no box, or two name the same, which is then sure. */
int rri_find_spare(const struct rri_boxes *boxes, uint64_t *spare);

#endif
