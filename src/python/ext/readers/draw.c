/* A sampler's calls that return a batch: sample() and get(). */
#include "readers/sampler.h"

#include "readers/overlap.h"
#include "readers/ragged_out.h"

typedef struct DrawCall {
    Handle *handle;
    size_t count;
    rr_sample_opts opts;
    PyObject *ids, *probabilities, *weights, *found;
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
    Sampler *self = (Sampler *)handle;
    call->opts.masks = self->masks.bufs;
    if (self->masks.bufs && !buffers_allocate(&self->masks, &self->mask_tree, call->count)) {
        return false;
    }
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
    Output output = {&handle->tree, &handle->buffers, call->count, .least_room = least_room};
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
    Sampler *self = (Sampler *)handle;
    PyObject *masks =
        self->masks.bufs ? buffers_assemble(&self->masks, &self->mask_tree.root) : NULL;
    if (self->masks.bufs && !masks) {
        return NULL;
    }
    Batch *batch =
        reused ? (Batch *)Py_NewRef(reused)
               : batch_new(buffers_assemble(&handle->buffers, &handle->tree.root), call->ids);
    if (batch) {
        swap(&batch->ids, &call->ids);
        swap(&batch->probabilities, &call->probabilities);
        swap(&batch->weights, &call->weights);
        swap(&batch->found, &call->found);
        swap(&batch->masks, &masks);
        Py_CLEAR(batch->sources);
        batch_attach(batch, handle->table, &handle->batches);
    }
    Py_XDECREF(masks);
    return batch;
}

/* Unlocks the handle, and returns `batch`. */
INLINE PyObject *draw_end(DrawCall *call, Batch *batch)
{
    Py_XDECREF(call->ids);
    Py_XDECREF(call->probabilities);
    Py_XDECREF(call->weights);
    Py_XDECREF(call->found);
    buffers_release(&((Sampler *)call->handle)->masks);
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

static bool read_horizon(rr_sample_opts *opts, PyObject *n_step, PyObject *gamma)
{
    uint64_t steps = 0;
    bool ok = (!is_given(n_step) || to_integer(n_step, "n_step", 1, UINT32_MAX, &steps)) &&
              (!is_given(gamma) || to_real(gamma, "gamma", &opts->gamma));
    opts->n_step = (uint32_t)steps;
    opts->has_gamma = is_given(gamma);
    return ok;
}

static int attempt_get(void *context, int64_t Py_UNUSED(timeout_ns))
{
    DrawCall *call = context;
    const Buffers *out = &call->handle->buffers;
    rr_get_opts opts = {.size = sizeof opts,
                        .found = array_data(call->found),
                        .masks = call->opts.masks,
                        .n_step = call->opts.n_step,
                        .has_gamma = call->opts.has_gamma,
                        .gamma = call->opts.gamma};
    return rr_get_with(call->handle->object, call->opts.ids, call->count, out->bufs, out->count,
                       &opts);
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

PyObject *sampler_sample(Sampler *self, FAST_PARAMETERS)
{
    static Signature signature = {
        "sample", 1, 1,
        .names = {"n", "timeout", "out", "beta", "normalize", "n_step", "gamma", "newest"}};
    enum {
        N,
        TIMEOUT,
        OUT,
        BETA,
        NORMALIZE,
        N_STEP,
        GAMMA,
        NEWEST,
        COUNT
    };
    PyObject *bound[COUNT] = {0};
    DrawCall call = {&self->handle, .opts = RR_SAMPLE_OPTS_INIT};
    if (!bind_arguments(&signature, FAST_ARGUMENTS, bound) ||
        !to_count(bound[N], "n", 0, &call.count) ||
        !to_timeout(bound[TIMEOUT], &call.opts.timeout_ns) ||
        (kwnames && (!read_weighting(&call.opts, bound[BETA], bound[NORMALIZE]) ||
                     !read_horizon(&call.opts, bound[N_STEP], bound[GAMMA]) ||
                     (is_given(bound[NEWEST]) &&
                      !to_integer(bound[NEWEST], "newest", 1, UINT64_MAX, &call.opts.newest)))) ||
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

PyObject *sampler_get(Sampler *self, FAST_PARAMETERS)
{
    static Signature signature = {"get", 1, 1, .names = {"ids", "missing", "n_step", "gamma"}};
    static const char *const choices[] = {"error", "mask", NULL};
    PyObject *bound[4] = {0};
    DrawCall call = {.handle = &self->handle};
    int masks_missing = false;
    if (!bind_arguments(&signature, FAST_ARGUMENTS, bound) ||
        (bound[1] && !to_choice(bound[1], "missing", choices, &masks_missing)) ||
        !read_horizon(&call.opts, bound[2], bound[3]) || !handle_lock_no_timeout(call.handle)) {
        return NULL;
    }
    bool ok = copy_ids(&call, bound[0]);
    if (ok && masks_missing) {
        call.found = array_of_rows(&builtin_leaves.mask, call.count);
        ok = call.found != NULL;
    }
    ok = ok && take_outputs(&call, NULL) && draw_run(&call, attempt_get, NULL);
    return draw_end(&call, ok ? make_batch(&call, NULL) : NULL);
}
