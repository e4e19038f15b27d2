/* The writers' calls for episodes: reset(), step(), transition() and add_episode(). */
#include "writers/step.h"

static size_t count_leaves(const Node *node)
{
    size_t count = node->kind == NODE_LEAF;
    for (size_t i = 0; i < node->child_count; i++) {
        count += count_leaves(&node->children[i]);
    }
    return count;
}

bool episodes_init(Writer *self)
{
    const Node *root = &self->handle.tree.root;
    self->obs = node_child(root, "obs");
    self->action = node_child(root, "action");
    self->reward = node_child(root, "reward");
    self->discount = node_child(root, "discount");
    if (!self->obs || !self->reward) {
        return fail(RR_CORRUPT, "a table of episodes lacks \"obs\" or \"reward\"");
    }
    self->extras = (Node){.kind = NODE_DICT,
                          .label = PyUnicode_FromString("extras"),
                          .children = PyMem_Calloc(root->child_count, sizeof(Node))};
    if (!self->extras.label || !self->extras.children) {
        PyErr_NoMemory();
        return false;
    }
    for (const Node *child = root->children; child < root->children + root->child_count; child++) {
        if (child != self->obs && child != self->action && child != self->reward &&
            child != self->discount) {
            self->extras.children[self->extras.child_count++] = *child;
        }
    }
    /* The observation's fields come first, so their indices also serve these shorter lists. */
    size_t count = count_leaves(self->obs);
    return buffers_init(&self->other_obs, count) && buffers_init(&self->final_entry, count);
}

/* ---- Taking the arguments ------------------------------------------------------------------- */

/* The order of a step's arguments. */
enum {
    STEP_ACTION,
    STEP_REWARD,
    STEP_NEXT_OBS,
    STEP_TERMINATED,
    STEP_TRUNCATED,
    STEP_ARGUMENTS,
};

/* The keywords that follow them. */
enum {
    STEP_EXTRAS,
    STEP_DISCOUNT,
    STEP_OPTIONS, /* those of every call */
    STEP_KEYWORDS = STEP_OPTIONS + WRITE_OPTIONS
};
#define STEP_NAMES(stream) "extras", "discount", WRITE_NAMES(stream)

static bool take_extras(Writer *writer, PyObject *extras, LeadingAxes *leading)
{
    if (is_given(extras)) {
        return buffers_take_branch(&writer->handle.buffers, &writer->extras, extras, leading);
    }
    return writer->extras.child_count == 0 ||
           refuse("%U is missing: pass it in `extras`", writer->extras.children[0].label);
}

/* A step that is given none has a discount of 1. */
static bool take_discount(Writer *writer, PyObject *discount, LeadingAxes *leading)
{
    if (!writer->discount) {
        return refuse("this table keeps no discount; create it from replayring.episodes(..., "
                      "discount=True)");
    }
    PyObject *value =
        is_given(discount) ? Py_NewRef(discount) : array_new(writer->discount, leading);
    for (size_t i = 0; value && value != discount && i < entry_count(leading); i++) {
        ((float *)array_data(value))[i] = 1;
    }
    bool ok = value && buffers_take(&writer->handle.buffers, writer->discount, value, leading);
    Py_XDECREF(value);
    return ok;
}

INLINE bool take_action_and_reward(Writer *writer, PyObject *action, PyObject *reward,
                                   LeadingAxes *leading)
{
    Buffers *buffers = &writer->handle.buffers;
    if (UNLIKELY(!writer->action) && is_given(action)) {
        return refuse("this table has no field \"action\"; pass None");
    }
    return (!writer->action || buffers_take(buffers, writer->action, action, leading)) &&
           buffers_take(buffers, writer->reward, reward, leading);
}

INLINE bool take_keywords(WriteCall *call, PyObject *const *keywords)
{
    Writer *writer = call->writer;
    return (LIKELY(!writer->discount && !is_given(keywords[STEP_DISCOUNT])) ||
            take_discount(writer, keywords[STEP_DISCOUNT], &call->leading)) &&
           take_extras(writer, keywords[STEP_EXTRAS], &call->leading) &&
           write_prepare(call, keywords + STEP_OPTIONS);
}

INLINE bool take_step(StepCall *call, PyObject *const *step, PyObject *const *keywords)
{
    Writer *writer = call->write.writer;
    LeadingAxes *leading = &call->write.leading;
    return take_action_and_reward(writer, step[STEP_ACTION], step[STEP_REWARD], leading) &&
           buffers_take(&writer->handle.buffers, writer->obs, step[STEP_NEXT_OBS], leading) &&
           take_value(&builtin_leaves.terminated, step[STEP_TERMINATED], leading, &call->terminated,
                      &call->terminated_hold) &&
           take_value(&builtin_leaves.truncated, step[STEP_TRUNCATED], leading, &call->truncated,
                      &call->truncated_hold) &&
           take_keywords(&call->write, keywords);
}

INLINE bool step_begin(StepCall *call, Writer *writer, bool vector, PyObject *const *keywords)
{
    call->terminated_hold.owner = call->truncated_hold.owner = NULL;
    call->has_final_obs = false;
    return write_begin(&call->write, writer, vector, true, keywords + STEP_OPTIONS);
}

