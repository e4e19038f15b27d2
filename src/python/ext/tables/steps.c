#include "tables/steps.h"

#include "tables/call.h"

/* A call that has one answer for each id. */
typedef struct AskCall {
    TableCall base;
    rr_buf ids, steps;
    size_t count;
    void *answers;
} AskCall;

/* `steps` may be NULL. Returns the answers as a bytearray. */
static PyObject *ask(Handle *self, Attempt attempt, PyObject *ids, PyObject *steps,
                     size_t answer_size)
{
    AskCall call = {0};
    Hold holds[2] = {{0}};
    LeadingAxes leading = {1, {ANY_EXTENT}};
    bool ok =
        take_indices(&builtin_leaves.ids, ids, &leading, &call.ids, &holds[0]) &&
        (!steps || take_indices(&builtin_leaves.steps, steps, &leading, &call.steps, &holds[1])) &&
        settle(&builtin_leaves.ids, &call.ids, &holds[0]);
    call.count = entry_count(&leading);
    PyObject *answers =
        ok ? PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(call.count * answer_size)) : NULL;
    call.answers = answers ? PyByteArray_AS_STRING(answers) : NULL;
    if (answers && !run_on_table(self, attempt, &call.base, call.count >= MANY_IDS)) {
        Py_CLEAR(answers);
    }
    Py_XDECREF(holds[0].owner);
    Py_XDECREF(holds[1].owner);
    return answers;
}

static int attempt_locate(void *context, int64_t Py_UNUSED(timeout_ns))
{
    AskCall *call = context;
    return rr_locate(call->base.table, call->ids.data, call->count, call->answers);
}

PyObject *table_locate(Handle *self, PyObject *ids)
{
    return ask(self, attempt_locate, ids, NULL, sizeof(rr_location));
}

static int attempt_shift(void *context, int64_t Py_UNUSED(timeout_ns))
{
    AskCall *call = context;
    return rr_shift(call->base.table, call->ids.data, call->steps.data, call->count, call->answers);
}

PyObject *table_shift(Handle *self, PyObject *args)
{
    PyObject *ids, *steps;
    return PyArg_ParseTuple(args, "OO", &ids, &steps)
               ? ask(self, attempt_shift, ids, steps, sizeof(int64_t))
               : NULL;
}

static int attempt_priorities(void *context, int64_t Py_UNUSED(timeout_ns))
{
    AskCall *call = context;
    return rr_priorities(call->base.table, call->ids.data, call->count, call->answers);
}

PyObject *table_priorities(Handle *self, PyObject *ids)
{
    return ask(self, attempt_priorities, ids, NULL, sizeof(double));
}

typedef struct EpisodeCall {
    TableCall base;
    int64_t id;
    int64_t *ids;
    size_t count;
} EpisodeCall;

static int attempt_episode(void *context, int64_t Py_UNUSED(timeout_ns))
{
    EpisodeCall *call = context;
    return rr_episode(call->base.table, call->id, &call->ids, &call->count);
}

PyObject *table_episode(Handle *self, PyObject *id)
{
    rr_buf buf = {0};
    Hold hold = {0};
    bool ok = take_indices(&builtin_leaves.ids, id, &(LeadingAxes){0}, &buf, &hold);
    EpisodeCall call = {.id = ok ? *(const int64_t *)buf.data : -1};
    Py_XDECREF(hold.owner);
    ok = ok && run_on_table(self, attempt_episode, &call.base, false);
    return array_of_listed_ids(ok, call.ids, call.count);
}

typedef struct ListCall {
    TableCall base;
    rr_episode_summary *episodes;
    double *rewards;
    size_t count;
    size_t reward_bytes; /* of one episode's sums */
} ListCall;

static int attempt_list(void *context, int64_t Py_UNUSED(timeout_ns))
{
    ListCall *call = context;
    int status = rr_list_episodes(call->base.table, &call->episodes, &call->rewards, &call->count);
    if (status == RR_OK) {
        size_t count = 0;
        const rr_field *fields = rr_table_fields(call->base.table, &count);
        const rr_field *reward = &fields[rr_field_index(fields, count, "reward")];
        call->reward_bytes = rr_field_bytes(reward) / rr_dtype_size(reward->dtype) * sizeof(double);
    }
    return status;
}

PyObject *table_list_episodes(Handle *self, PyObject *Py_UNUSED(ignored))
{
    ListCall call = {0};
    PyObject *lists =
        run_on_table(self, attempt_list, &call.base, true)
            ? Py_BuildValue("(y#y#)", call.episodes,
                            (Py_ssize_t)(call.count * sizeof *call.episodes), call.rewards,
                            (Py_ssize_t)(call.count * call.reward_bytes))
            : NULL;
    rr_free(call.episodes);
    rr_free(call.rewards);
    return lists;
}
