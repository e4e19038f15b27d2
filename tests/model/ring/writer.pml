/* The ring's writer, whoever kills it, and the writer of another ring. */

bool killed;

/* pass_consumers(): waits until the consumer needs no row that this head would evict. */
inline pass_consumer(new_head) {
#if CONSUMER
    do
    :: cursor + CAPACITY >= new_head -> break
    :: atomic {
            cursor + CAPACITY < new_head ->
            load(CURSOR, unless_flaw(relaxed_consumer_limit, ACQUIRE), cursor)
        }
    od
#else
    skip
#endif
}

#if BLOCK_BYTES
#define room_in_block ((BLOCK_BYTES - fill[HEAP].head % BLOCK_BYTES) % BLOCK_BYTES)

/* rri_tail_after_block(): the first row whose value stays once the heap has left its block. */
inline find_tail() {
    newest(TAIL, tail);
    d_step {
        oldest = max(tail, minus(fill[RING].head, CAPACITY));
        tail = oldest;
        do
        :: tail < fill[RING].head &&
           position_of[tail] < minus(fill[HEAP].head + room_in_block, BLOCK_BYTES) -> tail++
        :: else -> break
        od;
        tail = (tail > oldest -> tail : 0);
        oldest = 0
    }
}

/* rri_ring_evict_before() */
inline evict_before_tail() {
    atomic {
#if CONSUMER
        for (row : 0 .. tail - 1) {
            ask_if_reads_are_over(STILL_LIVE(row), found);
            require(consumer_loses_no_row, found)
        }
        found = 0;
        row = 0;
#endif
        store(TAIL, tail, RELAXED);
        tail = 0
    }
}

/* open_block(), with rri_leave_block(). */
inline open_block() {
    atomic { find_tail() }
    pass_consumer(tail + CAPACITY);
    if
    :: tail > 0 && !flaw(heap_head_before_tail) -> evict_before_tail()
    :: else
    fi;
    if
    :: room_in_block > 0 -> publish(HEAP, room_in_block)
    :: else
    fi;
    if :: flaw(heap_head_before_tail) && tail > 0 -> store(TAIL, tail, RELAXED) :: else fi;
    tail = 0;
    open_chunk(HEAP)
}

/* rri_store_in_heap(). A block's last byte stays free, so that the heap's head reaches the end of a
 * block only after the tail has moved. */
inline store_value() {
    if
    :: room_in_block <= 1 - flaw(last_byte_used) -> open_block()
    :: else
    fi;
    atomic {
        position_of[fill[RING].head] = fill[HEAP].head;
        overwrite(CELL(HEAP, fill[HEAP].chunk, fill[HEAP].head), mark(fill[HEAP].head))
    }
    publish(HEAP, 1)
}
#endif

inline add_row() {
    pass_consumer(fill[RING].head + 1);
    if
    :: at_boundary(RING) -> open_chunk(RING)
#if CHUNK_ROWS > 1
    :: else
#endif
    fi;
#if BLOCK_BYTES
    store_value();
#endif
    overwrite(CELL(RING, fill[RING].chunk, fill[RING].head), contents(fill[RING].head));
#if UPDATES
    fill_box();
#endif
#if PRIORITIES
    store(PRIORITY(fill[RING].head), mark(fill[RING].head), RELAXED);
#endif
    publish(RING, 1)
}

/* A writer's rings share `last_stamp` and `safe`, so work on another of them can spare this one a
 * scan, and with it a full fence. */
inline serve_another_stream() {
    atomic { streams_served < OTHER_STREAMS -> take_stamp(); streams_served++ }
    scan();
    stamp = 0
}

inline forget_fill(ring) {
    do
    :: fill[ring].retired ? _, _
    :: empty(fill[ring].retired) -> break
    od;
    fill[ring].head = 0;
    fill[ring].chunk = 0;
    fill[ring].unretired = 0
}

inline forget_everything() {
    d_step {
        forget_fill(RING);
#if BLOCK_BYTES
        forget_fill(HEAP);
#endif
        last_stamp = 0; safe = 0; chunk = 0; stamp = 0; slot = 0; cursor = 0; tail = 0;
#if UPDATES
        row = 0; word = 0;
#endif
        leased = false;
        killed = false
    }
}

proctype writer(byte me) {
    byte row, chunk, stamp, live_chunks, slot, pin, found, cursor, tail, oldest, streams_served;
    byte word;
    bool leased;

start:
    {
        take_over(RING);
#if BLOCK_BYTES
        take_over(HEAP);
#endif
#if UPDATES && KILLS && CHUNK_ROWS > 1
        if
        :: flaw(takeover_advances_live_rows) && !at_boundary(RING) -> advance_live_row()
        :: else
        fi;
#endif
        do
        :: fill[RING].head < ROWS -> add_row()
#if OTHER_STREAMS
        :: serve_another_stream()
#endif
        :: fill[RING].head == ROWS -> break
        od
    }
#if KILLS
    unless {
        atomic { killed -> forget_everything(); hand_over(); postpone_loads_of_pins() }
        goto start
    }
#endif
    writer_has_ended = true
}

#if KILLS
proctype killer() {
    byte kills;

end:
    do
    :: d_step { kills < KILLS && !killed && !writer_has_ended -> killed = true; kills++ }
    od
}
#endif

#if OTHER_RETIREMENTS
/* All that this ring can see of other rings' writers: the epoch advances and pins are revoked.
 * This one does either at any moment and with no ordering, so it does whatever real ones could. */
proctype other_writer(byte me) {
    byte retirements, slot, old;

end:
    do
    :: atomic {
            retirements < OTHER_RETIREMENTS -> retirements++;
            increment(EPOCH, RELAXED, old);
            leave_memory();
            old = 0
        }
    :: atomic {
            select (slot : 1 .. READERS);
            newest(PIN(slot), old);
            if
            :: old != 0 -> exchange(PIN(slot), 0, RELAXED, old); leave_memory()
            :: else
            fi;
            slot = 0;
            old = 0
        }
    od
}
#endif
