/* The cut: where the last writer left a ring. Writers come and go, and the first row of each is
 * marked. So a writer's last row is followed by a marked row, or else the cut is at the head.
 *
 * No row is evicted here; ring.pml has that. */

#define ROWS 3
#define WRITERS 3 /* one after another */

#define CUT 0
#define HEAD 1
#define IS_FIRST(row) (2 + (row))
#define WORDS IS_FIRST(ROWS)

/* The flaws. */
mtype = { relaxed_cut_store, relaxed_cut_load, relaxed_checked_cut }

/* The assertions. */
hidden byte ended_episode_stays_ended, open_episode_is_not_ended, check_finds_no_fault;

/* The truth, for the assertions: whether a writer has left, or been replaced, after this row. */
bool is_last[ROWS];

#include "memory/memory.pml"

/* rri_fill_cut() */
inline cut_at_head() {
    atomic {
        if
        :: head > 0 -> is_last[head - 1] = true
        :: else
        fi;
        store(CUT, head, unless_flaw(relaxed_cut_store, RELEASE))
    }
}

proctype writers(byte me) {
    byte writer, head;
    bool is_first;

    for (writer : 1 .. WRITERS) {
        fence(RELEASE); /* rri_fill_start() */
        cut_at_head();
        is_first = true;
        do
        :: head < ROWS ->
            store(IS_FIRST(head), is_first, RELAXED);
            atomic { is_first = false; head++; store(HEAD, head, RELEASE) }
        :: break /* killed */
        :: cut_at_head(); break
        od
    }
}

/* rri_ring_bounds() and rri_ending(), for one row, again and again. */
proctype reader(byte me) {
    byte row, cut, head;
    bool ends, has_ended;

    select (row : 0 .. ROWS - 1);
    do
    :: atomic {
            load(CUT, unless_flaw(relaxed_cut_load, ACQUIRE), cut);
            load(HEAD, ACQUIRE, head);
            if
            :: row + 1 < head -> load(IS_FIRST(row + 1), RELAXED, ends)
            :: else -> ends = (row + 1 == head && cut == head)
            fi;
            require(open_episode_is_not_ended, is_last[row] || !ends);
            require(ended_episode_stays_ended, ends || !has_ended);
            has_ended = ends;
            cut = 0;
            head = 0
        }
    od
}

/* rr_check() */
proctype checker(byte me) {
    byte cut, head;

    atomic {
        load(CUT, unless_flaw(relaxed_checked_cut, ACQUIRE), cut);
        load(HEAD, RELAXED, head);
        require(check_finds_no_fault, cut <= head)
    }
}

init {
    byte me = 1;

    atomic {
        choose_flaw();
        will_load(0, WORDS);
        run writers(0);
        if
        :: run reader(me)
        :: run checker(me)
        fi
    }
}
