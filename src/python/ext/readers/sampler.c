/* replayring.Sampler, which draws random batches. */
#include "readers/readers.h"

#include "readers/overlap.h"
#include "readers/ragged_out.h"

typedef struct Sampler {
    Handle handle;
    bool prioritized;
    Recent ids, probabilities, weights;
    /* The random state after the last batch that was returned. A call that is under way does not
     * show in it, so a signal handler or another thread can save it at any time. */
    uint64_t state;
    size_t least_room; /* see Output */
} Sampler;

/* ---- Drawing -------------------------------------------------------------------------------- */

typedef struct DrawCall {
    Handle *handle;
    size_t count;
    rr_sample_opts opts;
    PyObject *ids, *probabilities, *weights;
    bool drawn; /* the ids are chosen, but their variable-length values did not fit */
} DrawCall;

/* An array to fill: `reused`, if that is of the right kind, or else a new one. */
INLINE PyObject *reuse_or_make(const Node *leaf, PyObject *reused, size_t count, Recent *recent)
{
    LeadingAxes leading = {1, {(npy_intp)count}};
    return reused && is_output(leaf, reused, &leading) ? Py_NewRef(reused)
                                                       : array_recycled(leaf, count, recent);
}

INLINE bool take_outputs(DrawCall *call, PyObject *out)
{
    Handle *handle = call->handle;
    return is_given(out) ? buffers_take_outputs(&handle->buffers, &handle->tree.root, out,
                                                &(LeadingAxes){1, {(npy_intp)call->count}})
                         : buffers_allocate(&handle->buffers, &handle->tree, call->count);
}

INLINE bool make_ids_and_weights(DrawCall *call, const Batch *reused, bool prioritized)
{
    Sampler *self = (Sampler *)call->handle;
    call->ids =
        reuse_or_make(&builtin_leaves.ids, reused ? reused->ids : NULL, call->count, &self->ids);
    call->opts.ids = array_data(call->ids);
    if (!call->ids || !prioritized) {
        return call->ids != NULL;
    }
    call->probabilities =
        reuse_or_make(&builtin_leaves.probabilities, reused ? reused->probabilities : NULL,
                      call->count, &self->probabilities);
    if (!call->probabilities) {
        return false;
    }
    call->weights = reuse_or_make(&builtin_leaves.weights, reused ? reused->weights : NULL,
                                  call->count, &self->weights);
    call->opts.probabilities = array_data(call->probabilities);
    call->opts.weights = array_data(call->weights);
    return call->weights != NULL;
}

/* For a call with `out`. Only an earlier batch brings arrays for the ids and the weights. */
static bool outputs_are_apart(const DrawCall *call, const Batch *reused)
{
    const FieldTree *tree = &call->handle->tree;
    const Buffers *out = &call->handle->buffers;
    return fields_are_apart(tree, out) &&
           (!reused ||
            (is_apart_from_fields(tree, out, &builtin_leaves.ids, call->ids) &&
             is_apart_from_fields(tree, out, &builtin_leaves.probabilities, call->probabilities) &&
             is_apart_from_fields(tree, out, &builtin_leaves.weights, call->weights)));
}

INLINE bool draw_run(DrawCall *call, Attempt attempt, size_t *least_room)
{
    Handle *handle = call->handle;
    Output output = {&handle->buffers, call->count, .least_room = least_room};
    return succeeded(run_into(handle, attempt, call, call->opts.timeout_ns, output));
}

INLINE void swap(PyObject **a, PyObject **b)
{
    PyObject *first = *a;
    *a = *b;
    *b = first;
}

/* The batch of a call that went well. It is `reused`, if that is not NULL. */
INLINE Batch *make_batch(DrawCall *call, Batch *reused)
{
    Handle *handle = call->handle;
    Batch *batch =
        reused ? (Batch *)Py_NewRef(reused)
               : batch_new(buffers_assemble(&handle->buffers, &handle->tree.root), call->ids);
    if (batch) {
        swap(&batch->ids, &call->ids);
        swap(&batch->probabilities, &call->probabilities);
        swap(&batch->weights, &call->weights);
        batch_attach(batch, handle->table, &handle->batches);
    }
    return batch;
}

/* Unlocks the handle, and returns `batch`. */
INLINE PyObject *draw_end(DrawCall *call, Batch *batch)
{
    Py_XDECREF(call->ids);
    Py_XDECREF(call->probabilities);
    Py_XDECREF(call->weights);
    handle_unlock(call->handle);
    return (PyObject *)batch;
}

static bool read_weighting(rr_sample_opts *opts, PyObject *beta, PyObject *normalize)
{
    static const char *const choices[] = {"batch", "table", NULL};
    int choice = normalize == Py_None ? RR_NORMALIZE_NONE : RR_NORMALIZE_BATCH;
    bool ok = (!beta || to_real(beta, "beta", &opts->beta)) &&
              (!is_given(normalize) || to_choice(normalize, "normalize", choices, &choice));
    opts->normalize = choice;
    return ok;
}

