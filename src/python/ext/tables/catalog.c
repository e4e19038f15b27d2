/* Creates, plans, opens, lists and removes tables. _catalog.py has the public signatures. */
#include "handle/wait.h"
#include "tables/checkpoint.h"
#include "tables/table.h"

typedef struct CreateCall {
    rr_field *fields;
    size_t field_count;
    uint64_t capacity;
    size_t capacity_count;
    rr_create_opts opts;
    rr_table *table;
} CreateCall;

static const Option field_options[] = {
    {"name", OPTION(rr_field, name, OPTION_TEXT)},
    {"dtype", OPTION(rr_field, dtype, OPTION_CHOICE),
     CHOICES("", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
             "float16", "bfloat16", "float32", "float64")},
    {"shape", ARRAY_OPTION(rr_field, shape, OPTION_SHAPE, ndim)},
    {"stacked", OPTION(rr_field, stacked, OPTION_U32), .minimum = 1},
    {"compress", OPTION(rr_field, compress, OPTION_BOOL)},
    {"finite", OPTION(rr_field, finite, OPTION_BOOL)},
    {0},
};

static const Option create_options[] = {
    {"capacity", OPTION(CreateCall, capacity, OPTION_U64), .minimum = 1},
    {"capacities", ARRAY_OPTION(CreateCall, opts.capacities, OPTION_U64S, capacity_count),
     .minimum = 1},
    {"name", OPTION(CreateCall, opts.name, OPTION_TEXT)},
    {"if_exists", OPTION(CreateCall, opts.if_exists, OPTION_CHOICE),
     CHOICES("error", "open", "replace")},
    {"mode", OPTION(CreateCall, opts.mode, OPTION_U32)},
    {"writers", OPTION(CreateCall, opts.writers, OPTION_U32), .minimum = 1},
    {"streams", OPTION(CreateCall, opts.streams, OPTION_U32), .minimum = 1},
    {"readers", OPTION(CreateCall, opts.readers, OPTION_U32), .minimum = 1},
    {"leases", OPTION(CreateCall, opts.leases, OPTION_U32)},
    {"min_size", OPTION(CreateCall, opts.min_size, OPTION_U64)},
    {"stall_timeout", OPTION(CreateCall, opts.stall_timeout_ns, OPTION_SECONDS)},
    {"samples_per_insert", OPTION(CreateCall, opts.samples_per_insert, OPTION_REAL)},
    {"error_buffer", OPTION(CreateCall, opts.error_buffer, OPTION_REAL)},
    {"consumers", ARRAY_OPTION(CreateCall, opts.consumers, OPTION_TEXTS, opts.consumer_count)},
    {"chunk_rows", OPTION(CreateCall, opts.chunk_rows, OPTION_U32), .minimum = 1},
    {"memory", OPTION(CreateCall, opts.memory, OPTION_U64)},
    {"block_bytes", OPTION(CreateCall, opts.block_bytes, OPTION_U64), .minimum = 1},
    {"episodes", OPTION(CreateCall, opts.episodes, OPTION_BOOL)},
    {"prioritized", OPTION(CreateCall, opts.prioritized, OPTION_BOOL)},
    {"numa", OPTION(CreateCall, opts.numa, OPTION_CHOICE),
     CHOICES("auto", "none", "local", "interleave", "nodes")},
    {"nodes", ARRAY_OPTION(CreateCall, opts.nodes, OPTION_U32S, opts.node_count)},
    {"huge_pages", OPTION(CreateCall, opts.huge_pages, OPTION_BOOL)},
    {0},
};

/* `args` is a tuple of each field's options, and a dict of the table's. */
static bool read_creation(CreateCall *call, PyObject *args, PyObject *keepalive)
{
    PyObject *fields, *options;
    if (!PyArg_ParseTuple(args, "O!O", &PyTuple_Type, &fields, &options)) {
        return false;
    }
    call->field_count = (size_t)PyTuple_GET_SIZE(fields);
    call->fields = kept_memory(keepalive, call->field_count * sizeof(rr_field));
    bool ok = call->fields && read_options(options, create_options, call, keepalive);
    for (size_t i = 0; ok && i < call->field_count; i++) {
        ok = read_options(PyTuple_GET_ITEM(fields, i), field_options, &call->fields[i], keepalive);
    }
    if (ok && call->opts.capacities && call->capacity_count != call->opts.writers) {
        return refuse("capacity: expected one for each of the %u writers, got %zu",
                      call->opts.writers, call->capacity_count);
    }
    return ok;
}

