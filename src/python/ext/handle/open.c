/* Opens a writer, sampler or follower on a table. */
#include "handle/wait.h"

typedef struct OpenCall {
    const HandleKind *kind;
    rr_table *table;
    const void *opts;
    void *object;
} OpenCall;

static int attempt_open(void *context, int64_t Py_UNUSED(timeout_ns))
{
    OpenCall *call = context;
    return call->kind->open(call->table, call->opts, &call->object);
}

Handle *handle_open(PyTypeObject *type, const HandleKind *kind, Handle *table, PyObject *options,
                    void *opts, const int64_t *timeout_ns)
{
    PyObject *keepalive = PyList_New(0);
    bool ok = keepalive && read_options(options, kind->options, opts, keepalive);
    OpenCall call = {kind, ok ? handle_borrow_table(table) : NULL, opts, NULL};
    ok = call.table &&
         succeeded(run_without_gil(table, attempt_open, &call, timeout_ns ? *timeout_ns : 0));
    Py_XDECREF(keepalive);
    if (!ok) {
        rr_close(call.table);
        return NULL;
    }
    Handle *self = handle_new(type, kind, call.object, call.table);
    return (Handle *)handle_or_null(self, self && handle_init_tree(self));
}
