/* A state of shared memory.
 *
 * Each word has a history: the stores to it, oldest first. A view says how far into each history
 * somebody has seen. A process may load any store that is not older than its view. A release
 * attaches the storer's view to the store, and an acquire adds that view to the loader's own. */
#ifndef MODEL_STATE_H
#define MODEL_STATE_H

#include <stddef.h>
#include <stdint.h>

#define WORDS 48
#define PROCESSES 4
#define MOST_STORES 200
#define LARGEST_VALUE 63

/* The only process that overwrites what others have read and trusted. */
#define WRITER 0

#define BIT(word) (UINT64_C(1) << (word))

struct view {
    uint8_t position[WORDS];        /* in each word's history */
    uint64_t reads_over[PROCESSES]; /* the words whose trusted read by that process came before */
};

/* Views go by number too. Number 0 is the view that has seen nothing. */
typedef uint32_t view_id;
#define MOST_VIEWS (1 << 20)

struct store {
    uint32_t word : 6;
    uint32_t value : 6;
    uint32_t view : 20; /* what an acquire of this store gains */
};

struct process {
    uint64_t loads;         /* the words that it may load */
    uint64_t postponed;     /* those of them that it will not load before its next full fence */
    uint64_t trusted_reads; /* the words whose read the writer does not yet know to be over */
    view_id seen;
    view_id after_acquire_fence; /* what `seen` would become: relaxed loads add to this alone */
    view_id at_release_fence;    /* what `seen` was at the last one: relaxed stores carry this */
    uint32_t unused;             /* states are compared as bytes, so they have no padding */
};

struct state {
    struct process processes[PROCESSES];
    view_id full_fences; /* all that any process had seen at a full fence */
    uint32_t store_count;
    struct store stores[MOST_STORES]; /* by word, and then oldest first */
};

/* One word's stores. There is always at least one. */
struct history {
    struct store *stores;
    unsigned count;
};

struct history history_of(struct state *state, unsigned word);

const struct view *view_of(view_id id);
view_id id_of_view(const struct view *view);
view_id join_views(view_id a, view_id b);

/* Calls `change` on each view that the state holds. */
void change_views(struct state *state, void (*change)(struct view *, const void *),
                  const void *context);

void state_of(uint32_t id, struct state *state);
uint32_t id_of_state(const struct state *state);

/* Drops what can make no difference to any later load, so that more states are equal. */
void prune(struct state *state);

/* Ends the search, which then does not pass. */
_Noreturn void give_up(const char *reason);

#endif
