/* replayring.Sampler, which draws random batches: its properties, and opening one. */
#include "readers/sampler.h"

#include "handle/lock.h"
#include "readers/readers.h"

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

static PyObject *sampler_epoch(PyObject *self, FAST_PARAMETERS)
{
    static Signature signature = {"epoch", 1, 1, .names = {"n", "seed", "drop_last"}};
    PyObject *bound[3] = {0};
    size_t count = 0;
    bool drop_last = false;
    bool ok = bind_arguments(&signature, FAST_ARGUMENTS, bound) &&
              to_count(bound[0], "n", 1, &count) &&
              (!bound[2] || to_truth(bound[2], "drop_last", &drop_last));
    PyObject *epoch = ok ? package_attribute("replayring._views", "epoch") : NULL;
    PyObject *batches =
        epoch ? PyObject_CallFunction(epoch, "OnOO", self, (Py_ssize_t)count,
                                      bound[1] ? bound[1] : Py_None, drop_last ? Py_True : Py_False)
              : NULL;
    Py_XDECREF(epoch);
    return batches;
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

#define PADS CHOICES("reset", "zero", "edge")

static const Option offsets_members[] = {
    {"field", OPTION(rr_offsets, field, OPTION_TEXT)},
    {"steps", ARRAY_OPTION(rr_offsets, steps, OPTION_I32S, count)},
    {"no_axis", OPTION(rr_offsets, no_axis, OPTION_BOOL)},
    {0},
};

static const Option padding_members[] = {
    {"field", OPTION(rr_padding, field, OPTION_TEXT)},
    {"pad", OPTION(rr_padding, pad, OPTION_CHOICE), PADS},
    {0},
};

static const Option open_options[] = {
    {"seed", OPTION(rr_sampler_opts, seed, OPTION_U64)},
    {"seeded", OPTION(rr_sampler_opts, seeded, OPTION_BOOL)},
    {"fields", ARRAY_OPTION(rr_sampler_opts, fields, OPTION_TEXTS, field_count)},
    {"writers", ARRAY_OPTION(rr_sampler_opts, writers, OPTION_U32S, writer_count)},
    {"stack", OPTION(rr_sampler_opts, stack, OPTION_U32), .minimum = 1},
    {"stacks", ARRAY_OPTION(rr_sampler_opts, stacks, OPTION_U32S, stack_count)},
    {"pad", OPTION(rr_sampler_opts, pad, OPTION_CHOICE), PADS},
    {"offsets", ARRAY_OPTION(rr_sampler_opts, offsets, OPTION_STRUCTS, offset_count),
     .members = offsets_members, .struct_size = sizeof(rr_offsets)},
    {"paddings", ARRAY_OPTION(rr_sampler_opts, paddings, OPTION_STRUCTS, padding_count),
     .members = padding_members, .struct_size = sizeof(rr_padding)},
    {"complete", OPTION(rr_sampler_opts, complete, OPTION_BOOL)},
    {"from_start", OPTION(rr_sampler_opts, from_start, OPTION_BOOL)},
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

static bool init_masks(Sampler *self)
{
    size_t count = 0;
    const rr_field *masks = rr_sampler_masks(self->handle.object, &count);
    return !masks || (tree_init(&self->mask_tree, masks, count) &&
                      buffers_init(&self->masks, count) && buffers_recycle(&self->masks));
}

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
    return handle_or_null(&self->handle,
                          buffers_recycle(&self->handle.buffers) && init_masks(self));
}

static void sampler_dealloc(Sampler *self)
{
    /* Afterwards, since freeing an array can run code, which could follow a weak reference here. */
    Recent recent[] = {self->ids, self->probabilities, self->weights};
    Buffers masks = self->masks;
    FieldTree mask_tree = self->mask_tree;
    handle_dealloc(&self->handle);
    buffers_free(&masks);
    tree_clear(&mask_tree);
    for (size_t i = 0; i < sizeof recent / sizeof *recent; i++) {
        recent_clear(&recent[i]);
    }
}

static PyMethodDef methods[] = {
    {"sample", FAST_METHOD(sampler_sample),
     "sample($self, n, *, timeout=None, out=None, beta=0.4, normalize='batch', n_step=None, "
     "gamma=None, newest=None)\n--\n\n"
     "Draws `n` views, with replacement. Waits for `min_size` and for pacing.\n\n"
     "`out` is an earlier batch, which is refilled and returned, or a dict of your arrays.\n"
     "For a variable-length field it has a list, whose entries are replaced by new arrays.\n"
     "With `alpha`, the batch's weights are (available * probability) ** -beta, divided by\n"
     "the largest in the \"batch\", the largest in the \"table\", or nothing (None).\n"
     "`n_step` and `gamma` are for this call; `n_step` is at most the sampler's.\n"
     "`newest` draws only among each stream's newest steps or rows, this many."},
    {"get", FAST_METHOD(sampler_get),
     "get($self, ids, *, missing='error', n_step=None, gamma=None)\n--\n\n"
     "The views with these ids. Raises `Evicted` if one cannot be drawn.\n\n"
     "With missing=\"mask\", such a view, or one whose id is -1, is zeros, and false in\n"
     "`batch.found`."},
    {"ids", (PyCFunction)sampler_ids, METH_NOARGS,
     "ids($self, /)\n--\n\nThe ids of every view that can be drawn now, in the table's order."},
    {"epoch", FAST_METHOD(sampler_epoch),
     "epoch($self, n, *, seed=None, drop_last=False)\n--\n\n"
     "Batches of `n` that hold each of ids() once, in a random order.\n\n"
     "Views that are evicted meanwhile are left out. It ignores priorities and pacing."},
    {"_shuffled_ids", (PyCFunction)sampler_shuffled_ids, METH_O, NULL},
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
