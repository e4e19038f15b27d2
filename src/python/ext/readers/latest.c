/* Table.latest(): a copy of one stream's newest row. */
#include "readers/readers.h"

#include "readers/overlap.h"
#include "readers/ragged_out.h"

typedef struct LatestCall {
    rr_table *table;
    rr_latest_opts opts;
    const FieldTree *tree;
    PyObject *narrowed; /* what keeps the tree and the `fields`, or NULL */
    Buffers out;        /* its own, since threads share a table without a lock */
    int64_t id;
} LatestCall;

static bool read_latest_options(rr_latest_opts *opts, PyObject *const *bound)
{
    uint64_t writer = RR_SOLE_WRITER, stream = 0, after = 0;
    bool ok = (!bound[0] || to_integer(bound[0], "writer", 0, RR_SOLE_WRITER - 1, &writer)) &&
              (!bound[1] || to_integer(bound[1], "stream", 0, UINT32_MAX, &stream)) &&
              (!is_given(bound[2]) || to_integer(bound[2], "after", 0, INT64_MAX, &after)) &&
              to_timeout(bound[3], &opts->timeout_ns);
    opts->writer = (uint32_t)writer;
    opts->stream = (uint32_t)stream;
    opts->after = is_given(bound[2]) ? (int64_t)after : -1;
    return ok;
}

/* Building a tree runs Python code, so another thread may finish its own first. That one stays. */
static bool init_latest_tree(Handle *self, rr_table *table)
{
    const rr_field *outputs = NULL;
    size_t count = 0;
    FieldTree tree = {0};
    bool ok =
        succeeded(rr_latest_outputs(table, &outputs, &count)) && tree_init(&tree, outputs, count);
    if (ok && !self->tree.leaves) {
        self->tree = tree;
    } else {
        tree_clear(&tree);
    }
    return ok;
}

/* A tree takes longer to build than a row to copy, so the table keeps the last one, in a capsule.
 */
typedef struct Narrowed {
    PyObject *names; /* a list of bytes */
    FieldTree tree;
    const char *fields[];
} Narrowed;

static void free_narrowed(PyObject *capsule)
{
    Narrowed *narrowed = PyCapsule_GetPointer(capsule, NULL);
    Py_DECREF(narrowed->names);
    tree_clear(&narrowed->tree);
    PyMem_Free(narrowed);
}

static bool covers(const char *name, const char *output)
{
    size_t length = strlen(name);
    return strncmp(output, name, length) == 0 && strcspn(output + length, RR_KEY RR_ITEM) == 0;
}

/* A name that covers nothing is left for the library to refuse. */
static bool narrow(Narrowed *narrowed, rr_table *table)
{
    const rr_field *outputs = NULL;
    size_t count = 0, kept = 0;
    if (!succeeded(rr_latest_outputs(table, &outputs, &count))) {
        return false;
    }
    rr_field *wanted = PyMem_Calloc(count, sizeof *wanted);
    for (size_t i = 0; wanted && i < count; i++) {
        bool is_wanted = false;
        for (Py_ssize_t j = 0; j < PyList_GET_SIZE(narrowed->names); j++) {
            narrowed->fields[j] = PyBytes_AS_STRING(PyList_GET_ITEM(narrowed->names, j));
            is_wanted = is_wanted || covers(narrowed->fields[j], outputs[i].name);
        }
        wanted[kept] = outputs[i];
        kept += is_wanted;
    }
    bool ok = wanted ? tree_init(&narrowed->tree, wanted, kept) : PyErr_NoMemory() != NULL;
    PyMem_Free(wanted);
    return ok;
}

static PyObject *new_narrowed(PyObject *names, rr_table *table)
{
    Narrowed *narrowed =
        PyMem_Calloc(1, sizeof *narrowed + (size_t)PyList_GET_SIZE(names) * sizeof(char *));
    PyObject *capsule = narrowed ? PyCapsule_New(narrowed, NULL, free_narrowed) : PyErr_NoMemory();
    if (!capsule) {
        PyMem_Free(narrowed);
        return NULL;
    }
    narrowed->names = Py_NewRef(names);
    if (!narrow(narrowed, table)) {
        Py_CLEAR(capsule);
    }
    return capsule;
}