static PyObject *with_creation(PyObject *args, PyObject *(*act)(CreateCall *call))
{
    CreateCall call = {.opts = RR_CREATE_OPTS_INIT};
    PyObject *keepalive = PyList_New(0);
    PyObject *result = keepalive && read_creation(&call, args, keepalive) ? act(&call) : NULL;
    Py_XDECREF(keepalive);
    return result;
}

static int attempt_create(void *context, int64_t Py_UNUSED(timeout_ns))
{
    CreateCall *call = context;
    return rr_create(call->fields, call->field_count, call->capacity, &call->opts, &call->table);
}

static PyObject *create(CreateCall *call)
{
    return succeeded(run_without_gil(NULL, attempt_create, call, 0)) ? table_wrap(call->table)
                                                                     : NULL;
}

static PyObject *plan(CreateCall *call)
{
    rr_plan_result result = {.size = sizeof result};
    if (!succeeded(
            rr_plan(call->fields, call->field_count, call->capacity, &call->opts, &result))) {
        return NULL;
    }
    return Py_BuildValue("{sK sK sO sK sK ss}", "bytes", (ULL)result.bytes, "available",
                         (ULL)result.available, "fits", result.fits ? Py_True : Py_False,
                         "max_capacity", (ULL)result.max_capacity, "sampler_bytes",
                         (ULL)result.sampler_bytes, "limit", result.limit);
}

static PyObject *catalog_create(PyObject *Py_UNUSED(module), PyObject *args)
{
    return with_creation(args, create);
}

static PyObject *catalog_plan(PyObject *Py_UNUSED(module), PyObject *args)
{
    return with_creation(args, plan);
}

typedef struct OpenCall {
    const char *name;
    rr_open_opts opts;
    rr_table *table;
} OpenCall;

static int attempt_open(void *context, int64_t Py_UNUSED(timeout_ns))
{
    OpenCall *call = context;
    return rr_open(call->name, &call->opts, &call->table);
}

static PyObject *catalog_open(PyObject *Py_UNUSED(module), PyObject *args)
{
    OpenCall call = {.opts = RR_OPEN_OPTS_INIT};
    PyObject *name, *timeout, *id;
    bool ok = PyArg_ParseTuple(args, "OOO", &name, &timeout, &id) &&
              to_text(name, "name", &call.name) && to_timeout(timeout, &call.opts.timeout_ns) &&
              to_integer(id, "id", 0, UINT64_MAX, &call.opts.table_id) &&
              succeeded(run_without_gil(NULL, attempt_open, &call, call.opts.timeout_ns));
    return ok ? table_wrap(call.table) : NULL;
}

static PyObject *catalog_load(PyObject *Py_UNUSED(module), PyObject *args)
{
    rr_table *table = NULL;
    PyObject *result = checkpoint_load(args, &table);
    if (!result) {
        rr_close(table);
        return NULL;
    }
    return Py_BuildValue("NN", table_wrap(table), result);
}

static PyObject *catalog_remove(PyObject *Py_UNUSED(module), PyObject *argument)
{
    const char *name = NULL;
    return to_text(argument, "name", &name) ? none_unless_failed(rr_remove(name)) : NULL;
}

static PyObject *catalog_tables(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored))
{
    char **names = NULL;
    PyObject *list = succeeded(rr_list(&names)) ? PyList_New(0) : NULL;
    for (size_t i = 0; list && names[i]; i++) {
        PyObject *name = decode_name(names[i]);
        if (!name || PyList_Append(list, name) < 0) {
            Py_CLEAR(list);
        }
        Py_XDECREF(name);
    }
    rr_free(names);
    return list;
}

static PyObject *catalog_gc(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored))
{
    size_t removed = 0;
    return succeeded(rr_gc(&removed)) ? PyLong_FromSize_t(removed) : NULL;
}

PyMethodDef catalog_functions[] = {
    {"create", catalog_create, METH_VARARGS, "create(fields, options, /)\n--\n\n"},
    {"plan", catalog_plan, METH_VARARGS, "plan(fields, options, /)\n--\n\n"},
    {"open", catalog_open, METH_VARARGS, "open(name, timeout, id, /)\n--\n\n"},
    {"load", catalog_load, METH_VARARGS, "load(path, options, progress, /)\n--\n\n"},
    {"check", checkpoint_check, METH_VARARGS, "check(path, options, progress, /)\n--\n\n"},
    {"remove", catalog_remove, METH_O, "remove(name, /)\n--\n\n"},
    {"tables", catalog_tables, METH_NOARGS, "tables()\n--\n\nThe names of all tables, sorted."},
    {"gc", catalog_gc, METH_NOARGS,
     "gc()\n--\n\nRemoves the unnamed tables whose users were all killed. Returns how many."},
    {0},
};
