/* Shared memory with C11's orderings. memory.c has the rules; this file is how a model uses them.
 *
 * A word is a number below 48, and holds a value below 64. Each process has a number `me` below 4.
 *
 * Processes take turns between `atomic` blocks. A block may hold any number of loads, and then one
 * access that others can notice: a store, a read-modify-write or a full fence. That hides no
 * execution, since a load that runs later can still return each value that it could have before.
 * A process that only loads may even wait until all the others have ended. */

c_decl {
\#include "memory.h"
}
c_state "uint32_t memory" "Global" "0"

#define RELAXED 0
#define ACQUIRE 1
#define RELEASE 2
#define SEQ_CST 7

/* A flaw takes out one safeguard, and an assertion must then fail. Each model lists its flaws in an
 * mtype. check.py passes the number of one when the search starts, or 0. */
hidden byte chosen_flaw;
#define choose_flaw() c_code { chosen_flaw = atoi(getenv("FLAW")); }
#define flaw(name) (chosen_flaw == name)

/* An order that the named flaw weakens. A relaxed fence does nothing, as in C. */
#define unless_flaw(name, order) (flaw(name) -> RELAXED : order)

/* An assertion that fails by its name, which is declared as a hidden byte. A flaw may break
 * several, so check.py can name the only one that counts. */
c_code {
    static int counts(const char *name)
    {
        const char *only = getenv("ASSERTION");
        return !*only || strcmp(only, name) == 0;
    }
}
#define require(name, condition) \
    d_step { name = (condition); c_code { name = name || !counts(#name); }; assert(name) }

/* The arguments and the answer of a call into C. They are no part of a state. */
hidden byte call_process, call_word, call_value, call_order, call_expected, call_failure_order;
hidden byte answer;

byte age; /* of the value that the next load returns; 0 between accesses */

#define call(operation, word, value, order) \
    call_process = me; call_word = word; call_value = value; call_order = order; \
    c_code { \
        answer = memory_access(&now.memory, (struct access){operation, call_process, call_word, \
            call_value, call_order, call_expected, call_failure_order, now.age}); \
        now.age = call_expected = call_failure_order = 0; \
    }

/* Prints only when a counterexample is replayed. */
#define show(value) printf("word %d: %d\n", call_word, value)

#define choose_age(word) \
    d_step { call(COUNT_OLD_VALUES, word, 0, 0); age = answer }; \
    do \
    :: age > 0 -> age-- \
    :: break \
    od; \
    skip

#define load(word, order, into) \
    atomic { choose_age(word); d_step { call(LOAD, word, 0, order); show(answer); into = answer } }

#define store(word, value, order) d_step { call(STORE, word, value, order); show(call_value) }

#define exchange(word, value, order, old) \
    d_step { call(EXCHANGE, word, value, order); show(answer); old = answer }

#define increment(word, order, old) \
    d_step { call(INCREMENT, word, 0, order); show(answer); old = answer }

#define compare_and_swap(word, expected, value, order, failure_order, old) \
    atomic { \
        choose_age(word); \
        d_step { \
            call_expected = expected; call_failure_order = failure_order; \
            call(COMPARE_AND_SWAP, word, value, order); show(answer); old = answer \
        } \
    }

#define fence(order) d_step { call(FENCE, 0, 0, order) }

/* The word's newest value: what its only storer would load, or the truth for an assertion. */
#define newest(word, into) d_step { call(NEWEST_VALUE, word, 0, 0); into = answer }

/* In C11 a load may also return a store that has not run yet, unless the load happens before that
 * store. Histories hold only the past, so this is checked in another way. A reader says that it
 * trusts what it read from a word, with no second look. The writer, which is process 0, asks before
 * it overwrites the word whether all such reads have been ordered before its own steps. */
#define trust_read(word) d_step { call(TRUST_READ, word, 0, 0) }
#define ask_if_reads_are_over(word, into) d_step { call(READS_ARE_OVER, word, 0, 0); into = answer }

/* Whether the word's newest store is ordered before this process's next step. It must be one that
 * the process may load. */
#define ask_if_newest_is_seen(word, into) \
    d_step { call(COUNT_OLD_VALUES, word, 0, 0); into = (answer == 0) }

/* Old values are kept only for the processes that name the word here, before any process runs.
 * What was stored before that is the state in which they all start. */
#define will_load(first_word, count) d_step { call(WILL_LOAD, first_word, count, 0) }

/* Nor are they kept if the process will pass a fence of this order first, and that hides them. */
#define will_fence_before_loading(first_word, count, order) \
    d_step { call(WILL_FENCE_BEFORE_LOADING, first_word, count, order) }

/* Another process takes this one's place, through a lock of the kernel's. It has seen all that this
 * one had, but has passed none of its fences. */
#define hand_over() d_step { call(HAND_OVER, 0, 0, 0) }

/* For a process that will load nothing more, and whose views would only multiply the states. */
#define leave_memory() d_step { call(LEAVE, 0, 0, 0) }
