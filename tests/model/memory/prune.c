/* Keeps states few. Nothing here takes away a value that a load could return. */
#include "state.h"

#include <stdbool.h>
#include <string.h>

/* What has become common knowledge. */
struct past {
    uint8_t stores[WORDS]; /* how many of each word's oldest stores nobody can load */
    uint64_t reads[PROCESSES];
};

static void leave_past(struct view *view, const void *context)
{
    const struct past past = *(const struct past *)context;
    for (unsigned word = 0; word < WORDS; word++) {
        uint8_t position = view->position[word];
        view->position[word] = position > past.stores[word] ? position - past.stores[word] : 0;
    }
    for (unsigned process = 0; process < PROCESSES; process++)
        view->reads_over[process] &= ~past.reads[process];
}

static void drop_past(struct state *state)
{
    struct past past = {0};
    const struct view *fenced = view_of(state->full_fences);
    for (unsigned i = 1; i < state->store_count; i++)
        past.stores[state->stores[i].word] += state->stores[i].word == state->stores[i - 1].word;
    for (unsigned index = 0; index < PROCESSES; index++) {
        struct process *process = &state->processes[index];
        const struct view *seen = view_of(process->seen);
        for (uint64_t words = process->loads; words; words &= words - 1) {
            unsigned word = (unsigned)__builtin_ctzll(words);
            uint8_t oldest = seen->position[word];
            if (process->postponed & BIT(word) && fenced->position[word] > oldest)
                oldest = fenced->position[word];
            if (oldest < past.stores[word])
                past.stores[word] = oldest;
        }
        past.reads[index] = view_of(state->processes[WRITER].seen)->reads_over[index];
        process->trusted_reads &= ~past.reads[index];
    }
    if (memcmp(&past, &(struct past){0}, sizeof past) == 0)
        return;
    change_views(state, leave_past, &past);
    unsigned kept = 0;
    for (unsigned i = 0; i < state->store_count; i++) {
        if (past.stores[state->stores[i].word] > 0)
            past.stores[state->stores[i].word]--;
        else
            state->stores[kept++] = state->stores[i];
    }
    state->store_count = kept;
}

/* Whether any view stands after `first` in the word's history, and not after `last`. */
static bool view_stands_between(const struct state *state, unsigned word, unsigned first,
                                unsigned last)
{
#define BETWEEN(id) (view_of(id)->position[word] > first && view_of(id)->position[word] <= last)
    bool found = BETWEEN(state->full_fences);
    for (const struct process *process = state->processes; process < state->processes + PROCESSES;
         process++)
        found |= BETWEEN(process->seen) || BETWEEN(process->after_acquire_fence) ||
                 BETWEEN(process->at_release_fence);
    for (unsigned i = 0; !found && i < state->store_count; i++)
        found = BETWEEN(state->stores[i].view);
    return found;
}

/* Whoever could load this store could load an older one in its place, get the same value, and
 * learn no more. That only leaves its later loads more to choose from. */
static bool is_repeat(const struct state *state, const struct store *history, unsigned position)
{
    const struct store *store = &history[position];
    for (unsigned older = position; older-- > 0;) {
        if (history[older].value == store->value &&
            join_views(history[older].view, store->view) == store->view)
            return !view_stands_between(state, store->word, older, position);
    }
    return false;
}

struct gap {
    unsigned word;
    unsigned position;
};

static void close_gap(struct view *view, const void *context)
{
    const struct gap *gap = context;
    view->position[gap->word] -= view->position[gap->word] > gap->position;
}

/* Without this, a reader that pins and unpins for ever would have a history without end. A word's
 * newest store always stays. */
static void drop_repeats(struct state *state)
{
    struct store *history = state->stores;
    for (struct store *store = history; store + 1 < state->stores + state->store_count; store++) {
        if (store->word != history->word)
            history = store;
        struct gap gap = {store->word, (unsigned)(store - history)};
        if (store[1].word != store->word || !is_repeat(state, history, gap.position))
            continue;
        state->store_count--;
        memmove(store, store + 1,
                (size_t)(state->stores + state->store_count - store) * sizeof *store);
        change_views(state, close_gap, &gap);
        store--;
    }
}

void prune(struct state *state)
{
    drop_past(state);
    drop_repeats(state);
}