INLINE PyObject *step_end(StepCall *call, bool ok)
{
    Py_XDECREF(call->terminated_hold.owner);
    Py_XDECREF(call->truncated_hold.owner);
    buffers_release(&call->write.writer->other_obs);
    return write_end(&call->write, ok);
}

INLINE bool step_run(StepCall *call, Attempt attempt)
{
    return (!needs_settling(&call->write) || settle_flags(call)) &&
           write_run(&call->write, attempt, false);
}

/* ---- Resets --------------------------------------------------------------------------------- */

typedef struct ResetCall {
    WriteCall write;
    rr_buf mask;
} ResetCall;

static int attempt_reset(void *context, int64_t timeout_ns)
{
    ResetCall *call = context;
    const Writer *writer = call->write.writer;
    const Buffers *obs = &writer->other_obs;
    rr_write_opts *opts = &call->write.opts;
    opts->timeout_ns = timeout_ns;
    return writer->vector ? rr_vector_reset(writer->handle.object, obs->bufs, obs->count,
                                            call->mask.data, opts)
                          : rr_reset(writer->handle.object, obs->bufs, obs->count, opts);
}

COLD static bool explain_reset(PyObject *obs)
{
    bool has_info = PyTuple_CheckExact(obs) && PyTuple_GET_SIZE(obs) == 2 &&
                    PyDict_Check(PyTuple_GET_ITEM(obs, 1));
    return has_info && add_to_refusal("; if this is the (obs, info) that an environment's reset() "
                                      "returned, pass only the first");
}

static PyObject *reset(Writer *self, PyObject *obs, PyObject *mask, PyObject *stream,
                       PyObject *timeout)
{
    ResetCall call = {0};
    PyObject *options[WRITE_OPTIONS] = {[WRITE_STREAM] = stream, [WRITE_TIMEOUT] = timeout};
    if (!write_begin(&call.write, self, self->vector, true, options)) {
        return NULL;
    }
    Hold hold = {0};
    LeadingAxes *leading = &call.write.leading;
    bool ok =
        (buffers_take(&self->other_obs, self->obs, obs, leading) || explain_reset(obs)) &&
        (!is_given(mask) || take_value(&builtin_leaves.mask, mask, leading, &call.mask, &hold)) &&
        settle(&builtin_leaves.mask, &call.mask, &hold) &&
        write_run(&call.write, attempt_reset, false);
    Py_XDECREF(hold.owner);
    buffers_release(&self->other_obs);
    write_end(&call.write, false); /* there is no id to return */
    return ok ? Py_NewRef(Py_None) : NULL;
}

PyObject *writer_reset(Writer *self, FAST_PARAMETERS)
{
    static Signature signature = {"reset", 1, 1, .names = {"obs", "stream", "timeout"}};
    PyObject *bound[3] = {0};
    return bind_arguments(&signature, FAST_ARGUMENTS, bound)
               ? reset(self, bound[0], NULL, bound[1], bound[2])
               : NULL;
}

PyObject *vector_reset(Writer *self, FAST_PARAMETERS)
{
    static Signature signature = {"reset", 1, 2, .names = {"obs", "mask", "streams", "timeout"}};
    PyObject *bound[4] = {0};
    return bind_arguments(&signature, FAST_ARGUMENTS, bound)
               ? reset(self, bound[0], bound[1], bound[2], bound[3])
               : NULL;
}

/* ---- Steps ---------------------------------------------------------------------------------- */

#define OUTCOME_NAMES "next_obs", "terminated", "truncated"

static int attempt_step(void *context, int64_t timeout_ns)
{
    StepCall *call = context;
    const Writer *writer = call->write.writer;
    const Buffers *buffers = &writer->handle.buffers;
    call->write.opts.timeout_ns = timeout_ns;
    if (!writer->vector) {
        return rr_step(writer->handle.object, buffers->bufs, buffers->count,
                       flag_at(&call->terminated, 0), flag_at(&call->truncated, 0),
                       &call->write.opts);
    }
    return rr_vector_step(writer->handle.object, buffers->bufs, buffers->count,
                          call->terminated.data, call->truncated.data,
                          call->has_final_obs ? writer->other_obs.bufs : NULL,
                          writer->other_obs.count, &call->write.opts);
}

INLINE PyObject *step(Writer *self, bool vector, Signature *signature, FAST_PARAMETERS)
{
    PyObject *bound[STEP_ARGUMENTS + 1 + STEP_KEYWORDS] = {0};
    PyObject **keywords = bound + STEP_ARGUMENTS + vector; /* after "final_obs" */
    StepCall call;
    if (!bind_arguments(signature, FAST_ARGUMENTS, bound) ||
        !step_begin(&call, self, vector, keywords)) {
        return NULL;
    }
    PyObject *final_obs = vector ? bound[STEP_ARGUMENTS] : NULL;
    return step_end(&call, take_step(&call, bound, keywords) &&
                               (!is_given(final_obs) || take_final_obs(&call, final_obs)) &&
                               step_run(&call, attempt_step));
}

