/* One ring, with its heap and its boxes, its writer, and all who read it or update it.
 * docs/ordering.md says what is left out.
 *
 * Variables are zeroed once they are of no more use, which merges states and has no other
 * meaning. */

/* The table. */
#ifndef CAPACITY
#define CAPACITY 1 /* rows in a full ring */
#endif
#ifndef CHUNK_ROWS
#define CHUNK_ROWS 1
#endif
#ifndef BLOCK_BYTES
#define BLOCK_BYTES 0 /* with more, each row has a value of one byte in a heap */
#endif
#ifndef PRIORITIES
#define PRIORITIES 0 /* whether rows have them */
#endif
#ifndef LEASES
#define LEASES 0 /* the number of lease words, 0 or 1 */
#endif

/* Its writers. */
#ifndef ROWS
#define ROWS 5 /* added in all */
#endif
#ifndef KILLS
#define KILLS 0 /* of the writer, each followed by a takeover */
#endif
#ifndef OTHER_STREAMS
#define OTHER_STREAMS 0 /* retirements by the same writer in its other rings */
#endif
#ifndef OTHER_RETIREMENTS
#define OTHER_RETIREMENTS 0 /* by another writer; with 0 there is no other writer */
#endif

/* Its readers. */
#ifndef READERS
#define READERS 1 /* that pin: 0, 1 or 2 */
#endif
#ifndef READS
#define READS 0 /* by each; 0 is for ever, which only one reader with no leases can afford */
#endif
#ifndef COPIES
#define COPIES 1 /* whether they copy rows; with LEASES they lease them too */
#endif
#ifndef CONSUMER
#define CONSUMER 0 /* whether the one reader is a named consumer */
#endif
#ifndef UNPINNED
#define UNPINNED 0 /* whether a process counts, checks or saves, with no pin */
#endif

/* Its updater. */
#ifndef UPDATES
#define UPDATES 0 /* in all; with 0 there is no updater, and rows have no boxes */
#endif
#ifndef UPDATER_KILLS
#define UPDATER_KILLS 0 /* each followed by a takeover */
#endif
#ifndef ADVANCED_ROWS
#define ADVANCED_ROWS CHUNK_ROWS /* whose counters the writer advances at once; or 1 */
#endif

/* The numbers of the processes. Readers and their slots count from 1. */
#define WRITER 0
#define UPDATER 2
#define THIRD_PARTY 3 /* the other writer, or the process with no pin */
#if OTHER_RETIREMENTS && UNPINNED
#error "the other writer and the process with no pin have the same number"
#endif
#if UPDATES && READERS > 1
#error "the updater and the second reader have the same number"
#endif

/* A heap is a second ring, whose rows are bytes and whose chunks are called blocks. It keeps one
 * block before the one being filled. Each has one spare chunk, and the ring another for a lease. */
#define RING 0
#define HEAP 1
#define RING_CHUNKS ((CAPACITY + CHUNK_ROWS - 1) / CHUNK_ROWS + 2 + LEASES)
#if BLOCK_BYTES
#define RINGS 2
#define HEAP_BLOCKS 3
#define either(ring, of_ring, of_heap) ((ring) == RING -> of_ring : of_heap)
#else
#define RINGS 1
#define HEAP_BLOCKS 0
#define either(ring, of_ring, of_heap) (of_ring)
#endif
#define capacity(ring) either(ring, CAPACITY, BLOCK_BYTES)
#define chunk_rows(ring) either(ring, CHUNK_ROWS, BLOCK_BYTES)
#define chunks(ring) either(ring, RING_CHUNKS, HEAP_BLOCKS)
#define entries(ring) (chunks(ring) - flaw(short_directory))
#define chunk_start(ring, row) ((row) / chunk_rows(ring) * chunk_rows(ring))
#define LEAVES (CAPACITY + CHUNK_ROWS)
#define PLACES (RING_CHUNKS * CHUNK_ROWS)
#define place_of(chunk, row) ((chunk) * CHUNK_ROWS + (row) % CHUNK_ROWS)
#define BOXES (PLACES + 1)

/* The shared words. First come those that readers store. */
#define LEASE 0 /* 0, or a chunk + 1 */
#define CURSOR 1
#define PIN(slot) (1 + (slot)) /* 0, or an epoch */
#define EPOCH 4
#define TAIL 5
#define HEAD(ring) (6 + (ring))
#define DIRECTORIES 8
#define CELLS (DIRECTORIES + RING_CHUNKS + HEAP_BLOCKS)
#define PRIORITY_WORDS (CELLS + RING_CHUNKS * CHUNK_ROWS + HEAP_BLOCKS * BLOCK_BYTES)
#define BOX_WORDS (PRIORITY_WORDS + PRIORITIES * LEAVES)
#define FIELDS (BOX_WORDS + PLACES)
#define REPORTED (FIELDS + 2 * BOXES) /* not the table's: how an updater tells others of a result */
#if UPDATES
#define WORDS (REPORTED + 1)
#else
#define WORDS BOX_WORDS
#endif

