/* The ring's writer, whoever kills it, and the writer of another ring.
 *
 * Private to the writer:
 *   retired   chunks that hold no live row, each with its stamp, in the order of reuse
 *   kept      the first row of the oldest chunk that is not yet retired
 *   latest    its latest stamp
 *   safe      no reader can be in a chunk whose stamp is below this, except by a lease */

chan retired = [CHUNKS] of { byte, byte };
bool killed;
hidden byte live; /* a set of chunks */

#define at_boundary (head % CHUNK_ROWS == 0)

/* rri_fill_start(), which is also how the first writer starts. */
inline take_over() {
    d_step {
        increment(EPOCH, RELEASE, latest);
#ifdef FLAW_TAKEOVER_FREES
        latest = 0;
        safe = 1;
#endif
        head = load(HEAD);
        kept = oldest(head) / CHUNK_ROWS * CHUNK_ROWS;
        live = 0;
        for (k : kept .. head - 1) {
            chunk = load(ENTRY(k));
            live = live | 1 << chunk
        }
        for (k : 0 .. CHUNKS - 1) {
            if
            :: live & 1 << k
            :: else -> retired ! k, latest
            fi
        }
        chunk = (at_boundary -> 0 : chunk)
    }
}

/* rri_stamp() */
inline take_stamp() {
#if defined FLAW_EARLY_STAMP /* the stamp before, so from before the eviction */
    stamp = latest;
    increment(EPOCH, RELEASE, latest)
#elif defined FLAW_CACHED_EPOCH /* right only while nobody else advances the epoch */
    increment(EPOCH, RELEASE, stamp);
    latest++;
    stamp = latest
#else
    increment(EPOCH, RELEASE, latest);
    stamp = latest
#endif
}

/* retire_evicted(). A chunk starts at every boundary, so there is never more than one. */
inline retire_evicted() {
    if
    :: d_step {
            kept + CHUNK_ROWS <= oldest(head) && has_room && settled(EPOCH) ->
            take_stamp();
            retired ! load(ENTRY(kept)), stamp;
            kept = kept + CHUNK_ROWS;
            stamp = 0
        }
    :: kept + CHUNK_ROWS > oldest(head)
    fi
}

/* rri_scan(). Each pin in the way is revoked or left, which covers every stall timeout. */
inline scan() {
    d_step {
#ifndef FLAW_NO_SCAN_FENCE
        fence();
#endif
        safe = latest + 1;
        slot = 1
    }
    do
    :: d_step { slot <= READERS -> seen = load(PIN(slot)) }
        if
        :: d_step { seen == 0 || seen >= safe -> seen = 0; slot++ }
#if COPIES || LEASES
        :: seen != 0 && seen < safe && seen <= stamp ->
            d_step {
                compare_and_swap(PIN(slot), seen, 0, RELEASE, found);
                found = 0;
                seen = 0;
                slot++
            }
        :: d_step {
                seen != 0 && seen < safe ->
#ifdef FLAW_SAFE_IGNORES_PINS
                safe = (seen <= stamp -> seen : safe);
#else
                safe = seen;
#endif
                seen = 0;
                slot++
            }
#endif
        fi
    :: d_step { slot > READERS -> slot = 0 } break
    od
}

/* find_unread() */
inline take_chunk() {
    do
    :: d_step {
            no_chunk_is_lost = (len(retired) >= UNUSED_CHUNKS);
            assert(no_chunk_is_lost);
            retired ? chunk, stamp
        }
#ifdef FLAW_LEASES_BEFORE_PINS
        leased = (load(LEASE) == chunk + 1);
#endif
        do
        :: stamp >= safe -> scan()
        :: else -> break
        od;
#ifndef FLAW_LEASES_BEFORE_PINS
        leased = (load(LEASE) == chunk + 1);
#endif
        if
#if LEASES
        :: d_step { leased -> retired ! chunk, stamp; leased = false }
#endif
        :: !leased -> stamp = 0; break
        fi
    od
}

/* A writer's rings share `latest` and `safe`, so work on another of them can spare this one a scan,
 * and with it a fence. */
inline serve_another_stream() {
    d_step { has_room && settled(EPOCH) && streams < OTHER_STREAMS -> take_stamp(); streams++ }
    scan();
    stamp = 0
}

inline add_row() {
    if
    :: at_boundary ->
        retire_evicted();
        take_chunk();
        store(ENTRY(head), chunk, RELAXED)
    :: else
    fi;
    store(CELL(chunk, head), contents(head), RELAXED);
    d_step {
#ifdef FLAW_RELAXED_HEAD
        store(HEAD, head + 1, RELAXED);
#else
        store(HEAD, head + 1, RELEASE);
#endif
        head++;
        chunk = (at_boundary -> 0 : chunk)
    }
}

inline forget_everything() {
    d_step {
        do
        :: retired ? _, _
        :: empty(retired) -> break
        od;
        head = 0; kept = 0; latest = 0; safe = 0; chunk = 0; stamp = 0;
        slot = 0; seen = 0; found = 0; leased = false;
        killed = false
    }
}

proctype writer(byte me) {
    byte head, kept, latest, safe, chunk, stamp, slot, seen, found, streams;
    bool leased, no_chunk_is_lost = true;

start:
    {
        take_over();
        do
        :: head < ROWS -> add_row()
#if OTHER_STREAMS
        :: serve_another_stream()
#endif
        :: head == ROWS -> break
        od
    }
#if KILLS
    unless {
        killed -> forget_everything();
        /* The kernel hands the seat on only after the dead writer's stores have landed. */
        fence();
        goto start
    }
#endif
}

#if KILLS
proctype killer() {
    byte kills;

end:
    do
    :: d_step { kills < KILLS && !killed -> killed = true; kills++ }
    od
}
#endif

#if OTHER_RETIREMENTS
/* All that this ring can see of other rings' writers: the epoch advances and pins are revoked.
 * This one does either at any moment, so it does whatever real ones could. */
proctype other_writer(byte me) {
    byte retirements;

end:
    do
    :: d_step { retirements < OTHER_RETIREMENTS && settled(EPOCH) -> memory[EPOCH]++; retirements++ }
    :: d_step { settled(PIN(1)) -> memory[PIN(1)] = 0 }
#if READERS > 1
    :: d_step { settled(PIN(2)) -> memory[PIN(2)] = 0 }
#endif
    od
}
#endif