static bool choose_tree(Handle *self, LatestCall *call, PyObject *fields)
{
    call->tree = &self->tree;
    if (!is_given(fields)) {
        return self->tree.leaves || init_latest_tree(self, call->table);
    }
    PyObject *names = call_package("replayring._names", "selection", fields);
    if (!names) {
        return false;
    }
    const Narrowed *last = self->narrowed ? PyCapsule_GetPointer(self->narrowed, NULL) : NULL;
    call->narrowed = last && PyObject_RichCompareBool(last->names, names, Py_EQ) > 0
                         ? Py_NewRef(self->narrowed)
                         : new_narrowed(names, call->table);
    Py_DECREF(names);
    if (!call->narrowed) {
        return false;
    }
    Py_XSETREF(self->narrowed, Py_NewRef(call->narrowed));
    const Narrowed *narrowed = PyCapsule_GetPointer(call->narrowed, NULL);
    call->tree = &narrowed->tree;
    call->opts.fields = narrowed->fields;
    call->opts.field_count = (size_t)PyList_GET_SIZE(narrowed->names);
    return true;
}

/* A model's own tensors lack the batch's axis, so they will do too. */
static bool take_latest_outputs(LatestCall *call, PyObject *out)
{
    const Node *root = &call->tree->root;
    if (!is_given(out) || call->tree->leaf_count == 0) {
        return buffers_allocate(&call->out, call->tree, 1);
    }
    bool ok = buffers_take_outputs(&call->out, root, out, &(LeadingAxes){1, {1}});
    if (!ok && PyErr_ExceptionMatches(error_class(RR_INVALID))) {
        PyObject *error = error_take();
        buffers_release(&call->out);
        ok = buffers_take_outputs(&call->out, root, out, &(LeadingAxes){0});
        if (ok) {
            Py_DECREF(error);
        } else {
            PyErr_Clear();
            error_restore(error);
        }
    }
    return ok && fields_are_apart(call->tree, &call->out);
}

static int attempt_latest(void *context, int64_t timeout_ns)
{
    LatestCall *call = context;
    call->opts.timeout_ns = timeout_ns;
    int status = rr_latest(call->table, call->out.bufs, call->out.count, &call->opts, &call->id);
    return status == RR_OK && call->id < 0 ? RR_TIMEOUT : status;
}

static PyObject *copy_latest(Handle *self, LatestCall *call)
{
    Output output = {call->tree, &call->out, .rows = 1};
    int status = run_into(self, attempt_latest, call, call->opts.timeout_ns, output);
    if (status == RR_TIMEOUT) {
        Py_RETURN_NONE;
    }
    PyObject *ids = succeeded(status) ? array_of_ids(&call->id, 1) : NULL;
    if (!ids) {
        return NULL;
    }
    Batch *batch = batch_new(buffers_assemble(&call->out, &call->tree->root), ids);
    Py_DECREF(ids);
    if (batch && !self->closed) {
        batch_attach(batch, self->table, &self->batches);
    } else if (batch && !batch_find_origins(batch, call->table)) {
        Py_CLEAR(batch);
    }
    return (PyObject *)batch;
}

PyObject *table_latest(Handle *self, FAST_PARAMETERS)
{
    static Signature signature = {
        "latest", 0, 4, .names = {"writer", "stream", "after", "timeout", "out", "fields"}};
    PyObject *bound[6] = {0};
    LatestCall call = {.opts = RR_LATEST_OPTS_INIT};
    bool ok =
        bind_arguments(&signature, FAST_ARGUMENTS, bound) && read_latest_options(&call.opts, bound);
    call.table = ok ? handle_borrow_table(self) : NULL;
    ok = call.table && choose_tree(self, &call, bound[5]) &&
         buffers_init(&call.out, call.tree->leaf_count) && take_latest_outputs(&call, bound[4]);
    PyObject *result = ok ? copy_latest(self, &call) : NULL;
    buffers_free(&call.out);
    Py_XDECREF(call.narrowed);
    rr_close(call.table);
    return result;
}
