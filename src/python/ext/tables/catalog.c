/* Creates, plans, opens, lists and removes tables. _catalog.py has the public signatures. */
#include "handle/wait.h"
#include "tables/checkpoint.h"
#include "tables/config.h"
#include "tables/table.h"

typedef struct CreateCall {
    CreateConfig config;
    rr_table *table;
} CreateCall;

static PyObject *with_creation(PyObject *args, PyObject *(*act)(CreateCall *call))
{
    CreateCall call = {0};
    PyObject *keepalive = PyList_New(0);
    PyObject *result =
        keepalive && read_create_config(&call.config, args, keepalive) ? act(&call) : NULL;
    Py_XDECREF(keepalive);
    return result;
}

static int attempt_create(void *context, int64_t Py_UNUSED(timeout_ns))
{
    CreateCall *call = context;
    const CreateConfig *config = &call->config;
    return rr_create(config->fields, config->field_count, config->capacity, &config->table_opts,
                     &call->table);
}

static int attempt_draft(void *context, int64_t Py_UNUSED(timeout_ns))
{
    CreateCall *call = context;
    const CreateConfig *config = &call->config;
    return rr_create_draft(config->fields, config->field_count, config->capacity,
                           &config->table_opts, &call->table);
}

static PyObject *create_draft(CreateCall *call)
{
    return succeeded(run_without_gil(NULL, attempt_draft, call, 0)) ? table_wrap(call->table)
                                                                    : NULL;
}

static PyObject *create(CreateCall *call)
{
    return succeeded(run_without_gil(NULL, attempt_create, call, 0)) ? table_wrap(call->table)
                                                                     : NULL;
}

static PyObject *plan(CreateCall *call)
{
    const CreateConfig *config = &call->config;
    rr_plan_result result = {.size = sizeof result};
    if (!succeeded(rr_plan(config->fields, config->field_count, config->capacity,
                           &config->table_opts, &result))) {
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

static PyObject *catalog_create_draft(PyObject *Py_UNUSED(module), PyObject *args)
{
    return with_creation(args, create_draft);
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

static PyObject *catalog_open(PyObject *Py_UNUSED(module), PyObject *options)
{
    static const Option known[] = {
        {"name", OPTION(OpenCall, name, OPTION_TEXT)},
        {"file", OPTION(OpenCall, opts.file, OPTION_TEXT)},
        {"timeout", OPTION(OpenCall, opts.timeout_ns, OPTION_SECONDS)},
        {"id", OPTION(OpenCall, opts.table_id, OPTION_U64)},
        {"monitor", OPTION(OpenCall, opts.monitor, OPTION_BOOL)},
        {"prefault", OPTION(OpenCall, opts.prefault, OPTION_BOOL)},
        {"recover", OPTION(OpenCall, opts.recover, OPTION_BOOL)},
        {0},
    };
    OpenCall call = {.opts = RR_OPEN_OPTS_INIT};
    PyObject *keepalive = PyList_New(0);
    bool ok = keepalive && read_options(options, known, &call, keepalive) &&
              succeeded(run_without_gil(NULL, attempt_open, &call, call.opts.timeout_ns));
    Py_XDECREF(keepalive);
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

static int attempt_remove_file(void *file, int64_t Py_UNUSED(timeout_ns))
{
    return rr_remove_file(file);
}

static PyObject *catalog_remove_file(PyObject *Py_UNUSED(module), PyObject *argument)
{
    const char *file = NULL;
    return to_text(argument, "file", &file)
               ? none_unless_failed(run_without_gil(NULL, attempt_remove_file, (char *)file, 0))
               : NULL;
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
    {"create_draft", catalog_create_draft, METH_VARARGS,
     "create_draft(fields, options, /)\n--\n\n"},
    {"plan", catalog_plan, METH_VARARGS, "plan(fields, options, /)\n--\n\n"},
    {"open", catalog_open, METH_O, "open(options, /)\n--\n\n"},
    {"load", catalog_load, METH_VARARGS, "load(path, options, progress, /)\n--\n\n"},
    {"check", checkpoint_check, METH_VARARGS, "check(path, options, progress, /)\n--\n\n"},
    {"remove", catalog_remove, METH_O, "remove(name, /)\n--\n\n"},
    {"remove_file", catalog_remove_file, METH_O, "remove_file(file, /)\n--\n\n"},
    {"tables", catalog_tables, METH_NOARGS, "tables()\n--\n\nThe names of all tables, sorted."},
    {"gc", catalog_gc, METH_NOARGS,
     "gc()\n--\n\nRemoves the unnamed tables whose users were all killed. Returns how many."},
    {0},
};
