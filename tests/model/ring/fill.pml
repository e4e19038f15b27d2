/* How the writer fills a ring or a heap, and finds chunks that nobody reads. */

/* These are private to the writer. */
typedef Fill {
    byte head;
    byte chunk;     /* the one being filled */
    byte unretired; /* the first row of the oldest chunk that is not yet retired */
    chan retired = [RING_CHUNKS] of { byte, byte } /* chunks and their stamps, in order of reuse */
}
Fill fill[RINGS];
byte last_stamp;
byte safe; /* no reader can be in a chunk whose stamp is below this, except by a lease */

#define at_boundary(ring) (fill[ring].head % chunk_rows(ring) == 0)

/* A store to a word that readers may have trusted. */
#define overwrite(word, value) \
    atomic { \
        ask_if_reads_are_over(word, found); \
        require(reads_end_before_reuse, found); \
        found = 0; \
        store(word, value, RELAXED) \
    }

/* rri_stamp(). The flaw early_stamp uses the stamp before, which is from before the eviction. The
 * flaw cached_epoch is right only while nobody else advances the epoch. */
inline take_stamp() {
    increment(EPOCH, unless_flaw(relaxed_stamp, RELEASE), found);
    d_step {
        found = (flaw(cached_epoch) && last_stamp > 0 -> last_stamp + 1 : found);
        stamp = (flaw(early_stamp) && last_stamp > 0 -> last_stamp : found);
        last_stamp = found;
        found = 0
    }
}

/* rri_fill_start(), which is also how the first writer starts. */
inline take_over(ring) {
    atomic {
        newest(HEAD(ring), fill[ring].head);
        newest(TAIL, row);
        row = max(minus(fill[ring].head, capacity(ring)), either(ring, row, 0));
        fill[ring].unretired = chunk_start(ring, row);
#if KILLS
        for (row : fill[ring].unretired .. fill[ring].head - 1) {
            newest(ENTRY(ring, row), chunk);
            live_chunks = live_chunks | 1 << chunk
        }
#endif
        fill[ring].chunk = (at_boundary(ring) -> 0 : chunk);
        fence(unless_flaw(no_fence_at_takeover, RELEASE));
        take_stamp();
        stamp = (flaw(takeover_frees) -> 0 : stamp);
        safe = (flaw(takeover_frees) -> 1 : safe);
        for (chunk : 0 .. chunks(ring) - 1) {
            if
#if KILLS
            :: live_chunks & 1 << chunk
#endif
            :: !(live_chunks & 1 << chunk) -> fill[ring].retired ! chunk, stamp
            fi
        }
        d_step { row = 0; chunk = 0; stamp = 0; live_chunks = 0 }
    }
}

/* retire_evicted(). A chunk starts at every boundary, so there is never more than one to retire. */
#define has_evicted_chunk(ring) \
    (fill[ring].unretired + chunk_rows(ring) <= minus(fill[ring].head, capacity(ring)))

inline retire_evicted(ring) {
    newest(ENTRY(ring, fill[ring].unretired), chunk);
    take_stamp();
    d_step {
        fill[ring].retired ! chunk, stamp;
        fill[ring].unretired = fill[ring].unretired + chunk_rows(ring);
        chunk = 0;
        stamp = 0
    }
}

#define SCAN_FENCE unless_flaw(no_scan_fence, SEQ_CST)
#define postpone_loads_of_pins() will_fence_before_loading(PIN(1), READERS, SCAN_FENCE)

/* revoke_pin() */
#define revoke_pin() \
    compare_and_swap(PIN(slot), pin, 0, unless_flaw(relaxed_revocation, ACQUIRE), \
                     unless_flaw(relaxed_failed_revocation, ACQUIRE), found)

/* rri_scan(), when the stamp is not yet known to be safe. Each pin in the way is revoked or left,
 * which covers every stall timeout. */
inline scan() {
    atomic {
        stamp >= safe ->
        fence(SCAN_FENCE);
        safe = last_stamp + 1
    }
#if READERS
    do
    :: atomic {
            slot < READERS -> slot++;
            load(PIN(slot), unless_flaw(relaxed_scan, ACQUIRE), pin);
            if
            :: pin == 0 || pin >= safe
            :: pin != 0 && pin < safe && pin <= stamp -> revoke_pin()
            :: pin != 0 && pin < safe ->
                safe = (flaw(safe_ignores_pins) && pin > stamp -> safe : pin)
            fi;
            pin = 0;
            found = 0;
            if
            :: slot == READERS -> slot = 0; postpone_loads_of_pins(); break
#if READERS > 1
            :: else
#endif
            fi
        }
    od
#endif
}

/* rri_is_leased() */
#define read_lease(ring) \
    load(LEASE, unless_flaw(relaxed_lease_load, ACQUIRE), found); \
    leased = (ring == RING && found == chunk + 1); \
    found = 0

inline take_oldest_retired(ring) {
    require(no_chunk_is_lost, len(fill[ring].retired) >= 2 + either(ring, LEASES, 0));
    fill[ring].retired ? chunk, stamp;
    if :: flaw(leases_before_pins) -> read_lease(ring) :: else fi
}

/* rri_fill_open_chunk(), with find_unread(). */
inline open_chunk(ring) {
    atomic {
        if
        :: has_evicted_chunk(ring) -> retire_evicted(ring)
        :: else
        fi
    }
    atomic { take_oldest_retired(ring) }
    do
    :: scan()
    :: atomic {
            stamp < safe ->
            if
            :: !flaw(leases_before_pins) -> read_lease(ring)
            :: flaw(leases_before_pins)
            fi;
            if
#if LEASES
            :: leased ->
                fill[ring].retired ! chunk, stamp;
                leased = false;
                take_oldest_retired(ring)
#endif
            :: !leased ->
                fence(unless_flaw(no_fence_before_reuse, RELEASE));
                overwrite(ENTRY(ring, fill[ring].head), chunk);
                d_step { fill[ring].chunk = chunk; chunk = 0; stamp = 0 }
                break
            fi
        }
    od
}

/* rri_fill_publish() */
inline publish(ring, rows) {
    atomic {
        fill[ring].head = fill[ring].head + rows;
        store(HEAD(ring), fill[ring].head, unless_flaw(relaxed_head_store, RELEASE));
        fill[ring].chunk = (at_boundary(ring) -> 0 : fill[ring].chunk)
    }
}