PyObject *writer_step(Writer *self, FAST_PARAMETERS)
{
    static Signature signature = {
        "step", 5, 5, .names = {"action", "reward", OUTCOME_NAMES, STEP_NAMES("stream")}};
    return step(self, false, &signature, FAST_ARGUMENTS);
}

PyObject *vector_step(Writer *self, FAST_PARAMETERS)
{
    static Signature signature = {
        "step", 5, 6,
        .names = {"actions", "rewards", OUTCOME_NAMES, "final_obs", STEP_NAMES("streams")}};
    return step(self, true, &signature, FAST_ARGUMENTS);
}

/* ---- Transitions ---------------------------------------------------------------------------- */

static int attempt_transition(void *context, int64_t timeout_ns)
{
    StepCall *call = context;
    const Writer *writer = call->write.writer;
    const Buffers *obs = &writer->other_obs;
    const Buffers *buffers = &writer->handle.buffers;
    call->write.opts.timeout_ns = timeout_ns;
    if (!writer->vector) {
        return rr_transition(writer->handle.object, obs->bufs, obs->count, buffers->bufs,
                             buffers->count, flag_at(&call->terminated, 0),
                             flag_at(&call->truncated, 0), &call->write.opts);
    }
    return rr_vector_transition(writer->handle.object, obs->bufs, obs->count, buffers->bufs,
                                buffers->count, call->terminated.data, call->truncated.data,
                                &call->write.opts);
}

static PyObject *transition(Writer *self, Signature *signature, FAST_PARAMETERS)
{
    PyObject *bound[1 + STEP_ARGUMENTS + STEP_KEYWORDS] = {0};
    PyObject **keywords = bound + 1 + STEP_ARGUMENTS;
    StepCall call;
    if (!bind_arguments(signature, FAST_ARGUMENTS, bound) ||
        !step_begin(&call, self, self->vector, keywords)) {
        return NULL;
    }
    return step_end(
        &call, buffers_take(&self->other_obs, self->obs, bound[0], &call.write.leading) &&
                   take_step(&call, bound + 1, keywords) && step_run(&call, attempt_transition));
}

PyObject *writer_transition(Writer *self, FAST_PARAMETERS)
{
    static Signature signature = {
        "transition", 6, 6,
        .names = {"obs", "action", "reward", OUTCOME_NAMES, STEP_NAMES("stream")}};
    return transition(self, &signature, FAST_ARGUMENTS);
}

PyObject *vector_transition(Writer *self, FAST_PARAMETERS)
{
    static Signature signature = {
        "transition", 6, 6,
        .names = {"obs", "actions", "rewards", OUTCOME_NAMES, STEP_NAMES("streams")}};
    return transition(self, &signature, FAST_ARGUMENTS);
}

/* ---- Whole episodes ------------------------------------------------------------------------- */

typedef struct EpisodeCall {
    WriteCall write;
    bool terminated;
} EpisodeCall;

static int attempt_episode(void *context, int64_t timeout_ns)
{
    EpisodeCall *call = context;
    const Handle *handle = &call->write.writer->handle;
    call->write.opts.timeout_ns = timeout_ns;
    return rr_add_episode(handle->object, handle->buffers.bufs, handle->buffers.count,
                          entry_count(&call->write.leading), call->terminated, &call->write.opts);
}

static bool take_observations(Writer *writer, PyObject *obs, const LeadingAxes *steps)
{
    LeadingAxes leading = {1, {steps->extents[0] + 1}};
    return buffers_take(&writer->handle.buffers, writer->obs, obs, &leading) ||
           add_to_refusal("; an episode has one more observation than it has steps");
}

static bool take_terminated(PyObject *value, bool *terminated)
{
    rr_buf buf = {0};
    Hold hold = {0};
    bool ok =
        !value || take_value(&builtin_leaves.terminated, value, &(LeadingAxes){0}, &buf, &hold);
    *terminated = ok && value && flag_at(&buf, 0);
    Py_XDECREF(hold.owner);
    return ok;
}

PyObject *writer_add_episode(Writer *self, FAST_PARAMETERS)
{
    static Signature signature = {
        "add_episode", 3, 4,
        .names = {"obs", "action", "reward", "terminated", STEP_NAMES("stream")}};
    PyObject *bound[4 + STEP_KEYWORDS] = {0};
    PyObject **keywords = bound + 4;
    EpisodeCall call;
    if (!bind_arguments(&signature, FAST_ARGUMENTS, bound) ||
        !take_terminated(bound[3], &call.terminated) ||
        !write_begin(&call.write, self, false, true, keywords + STEP_OPTIONS)) {
        return NULL;
    }
    size_t written = 0;
    call.write.opts.written = &written;
    call.write.leading = (LeadingAxes){1, {ANY_EXTENT}};
    bool ok =
        take_action_and_reward(self, bound[1], bound[2], &call.write.leading) &&
        take_observations(self, bound[0], &call.write.leading) &&
        take_keywords(&call.write, keywords) &&
        write_run(&call.write, attempt_episode, self->may_wait && call.write.opts.timeout_ns != 0);
    if (!ok && written) {
        note_written(written);
    }
    return write_end(&call.write, ok);
}
