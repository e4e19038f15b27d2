/* Priority words and the logs of their updates: a writer, updaters, and a sampler.
 *
 * The sampler catches up at any moments. When all the others have ended or been killed, it catches
 * up once more, and its weights must then be the priorities. They may end after any number of rows
 * and updates, so this covers every update that returned before a catch-up began. */

#ifndef CAPACITY
#define CAPACITY 2 /* rows in a full ring, whose chunks have one row */
#endif
#ifndef ROWS
#define ROWS 2 /* added in all */
#endif
#ifndef FIRST_ROWS
#define FIRST_ROWS 2 /* of those, how many are there and weighed when the search starts */
#endif
#ifndef UPDATERS
#define UPDATERS 1 /* 1 or 2, each with a slot and its log */
#endif
#ifndef UPDATES
#define UPDATES 3 /* by each updater; 7 at most in all */
#endif
#ifndef TAKEOVERS
#define TAKEOVERS 0 /* of each slot, after its updater was killed */
#endif
#ifndef CATCH_UPS
#define CATCH_UPS 1 /* by the sampler, before its last */
#endif
#ifndef LOG_ENTRIES
#define LOG_ENTRIES 2
#endif
#ifndef GROUP
#define GROUP 1 /* the most updates that are logged at once */
#endif

#define WRITER 0
#define SAMPLER 3 /* updaters and their slots count from 1 */

#define LEAVES (CAPACITY + 1)
#define leaf_of(row) ((row) % LEAVES)
#define oldest(head) ((head) > CAPACITY -> (head) - CAPACITY : 0)

/* A log is lapped once `log_begun` is more than this ahead of the sampler. */
#define SAFE_LAG (LOG_ENTRIES - GROUP)

/* The shared words. */
#define HEAD 0
#define PRIORITY(leaf) (1 + (leaf))
#define LOG_BEGUN(slot) (PRIORITY(LEAVES) + ((slot) - 1) * (2 + LOG_ENTRIES))
#define LOG_DONE(slot) (LOG_BEGUN(slot) + 1)
#define LOG_ENTRY(slot, position) (LOG_BEGUN(slot) + 2 + (position) % LOG_ENTRIES)
#define WORDS LOG_BEGUN(UPDATERS + 1)

/* A priority word has the row's lap, and a priority: 0 from the writer, and from each update one
 * that no other gives. */
#define lap_of(row) ((row) / LEAVES + 1)
#define priority_word(row, given) (lap_of(row) * 8 + (given))
#define lap_in(word) ((word) / 8)

/* The flaws. First those that weaken an ordering, then those that change the steps. */
mtype = {
    relaxed_log_done_store, relaxed_log_done_load, no_fence_before_log_entries,
    no_fence_after_log_entries, relaxed_checked_log_done,

    no_second_look_at_log, unfinished_entries_passed, swap_ignores_lap
}

/* The assertions. */
hidden byte weights_match_priorities, priority_is_of_its_row, update_of_live_row_lands;
hidden byte check_finds_no_fault;

byte ended; /* how many of the writer and the updaters have */

#include "memory/memory.pml"

/* However a process ends, all that it stored is in sight of one that later hears of that. */
inline end_process() {
    atomic { fence(SEQ_CST); leave_memory(); ended++ }
}

proctype writer(byte me) {
    byte head = FIRST_ROWS;

    do
#if FIRST_ROWS < ROWS
    :: atomic {
            head < ROWS -> fence(RELEASE); /* rri_fill_open_chunk() */
            store(PRIORITY(leaf_of(head)), priority_word(head, 0), RELAXED)
        }
        atomic { head++; store(HEAD, head, RELEASE) }
#endif
    :: atomic { head = 0; end_process() }
        break
    od
}

#include "priorities/updater.pml"
#include "priorities/sampler.pml"

/* rr_check() */
proctype checker(byte me) {
    byte done, begun;

    atomic {
        ended == 1 + UPDATERS;
        load(LOG_DONE(1), unless_flaw(relaxed_checked_log_done, ACQUIRE), done);
        load(LOG_BEGUN(1), RELAXED, begun);
        require(check_finds_no_fault, done <= begun)
    }
}

init {
    byte me, row;

    atomic {
        choose_flaw();
        for (row : 0 .. FIRST_ROWS - 1) {
            weight[row] = priority_word(row, 0);
            store(PRIORITY(row), weight[row], RELAXED)
        }
        known_head = FIRST_ROWS;
        store(HEAD, FIRST_ROWS, RELAXED);
        run writer(WRITER);
        for (me : 1 .. UPDATERS) {
            will_load(HEAD, 1 + LEAVES);
            run updater(me)
        }
        me = SAMPLER;
        if
        :: will_load(LOG_BEGUN(1), 2); run checker(SAMPLER)
        :: will_load(0, WORDS); run sampler(SAMPLER)
        fi
    }
}