static int attempt_get(void *context, int64_t Py_UNUSED(timeout_ns))
{
    DrawCall *call = context;
    const Buffers *out = &call->handle->buffers;
    return rr_get(call->handle->object, call->opts.ids, call->count, out->bufs, out->count);
}

/* A draw that lacked room is kept, and the next attempt reads its ids. Drawing anew would favour
 * short values, since a writer moves the rows meanwhile. */
static int attempt_sample(void *context, int64_t timeout_ns)
{
    DrawCall *call = context;
    const Buffers *out = &call->handle->buffers;
    call->opts.timeout_ns = timeout_ns;
    call->opts.keep_draw = true;
    int status = UNLIKELY(call->drawn) ? attempt_get(call, timeout_ns)
                                       : rr_sample(call->handle->object, call->count, out->bufs,
                                                   out->count, &call->opts);
    call->drawn = status == RR_TOO_SMALL;
    return status;
}

static PyObject *sampler_sample(Sampler *self, FAST_PARAMETERS)
{
    static Signature signature = {"sample", 1, 1,
                                  .names = {"n", "timeout", "out", "beta", "normalize"}};
    enum {
        N,
        TIMEOUT,
        OUT,
        BETA,
        NORMALIZE,
        COUNT
    };
    PyObject *bound[COUNT] = {0};
    DrawCall call = {&self->handle, .opts = RR_SAMPLE_OPTS_INIT};
    if (!bind_arguments(&signature, FAST_ARGUMENTS, bound) ||
        !to_count(bound[N], "n", 0, &call.count) ||
        !to_timeout(bound[TIMEOUT], &call.opts.timeout_ns) ||
        (kwnames && !read_weighting(&call.opts, bound[BETA], bound[NORMALIZE])) ||
        !handle_lock(&self->handle, &call.opts.timeout_ns)) {
        return NULL;
    }
    Batch *reused = bound[OUT] && Py_IS_TYPE(bound[OUT], &batch_type) ? (Batch *)bound[OUT] : NULL;
    bool ok = take_outputs(&call, bound[OUT]) &&
              make_ids_and_weights(&call, reused, self->prioritized) &&
              (!is_given(bound[OUT]) || outputs_are_apart(&call, reused)) &&
              draw_run(&call, attempt_sample, &self->least_room);
    Batch *batch = ok ? make_batch(&call, reused) : NULL;
    if (LIKELY(batch)) {
        self->state = rr_sampler_state(self->handle.object);
    } else {
        rr_sampler_set_state(self->handle.object, self->state);
    }
    return draw_end(&call, batch);
}

/* The batch gets a copy of the ids, since the caller may change the original. */
static bool copy_ids(DrawCall *call, PyObject *ids)
{
    LeadingAxes leading = {1, {ANY_EXTENT}};
    rr_buf buf = {0};
    Hold hold = {0};
    bool ok = take_indices(&builtin_leaves.ids, ids, &leading, &buf, &hold);
    call->count = entry_count(&leading);
    ok = ok && make_ids_and_weights(call, NULL, false);
    if (ok) {
        memcpy(call->opts.ids, buf.data, buf.size);
    }
    Py_XDECREF(hold.owner);
    return ok;
}

static PyObject *sampler_get(Handle *self, FAST_PARAMETERS)
{
    static Signature signature = {"get", 1, 1, .names = {"ids"}};
    PyObject *ids = NULL;
    if (!bind_arguments(&signature, FAST_ARGUMENTS, &ids) || !handle_lock_no_timeout(self)) {
        return NULL;
    }
    DrawCall call = {.handle = self};
    bool ok =
        copy_ids(&call, ids) && take_outputs(&call, NULL) && draw_run(&call, attempt_get, NULL);
    return draw_end(&call, ok ? make_batch(&call, NULL) : NULL);
}

/* ---- Properties ----------------------------------------------------------------------------- */

static int count_available(const Handle *self, uint64_t *count)
{
    return rr_available(self->object, count);
}

static PyObject *sampler_available(Handle *self, void *Py_UNUSED(closure))
{
    uint64_t count = 0;
    return handle_ask(self, count_available, &count) ? PyLong_FromUnsignedLongLong(count) : NULL;
}

static PyObject *sampler_state(Sampler *self, void *Py_UNUSED(closure))
{
    return is_open(&self->handle) ? PyLong_FromUnsignedLongLong(self->state) : NULL;
}

static int sampler_set_state(Sampler *self, PyObject *value, void *Py_UNUSED(closure))
{
    uint64_t state = 0;
    if (!value) {
        PyErr_SetString(PyExc_AttributeError, "a sampler's state cannot be deleted");
        return -1;
    }
    if (!to_integer(value, "state", 0, UINT64_MAX, &state) ||
        !handle_lock_no_timeout(&self->handle)) {
        return -1;
    }
    self->state = state;
    rr_sampler_set_state(self->handle.object, state);
    handle_unlock(&self->handle);
    return 0;
}

