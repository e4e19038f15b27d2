/* Gives equal views, and equal states, the same number. */
#include "state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BUCKETS (1 << 22)

struct entry {
    struct entry *next;
    uint32_t id;
    uint32_t size;
    uint64_t bytes[];
};

struct numbering {
    struct entry *buckets[BUCKETS];
    struct entry **by_id;
    uint32_t count;
};

static struct numbering views;
static struct numbering states;

void give_up(const char *reason)
{
    printf("memory model: %s\n", reason);
    exit(EXIT_FAILURE);
}

static void *allocated(void *memory)
{
    if (!memory)
        give_up("out of memory");
    return memory;
}

static uint32_t number(struct numbering *numbering, const void *bytes, uint32_t size)
{
    uint64_t hash = 0;
    for (uint32_t at = 0; at < size; at += sizeof(uint32_t)) {
        uint32_t part;
        memcpy(&part, (const char *)bytes + at, sizeof part);
        hash = ((hash ^ hash >> 32) + part) * UINT64_C(0x9e3779b97f4a7c15);
    }
    struct entry **bucket = &numbering->buckets[(hash >> 32) % BUCKETS];
    for (const struct entry *entry = *bucket; entry; entry = entry->next) {
        if (entry->size == size && memcmp(entry->bytes, bytes, size) == 0)
            return entry->id;
    }
    uint32_t id = numbering->count++;
    if ((id & (id + 1)) == 0)
        numbering->by_id = allocated(realloc(numbering->by_id, (2 * id + 1) * sizeof(void *)));
    struct entry *entry = allocated(malloc(sizeof *entry + size));
    *entry = (struct entry){.next = *bucket, .id = id, .size = size};
    memcpy(entry->bytes, bytes, size);
    *bucket = numbering->by_id[id] = entry;
    return id;
}

const struct view *view_of(view_id id)
{
    return (const struct view *)views.by_id[id]->bytes;
}

view_id id_of_view(const struct view *view)
{
    view_id id = number(&views, view, sizeof *view);
    if (id >= MOST_VIEWS)
        give_up("too many views");
    return id;
}

void state_of(uint32_t id, struct state *state)
{
    memcpy(state, states.by_id[id]->bytes, states.by_id[id]->size);
}

uint32_t id_of_state(const struct state *state)
{
    return number(&states, state,
                  offsetof(struct state, stores) + state->store_count * sizeof(struct store));
}

__attribute__((constructor)) static void number_fresh_memory(void)
{
    struct state fresh = {.store_count = WORDS};
    for (unsigned word = 0; word < WORDS; word++)
        fresh.stores[word].word = word;
    id_of_view(&(struct view){0});
    id_of_state(&fresh);
}

struct history history_of(struct state *state, unsigned word)
{
    struct history history = {state->stores + word, 0};
    while (history.stores->word < word)
        history.stores++;
    const struct store *end = state->stores + state->store_count;
    while (history.stores + history.count < end && history.stores[history.count].word == word)
        history.count++;
    return history;
}

view_id join_views(view_id a, view_id b)
{
    if (a == b || a == 0 || b == 0)
        return a | b;
    struct view joined = *view_of(a);
    const struct view *other = view_of(b);
    for (unsigned word = 0; word < WORDS; word++) {
        uint8_t position = other->position[word];
        joined.position[word] = position > joined.position[word] ? position : joined.position[word];
    }
    for (unsigned process = 0; process < PROCESSES; process++)
        joined.reads_over[process] |= other->reads_over[process];
    return id_of_view(&joined);
}

static view_id changed(view_id id, void (*change)(struct view *, const void *), const void *context)
{
    if (id == 0)
        return 0;
    struct view view = *view_of(id);
    change(&view, context);
    return memcmp(&view, view_of(id), sizeof view) == 0 ? id : id_of_view(&view);
}

void change_views(struct state *state, void (*change)(struct view *, const void *),
                  const void *context)
{
    for (struct process *process = state->processes; process < state->processes + PROCESSES;
         process++) {
        process->seen = changed(process->seen, change, context);
        process->after_acquire_fence = changed(process->after_acquire_fence, change, context);
        process->at_release_fence = changed(process->at_release_fence, change, context);
    }
    state->full_fences = changed(state->full_fences, change, context);
    for (unsigned i = 0; i < state->store_count; i++)
        state->stores[i].view = changed(state->stores[i].view, change, context);
}
