/* The ids of all the views that a sampler can draw, in order or shuffled for an epoch. */
#include "readers/sampler.h"

#include "handle/wait.h"

typedef struct ListCall {
    rr_sampler *sampler;
    bool shuffles;
    uint64_t random;
    int64_t *ids;
    size_t count;
} ListCall;

/* By SplitMix64, of Steele, Lea and Flood. The library's own is not in its public header. */
static size_t draw_below(uint64_t *state, size_t bound)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (size_t)((__uint128_t)(bits ^ bits >> 31) * bound >> 64);
}

/* Fisher and Yates's shuffle. It draws places ahead of their use, so that their cache misses
 * overlap. With NumPy's, the shuffle alone would take about as long as an epoch of small rows. */
static void shuffle(ListCall *call)
{
    enum {
        AHEAD = 64
    };
    for (size_t left = call->count; left > 1;) {
        size_t places[AHEAD];
        size_t run = left - 1 < AHEAD ? left - 1 : AHEAD;
        for (size_t i = 0; i < run; i++) {
            places[i] = draw_below(&call->random, left - i);
            __builtin_prefetch(&call->ids[places[i]]);
        }
        for (size_t i = 0; i < run; i++) {
            int64_t id = call->ids[--left];
            call->ids[left] = call->ids[places[i]];
            call->ids[places[i]] = id;
        }
    }
}

static int attempt_list(void *context, int64_t Py_UNUSED(timeout_ns))
{
    ListCall *call = context;
    int status = rr_sampler_ids(call->sampler, &call->ids, &call->count);
    if (status == RR_OK && call->shuffles) {
        shuffle(call);
    }
    return status;
}

static PyObject *list_ids(Handle *self, ListCall *call)
{
    if (!handle_lock_no_timeout(self)) {
        return NULL;
    }
    call->sampler = self->object;
    bool ok = succeeded(run_without_gil(self, attempt_list, call, 0));
    handle_unlock(self);
    return array_of_listed_ids(ok, call->ids, call->count);
}

PyObject *sampler_ids(Handle *self, PyObject *Py_UNUSED(ignored))
{
    return list_ids(self, &(ListCall){0});
}

PyObject *sampler_shuffled_ids(Handle *self, PyObject *seed)
{
    ListCall call = {.shuffles = true};
    return to_integer(seed, "seed", 0, UINT64_MAX, &call.random) ? list_ids(self, &call) : NULL;
}
