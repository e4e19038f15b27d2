#include "writers/updater.h"

#include "convert/nesting.h"
#include "handle/wait.h"

static int open_object(rr_table *table, const void *opts, void **object)
{
    return rr_updater_open(table, opts, (rr_updater **)object);
}

static void close_object(void *object)
{
    rr_updater_close(object);
}

PyObject *open_updater(Handle *table, PyObject *options)
{
    static const Option known[] = {
        {"timeout", OPTION(rr_updater_opts, timeout_ns, OPTION_SECONDS)},
        {0},
    };
    static const HandleKind kind = {"updater", close_object, NULL, known, open_object};
    rr_updater_opts opts = RR_UPDATER_OPTS_INIT;
    Handle *self = handle_open(&updater_type, &kind, table, options, &opts, &opts.timeout_ns);
    return handle_or_null(
        self, self && nesting_init(&self->tree, (PyObject *)self, rr_table_id(self->table)));
}

typedef struct UpdateCall {
    Handle *handle;
    PyArrayObject *given_ids;
    LeadingAxes leading; /* the ids' own axes, or one in place of more than fit here */
    rr_buf ids;
    PyObject *updated;
} UpdateCall;

static bool take_leaf(UpdateCall *call, const Node *leaf, PyObject *value)
{
    bool joins = PyArray_NDIM(call->given_ids) > call->leading.ndim;
    PyObject *arguments = joins ? PyTuple_Pack(3, value, call->given_ids, leaf->label) : NULL;
    PyObject *taken = !joins      ? Py_NewRef(value)
                      : arguments ? call_package("replayring._updating", "join_axes", arguments)
                                  : NULL;
    bool ok = taken && buffers_take(&call->handle->buffers, leaf, taken, &call->leading);
    Py_XDECREF(arguments);
    Py_XDECREF(taken);
    return ok;
}

/* As buffers_take(), but a dict may leave keys out, and a tuple may have None for a member. */
static bool take_some(UpdateCall *call, const Node *node, PyObject *value)
{
    if (node->kind == NODE_LEAF) {
        return take_leaf(call, node, value);
    }
    bool is_tuple = node->kind == NODE_TUPLE;
    PyObject *members = is_tuple              ? as_tuple(node, value, call->leading.ndim)
                        : PyDict_Check(value) ? PyDict_Copy(value)
                                              : as_dict(node, value, call->leading.ndim);
    bool ok = members != NULL;
    Py_ssize_t found = 0;
    for (size_t i = 0; ok && i < node->child_count; i++) {
        const Node *child = &node->children[i];
        PyObject *member = Py_XNewRef(is_tuple ? PyTuple_GET_ITEM(members, i)
                                               : PyDict_GetItemWithError(members, child->key));
        found += member != NULL;
        ok = member ? (is_tuple && member == Py_None) || take_some(call, child, member)
                    : !PyErr_Occurred();
        Py_XDECREF(member);
    }
    ok = ok && (is_tuple || found == PyDict_GET_SIZE(members) || wrong_keys(node, members));
    Py_XDECREF(members);
    return ok;
}

static bool take_values(UpdateCall *call, PyObject *values)
{
    Handle *self = call->handle;
    int axes = PyArray_NDIM(call->given_ids);
    call->leading = (LeadingAxes){1, {PyArray_SIZE(call->given_ids)}};
    if ((size_t)axes <= sizeof call->leading.extents / sizeof *call->leading.extents) {
        call->leading.ndim = axes;
        for (int i = 0; i < axes; i++) {
            call->leading.extents[i] = PyArray_DIM(call->given_ids, i);
        }
    }
    memset(self->buffers.bufs, 0, self->buffers.count * sizeof *self->buffers.bufs);
    bool ok = take_some(call, &self->tree.root, values);
    for (size_t i = 0; ok && i < self->buffers.count; i++) {
        ok = !self->buffers.bufs[i].data ||
             settle(self->tree.leaves[i], &self->buffers.bufs[i], &self->buffers.holds[i]);
    }
    return ok;
}

static int attempt_update(void *context, int64_t Py_UNUSED(timeout_ns))
{
    const UpdateCall *call = context;
    const Buffers *buffers = &call->handle->buffers;
    return rr_update(call->handle->object, call->ids.data, call->ids.size / sizeof(int64_t),
                     buffers->bufs, buffers->count, array_data(call->updated));
}

static PyObject *updater_update(Handle *self, FAST_PARAMETERS)
{
    static Signature signature = {"update", 2, 2, .names = {"ids", "values"}};
    PyObject *bound[2] = {0};
    if (!bind_arguments(&signature, FAST_ARGUMENTS, bound) || !handle_lock_no_timeout(self)) {
        return NULL;
    }
    PyObject *ids = call_package("replayring._updating", "own_ids", bound[0]);
    UpdateCall call = {.handle = self, .given_ids = (PyArrayObject *)ids};
    PyObject *flat = ids ? PyArray_Ravel(call.given_ids, NPY_CORDER) : NULL;
    Hold hold = {0};
    if (flat && take_indices(&builtin_leaves.ids, flat, &(LeadingAxes){1, {ANY_EXTENT}}, &call.ids,
                             &hold)) {
        call.updated =
            PyArray_SimpleNew(PyArray_NDIM(call.given_ids), PyArray_DIMS(call.given_ids), NPY_BOOL);
    }
    if (call.updated &&
        !(take_values(&call, bound[1]) &&
          succeeded(run_reading(self, attempt_update, &call, 0,
                                is_large(call.ids.size / sizeof(int64_t), &self->tree))))) {
        Py_CLEAR(call.updated);
    }
    Py_XDECREF(hold.owner);
    Py_XDECREF(flat);
    Py_XDECREF(ids);
    handle_unlock(self);
    return call.updated;
}

static PyObject *updater_repr(Handle *self)
{
    return handle_repr(self, "changes its mutable fields");
}

static PyMethodDef methods[] = {
    {"update", FAST_METHOD(updater_update),
     "update($self, ids, values)\n--\n\n"
     "Gives these rows new values of some mutable fields, each as [*ids.shape, ...].\n\n"
     "Returns a bool for each id, which is false for -1 and where the row was evicted. A reader\n"
     "gets a row's values all old or all new. If it raises, nothing was written."},
    {0},
};

PyTypeObject updater_type = {
    HANDLE_SLOTS("Updater", Handle, 0),
    .tp_doc = "Changes the mutable fields of a table's rows. See Table.updater().",
    .tp_repr = (reprfunc)updater_repr,
    .tp_methods = methods,
};