#define ENTRY(ring, row) \
    (DIRECTORIES + (ring) * RING_CHUNKS + (row) / chunk_rows(ring) % entries(ring))
#define CELL(ring, chunk, row) \
    (CELLS + (ring) * RING_CHUNKS * CHUNK_ROWS + (chunk) * chunk_rows(ring) + \
     (row) % chunk_rows(ring))
#define PRIORITY(row) (PRIORITY_WORDS + (row) % LEAVES)
#define BOX_WORD(chunk, row) (BOX_WORDS + place_of(chunk, row))
#define FIELD(box, field) (FIELDS + 2 * (box) + (field))
#define GIVEN 0 /* the field that updates give */
#define KEPT 1  /* the field that they copy from the old box */
/* No word, but a name for what a consumer reads from the tail: that this row is not evicted. */
#define STILL_LIVE(row) (WORDS + (row))

#define min(a, b) ((a) < (b) -> (a) : (b))
#define max(a, b) ((a) > (b) -> (a) : (b))
#define minus(a, b) ((a) > (b) -> (a) - (b) : 0)

/* What a word should hold: unlike any other row's, and unlike fresh memory. With a heap, a row
 * holds the position of its value. */
#define mark(number) ((number) + 1)
#if BLOCK_BYTES
byte position_of[ROWS];
#define contents(row) mark(position_of[row])
#else
#define contents(row) mark(row)
#endif

bool writer_has_ended;

/* The flaws. First those that weaken an ordering, then those that change the steps. */
mtype = {
    relaxed_head_store, relaxed_head_load, relaxed_stamp, no_pin_fence, no_scan_fence,
    no_fence_after_reading, relaxed_pin, relaxed_unpin, relaxed_scan, relaxed_revocation,
    relaxed_failed_revocation, relaxed_lease_return, relaxed_lease_load, relaxed_acknowledgement,
    relaxed_consumer_limit, relaxed_saved_cursor, no_fence_before_reuse, no_lease_fence,
    no_fence_at_takeover, relaxed_checked_pin, relaxed_checked_cursor, relaxed_checked_tail,

    no_revocation_check, no_lease_withdrawal, no_check_without_pin, short_directory,
    leases_before_pins, early_stamp, cached_epoch, safe_ignores_pins, takeover_frees,
    value_judged_by_chunk, priority_judged_by_chunk, heap_head_before_tail, last_byte_used,
    heap_end_before_head
}

/* The assertions. */
hidden byte copied_row_is_right, leased_row_is_right, counted_row_is_right;
hidden byte reads_end_before_reuse, no_chunk_is_lost, consumer_loses_no_row;
hidden byte saved_row_is_right, saved_priority_is_right, saved_value_is_right;
hidden byte saved_bounds_are_possible, check_finds_no_fault;

#include "memory/memory.pml"
#include "ring/read.pml"
#include "ring/fill.pml"
#if UPDATES
#include "ring/boxes.pml"
#include "ring/updater.pml"
#endif
#include "ring/writer.pml"
#if READERS
#include "ring/reader.pml"
#endif
#if UNPINNED && UPDATES
#include "ring/unpinned_boxes.pml"
#elif UNPINNED
#include "ring/unpinned.pml"
#endif

init {
    byte me, place;

    atomic {
        choose_flaw();
        store(EPOCH, 1, RELAXED);
#if UPDATES
        for (place : 0 .. PLACES - 1) {
            store(BOX_WORDS + place, box_word(place, 0), RELAXED)
        }
        place = 0;
        will_load(BOX_WORDS, REPORTED - BOX_WORDS);
#endif
        will_load(LEASE, EPOCH - LEASE);
        postpone_loads_of_pins();
        run writer(WRITER);
#if READERS
        for (me : 1 .. READERS) {
            will_load(EPOCH, WORDS - EPOCH);
#if LEASES
            will_load(LEASE, 1);
#endif
            postpone_loads_of_rows();
            run reader(me)
        }
#endif
#if UPDATES
        me = UPDATER;
        will_load(TAIL, CELLS - TAIL);
        will_load(BOX_WORDS, REPORTED - BOX_WORDS);
        run updater(me);
#endif
#if KILLS
        run killer();
#endif
#if OTHER_RETIREMENTS
        run other_writer(THIRD_PARTY);
#endif
#if UNPINNED
        me = THIRD_PARTY;
        start_unpinned_reader()
#endif
    }
}