static PyObject *sampler_repr(Sampler *self)
{
    return handle_repr(&self->handle, "%s draws of %R",
                       self->prioritized ? "prioritized" : "uniform", self->handle.names);
}

/* ---- Opening -------------------------------------------------------------------------------- */

static int open_object(rr_table *table, const void *opts, void **object)
{
    return rr_sampler_open(table, opts, (rr_sampler **)object);
}

static void close_object(void *object)
{
    rr_sampler_close(object);
}

static const rr_field *outputs(const void *object, size_t *count)
{
    return rr_sampler_outputs(object, count);
}

static const Option open_options[] = {
    {"seed", OPTION(rr_sampler_opts, seed, OPTION_U64)},
    {"seeded", OPTION(rr_sampler_opts, seeded, OPTION_BOOL)},
    {"fields", ARRAY_OPTION(rr_sampler_opts, fields, OPTION_TEXTS, field_count)},
    {"writers", ARRAY_OPTION(rr_sampler_opts, writers, OPTION_U32S, writer_count)},
    {"stack", OPTION(rr_sampler_opts, stack, OPTION_U32), .minimum = 1},
    {"stacks", ARRAY_OPTION(rr_sampler_opts, stacks, OPTION_U32S, stack_count)},
    {"pad", OPTION(rr_sampler_opts, pad, OPTION_CHOICE), CHOICES("reset", "zero")},
    {"n_step", OPTION(rr_sampler_opts, n_step, OPTION_U32), .minimum = 1},
    {"gamma", OPTION(rr_sampler_opts, gamma, OPTION_REAL)},
    {"length", OPTION(rr_sampler_opts, length, OPTION_U32), .minimum = 1},
    {"period", OPTION(rr_sampler_opts, period, OPTION_U64), .minimum = 1},
    {"partial", OPTION(rr_sampler_opts, partial, OPTION_BOOL)},
    {"alpha", OPTION(rr_sampler_opts, alpha, OPTION_REAL)},
    {"epsilon", OPTION(rr_sampler_opts, epsilon, OPTION_REAL)},
    {"paced", OPTION(rr_sampler_opts, paced, OPTION_BOOL)},
    {"local", OPTION(rr_sampler_opts, local, OPTION_BOOL)},
    {0},
};

PyObject *open_sampler(Handle *table, PyObject *options)
{
    static const HandleKind kind = {"sampler", close_object, outputs, open_options, open_object};
    rr_sampler_opts opts = RR_SAMPLER_OPTS_INIT;
    Sampler *self = (Sampler *)handle_open(&sampler_type, &kind, table, options, &opts, NULL);
    if (!self) {
        return NULL;
    }
    self->prioritized = opts.alpha >= 0;
    self->state = rr_sampler_state(self->handle.object);
    return handle_or_null(&self->handle, buffers_recycle(&self->handle.buffers));
}

static void sampler_dealloc(Sampler *self)
{
    /* Afterwards, since freeing an array can run code, which could follow a weak reference here. */
    Recent recent[] = {self->ids, self->probabilities, self->weights};
    handle_dealloc(&self->handle);
    for (size_t i = 0; i < sizeof recent / sizeof *recent; i++) {
        recent_clear(&recent[i]);
    }
}

static PyMethodDef methods[] = {
    {"sample", FAST_METHOD(sampler_sample),
     "sample($self, n, *, timeout=None, out=None, beta=0.4, normalize='batch')\n--\n\n"
     "Draws `n` views, with replacement. Waits for `min_size` and for pacing.\n\n"
     "`out` is an earlier batch, which is refilled and returned, or a dict of your arrays.\n"
     "For a variable-length field it has a list, whose entries are replaced by new arrays.\n"
     "With `alpha`, the batch's weights are (available * probability) ** -beta, divided by\n"
     "the largest in the \"batch\", the largest in the \"table\", or nothing (None)."},
    {"get", FAST_METHOD(sampler_get),
     "get($self, ids)\n--\n\nThe views with these ids. Raises `Evicted` if one cannot be drawn."},
    {0},
};

static PyGetSetDef properties[] = {
    {"available", (getter)sampler_available, NULL, "How many views can be drawn now.", NULL},
    {"state", (getter)sampler_state, (setter)sampler_set_state,
     "All of the random state, as an int. Assign it to draw the same batches again.", NULL},
    {0},
};

PyTypeObject sampler_type = {
    HANDLE_SLOTS("Sampler", Sampler, 0),
    .tp_doc = "Draws random batches from a table. See Table.sampler().",
    .tp_dealloc = (destructor)sampler_dealloc,
    .tp_repr = (reprfunc)sampler_repr,
    .tp_methods = methods,
    .tp_getset = properties,
};
