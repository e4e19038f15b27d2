/* The rules of C11's orderings, in terms of the histories and views of state.h. */
#include "memory.h"

#include "state.h"

#include <stdbool.h>
#include <string.h>

static void learn(struct process *process, view_id view)
{
    process->seen = join_views(process->seen, view);
    process->after_acquire_fence = join_views(process->after_acquire_fence, view);
}

/* A process never goes back in a word's history, whatever the order of its accesses. */
static void move_to(struct process *process, unsigned word, unsigned position)
{
    struct view view = {0};
    view.position[word] = (uint8_t)position;
    learn(process, id_of_view(&view));
}

static unsigned count_old_values(struct state *state, const struct process *process, unsigned word)
{
    if (!(process->loads & ~process->postponed & BIT(word)))
        give_up("a process loads a word that it said it would not");
    return history_of(state, word).count - 1 - view_of(process->seen)->position[word];
}

static struct store store_at(struct state *state, unsigned word, unsigned age)
{
    struct history history = history_of(state, word);
    return history.stores[history.count - 1 - age];
}

static struct store load(struct state *state, struct process *process, unsigned word, unsigned age,
                         enum order order)
{
    struct store loaded = store_at(state, word, age);
    move_to(process, word, history_of(state, word).count - 1 - age);
    if (order & ACQUIRE)
        learn(process, loaded.view);
    else
        process->after_acquire_fence = join_views(process->after_acquire_fence, loaded.view);
    return loaded;
}

/* The store carries `inherited` whatever its order. */
static void store(struct state *state, struct process *process, unsigned word, unsigned value,
                  enum order order, view_id inherited)
{
    if (state->store_count == MOST_STORES || value > LARGEST_VALUE)
        give_up("too many stores, or too large a value");
    view_id released = order & RELEASE ? process->seen : process->at_release_fence;
    struct view carried = *view_of(join_views(released, inherited));
    carried.position[word] = 0; /* loading the store itself says more */

    struct history history = history_of(state, word);
    struct store *end = history.stores + history.count;
    memmove(end + 1, end, (size_t)(state->stores + state->store_count++ - end) * sizeof *end);
    *end = (struct store){.word = word, .value = value, .view = id_of_view(&carried)};
    move_to(process, word, history.count);
}

/* It loads the newest store, and passes on that store's view: C11's release sequence. */
static int read_modify_write(struct state *state, struct process *process, struct access access)
{
    struct store old = load(state, process, access.word, 0, access.order);
    unsigned value = access.operation == INCREMENT ? old.value + 1U : access.value;
    store(state, process, access.word, value, access.order, old.view);
    return old.value;
}

/* One that fails is only a load, and so may fail on an old value. */
static int compare_and_swap(struct state *state, struct process *process, struct access access)
{
    unsigned age =
        store_at(state, access.word, access.age).value == access.expected ? 0 : access.age;
    if (store_at(state, access.word, age).value == access.expected)
        return read_modify_write(state, process, access);
    return load(state, process, access.word, age, access.failure_order).value;
}

static void fence(struct state *state, struct process *process, enum order order)
{
    if (order & ACQUIRE)
        learn(process, process->after_acquire_fence);
    if (order == SEQ_CST) {
        learn(process, state->full_fences);
        state->full_fences = process->seen;
        process->postponed = 0;
    }
    if (order & RELEASE)
        process->at_release_fence = process->seen;
}

static void forget_earlier_read(struct view *view, const void *context)
{
    const struct access *access = context;
    view->reads_over[access->process] &= ~BIT(access->word);
}

/* At first only the reader knows that its read is over. The news travels with its view. */
static void trust_read(struct state *state, struct process *process, struct access access)
{
    change_views(state, forget_earlier_read, &access);
    struct view view = {0};
    view.reads_over[access.process] = BIT(access.word);
    learn(process, id_of_view(&view));
    process->trusted_reads |= BIT(access.word);
}

static bool reads_are_over(const struct state *state, unsigned word)
{
    const struct view *seen = view_of(state->processes[WRITER].seen);
    for (unsigned index = 0; index < PROCESSES; index++) {
        if (state->processes[index].trusted_reads & ~seen->reads_over[index] & BIT(word))
            return false;
    }
    return true;
}

static int perform(struct state *state, struct access access)
{
    if (access.process >= PROCESSES || access.word >= WORDS)
        give_up("too many processes or words");
    struct process *process = &state->processes[access.process];
    switch ((enum operation)access.operation) {
    case LOAD:
        return load(state, process, access.word, access.age, access.order).value;
    case STORE:
        store(state, process, access.word, access.value, access.order, 0);
        break;
    case EXCHANGE:
    case INCREMENT:
        return read_modify_write(state, process, access);
    case COMPARE_AND_SWAP:
        return compare_and_swap(state, process, access);
    case FENCE:
        fence(state, process, access.order);
        break;
    case COUNT_OLD_VALUES:
        return (int)count_old_values(state, process, access.word);
    case NEWEST_VALUE:
        return store_at(state, access.word, 0).value;
    case WILL_LOAD:
        process->loads |= (BIT(access.value) - 1) << access.word;
        break;
    case WILL_FENCE_BEFORE_LOADING:
        if (access.order == SEQ_CST)
            process->postponed |= (BIT(access.value) - 1) << access.word;
        break;
    case TRUST_READ:
        trust_read(state, process, access);
        break;
    case READS_ARE_OVER:
        return reads_are_over(state, access.word);
    case HAND_OVER:
        process->at_release_fence = 0;
        process->after_acquire_fence = process->seen;
        break;
    case LEAVE:
        *process = (struct process){.trusted_reads = process->trusted_reads};
        break;
    }
    return 0;
}

/* A search repeats the same access on the same memory many times, so recent ones are kept. */
#define RECENT_BITS 20

static struct recent {
    uint64_t access; /* all zeros is true too: a relaxed load from fresh memory returns 0 */
    uint32_t before;
    uint32_t after;
    int answer;
} recents[1 << RECENT_BITS];

int memory_access(uint32_t *memory, struct access access)
{
    uint64_t key;
    memcpy(&key, &access, sizeof key);
    uint64_t hash = (key * UINT64_C(0xbf58476d1ce4e5b9) + *memory) * UINT64_C(0x9e3779b97f4a7c15);
    struct recent *recent = &recents[hash >> (64 - RECENT_BITS)];
    if (recent->access != key || recent->before != *memory) {
        struct state state;
        state_of(*memory, &state);
        int answer = perform(&state, access);
        bool only_asks = access.operation == COUNT_OLD_VALUES || access.operation == NEWEST_VALUE ||
                         access.operation == READS_ARE_OVER;
        if (!only_asks)
            prune(&state);
        *recent = (struct recent){key, *memory, only_asks ? *memory : id_of_state(&state), answer};
    }
    *memory = recent->after;
    return recent->answer;
}
