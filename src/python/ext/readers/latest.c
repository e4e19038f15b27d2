/* Table.latest(): a copy of one stream's newest row. */
#include "readers/readers.h"

#include "readers/ragged_out.h"

typedef struct LatestCall {
    rr_table *table;
    rr_latest_opts opts;
    Buffers out; /* its own, since threads share a table without a lock */
    int64_t id;
} LatestCall;

static bool read_latest_options(rr_latest_opts *opts, FAST_PARAMETERS)
{
    static Signature signature = {"latest", 0, 4,
                                  .names = {"writer", "stream", "after", "timeout"}};
    PyObject *bound[4] = {0};
    uint64_t writer = RR_SOLE_WRITER, stream = 0, after = 0;
    bool ok = bind_arguments(&signature, FAST_ARGUMENTS, bound) &&
              (!bound[0] || to_integer(bound[0], "writer", 0, RR_SOLE_WRITER - 1, &writer)) &&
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

static int attempt_latest(void *context, int64_t timeout_ns)
{
    LatestCall *call = context;
    call->opts.timeout_ns = timeout_ns;
    int status = rr_latest(call->table, call->out.bufs, call->out.count, &call->opts, &call->id);
    return status == RR_OK && call->id < 0 ? RR_TIMEOUT : status;
}

static PyObject *copy_latest(Handle *self, LatestCall *call)
{
    Output output = {&call->out, .rows = 1};
    int status = run_into(self, attempt_latest, call, call->opts.timeout_ns, output);
    if (status == RR_TIMEOUT) {
        Py_RETURN_NONE;
    }
    PyObject *ids = succeeded(status) ? array_of_rows(&builtin_leaves.ids, 1) : NULL;
    if (!ids) {
        return NULL;
    }
    *(int64_t *)array_data(ids) = call->id;
    Batch *batch = batch_new(buffers_assemble(&call->out, &self->tree.root), ids);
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
    LatestCall call = {.opts = RR_LATEST_OPTS_INIT};
    call.table = read_latest_options(&call.opts, FAST_ARGUMENTS) ? handle_borrow_table(self) : NULL;
    bool ok = call.table && (self->tree.leaves || init_latest_tree(self, call.table)) &&
              buffers_init(&call.out, self->tree.leaf_count) &&
              buffers_allocate(&call.out, &self->tree, 1);
    PyObject *result = ok ? copy_latest(self, &call) : NULL;
    buffers_free(&call.out);
    rr_close(call.table);
    return result;
}
