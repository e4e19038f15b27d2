/* Shared memory behind store buffers.
 *
 * A store waits in its process's buffer, where only that process sees it, and lands at any later
 * time. Stores land in any order, except that a release store lands after all that came before it
 * and stores to one word stay in order. A fence waits for an empty buffer.
 *
 * The store half of a read-modify-write is buffered like any other, so later loads overtake it.
 * C11 allows that and x86 does not; without it the fetch_add on the epoch would do the work of the
 * writer's fence, and the exchange that unpins would do the work of the fence after it.
 *
 * The including file defines WORDS (word 0 is not used) and gives each process a number `me`. */

#define PROCESSES 3 /* that have a buffer: a writer and up to two readers */
#define DEPTH 4     /* the macros below are written out for these two numbers */

#define RELAXED 0
#define RELEASE 1

typedef Buffer {
    byte used;
    byte word[DEPTH]; /* oldest first; 0 beyond `used` */
    byte value[DEPTH];
    byte order[DEPTH]
}

byte memory[WORDS];
Buffer buffer[PROCESSES];
hidden byte k;

#define forward(i, w, older) (buffer[me].word[i] == (w) -> buffer[me].value[i] : older)
#define load(w) forward(3, w, forward(2, w, forward(1, w, forward(0, w, memory[w]))))

#define fence() (buffer[me].used == 0)

#define has_room (buffer[me].used < DEPTH)
#define holds(p, w) (buffer[p].word[0] == (w) || buffer[p].word[1] == (w) || \
                     buffer[p].word[2] == (w) || buffer[p].word[3] == (w))
/* A read-modify-write must read the word's last value, so it waits for other processes' stores. */
#define settled(w) ((me == 0 || !holds(0, w)) && (me == 1 || !holds(1, w)) && \
                    (me == 2 || !holds(2, w)))

inline enqueue(w, v, how) {
    buffer[me].word[buffer[me].used] = w;
    buffer[me].value[buffer[me].used] = v;
    buffer[me].order[buffer[me].used] = how;
    buffer[me].used++
}

inline store(w, v, how) {
    d_step { has_room -> enqueue(w, v, how) }
}

inline exchange(w, v, how, old) {
    d_step { has_room && settled(w) -> old = load(w); enqueue(w, v, how) }
}

inline increment(w, how, old) {
    d_step { has_room && settled(w) -> old = load(w); enqueue(w, old + 1, how) }
}

/* One that fails is only a load. `old` must not be the variable that holds `expected`. */
inline compare_and_swap(w, expected, v, how, old) {
    d_step {
        load(w) != expected || has_room && settled(w) ->
        old = load(w);
        if
        :: old == expected -> enqueue(w, v, how)
        :: else
        fi
    }
}

#define follows(i, j) (j < i && buffer[p].word[j] == buffer[p].word[i])
#define may_land(i) (i < buffer[p].used && (i == 0 || buffer[p].order[i] == RELAXED) && \
                     !follows(i, 0) && !follows(i, 1) && !follows(i, 2))

inline land(i) {
    memory[buffer[p].word[i]] = buffer[p].value[i];
    buffer[p].used--;
    for (k : i .. buffer[p].used - 1) {
        buffer[p].word[k] = buffer[p].word[k + 1];
        buffer[p].value[k] = buffer[p].value[k + 1];
        buffer[p].order[k] = buffer[p].order[k + 1]
    }
    buffer[p].word[k] = 0;
    buffer[p].value[k] = 0;
    buffer[p].order[k] = 0
}

/* Empties the buffer of process p, whether or not p is alive. */
proctype drain(byte p) {
end:
    do
    :: d_step { may_land(0) -> land(0) }
    :: d_step { may_land(1) -> land(1) }
    :: d_step { may_land(2) -> land(2) }
    :: d_step { may_land(3) -> land(3) }
    od
}
