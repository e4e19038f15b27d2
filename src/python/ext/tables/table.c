/* The type TableBase: the methods of a table that are written in C. */
#include "tables/table.h"

#include "parcels/parcels.h"
#include "readers/readers.h"
#include "tables/call.h"
#include "tables/checkpoint.h"
#include "tables/steps.h"
#include "writers/updater.h"
#include "writers/writer.h"

#include <structmember.h>

/* The handle's tree has the fields that latest() returns, and is built on first use. */
typedef struct Table {
    Handle handle;
    /* Copies, which can be read after closing. */
    PyObject *name;
    unsigned long long id;
    unsigned long long capacity;
    char episodes;
} Table;

static void close_object(void *Py_UNUSED(object))
{
    /* A table's `object` and `table` are the same reference, which handle_release() closes. */
}

PyObject *table_wrap(rr_table *table)
{
    static const HandleKind kind = {.noun = "table", .close = close_object};
    PyObject *type = package_attribute("replayring._table", "Table");
    if (!type) {
        rr_close(table);
        return NULL;
    }
    Table *self = (Table *)handle_new((PyTypeObject *)type, &kind, table, table);
    Py_DECREF(type);
    if (!self) {
        return NULL;
    }
    const char *file = rr_table_opts(table)->file;
    self->name = file ? PyUnicode_DecodeFSDefault(file) : decode_name(rr_table_name(table));
    self->id = rr_table_id(table);
    self->capacity = rr_table_capacity(table);
    self->episodes = (char)rr_table_opts(table)->episodes;
    return handle_or_null(&self->handle, self->name != NULL);
}

static void table_dealloc(Table *self)
{
    Py_XDECREF(self->name);
    handle_dealloc(&self->handle);
}

/* ---- Calls that keep the GIL, and so need not borrow the table ------------------------------ */

static Py_ssize_t table_length(Handle *self)
{
    return is_open(self) ? (Py_ssize_t)rr_size(self->table) : -1;
}

static int table_truth(PyObject *Py_UNUSED(self))
{
    return 1;
}

static PyObject *table_shutdown(Handle *self, PyObject *Py_UNUSED(ignored))
{
    return is_open(self) ? none_unless_failed(rr_shutdown(self->table)) : NULL;
}

static PyObject *table_is_shut_down(Handle *self, void *Py_UNUSED(closure))
{
    return is_open(self) ? PyBool_FromLong(rr_is_shut_down(self->table)) : NULL;
}

static PyObject *table_removed(Handle *self, void *Py_UNUSED(closure))
{
    return is_open(self) ? PyBool_FromLong(rr_removed(self->table)) : NULL;
}

static PyObject *table_live_writers(Handle *self, void *Py_UNUSED(closure))
{
    return is_open(self) ? PyLong_FromUnsignedLong(rr_live_writers(self->table)) : NULL;
}

static PyObject *table_run_near(Handle *self, FAST_PARAMETERS)
{
    static Signature signature = {"run_near", 1, 1, .names = {"writer"}};
    PyObject *argument = NULL;
    uint64_t writer = 0;
    if (!bind_arguments(&signature, FAST_ARGUMENTS, &argument) ||
        !to_integer(argument, "writer", 0, UINT32_MAX, &writer) || !is_open(self) ||
        !succeeded(rr_run_near(self->table, (uint32_t)writer))) {
        return NULL;
    }
    int node = rr_writer_node(self->table, (uint32_t)writer);
    return node == RR_NO_NODE ? Py_NewRef(Py_None) : PyLong_FromLong(node);
}

/* ---- Calls that may let go of it ------------------------------------------------------------ */

static int attempt_publish(void *context, int64_t Py_UNUSED(timeout_ns))
{
    TableCall *call = context;
    return rr_publish(call->table);
}

static PyObject *table_publish(Handle *self, PyObject *Py_UNUSED(ignored))
{
    return run_on_table(self, attempt_publish, &(TableCall){0}, true) ? Py_NewRef(Py_None) : NULL;
}

typedef struct DropCall {
    TableCall base;
    const char *consumer;
} DropCall;

static int attempt_drop(void *context, int64_t Py_UNUSED(timeout_ns))
{
    DropCall *call = context;
    return rr_drop_consumer(call->base.table, call->consumer);
}

static PyObject *table_drop_consumer(Handle *self, FAST_PARAMETERS)
{
    static Signature signature = {"drop_consumer", 1, 1, .names = {"consumer"}};
    PyObject *argument = NULL;
    DropCall call = {0};
    bool ok = bind_arguments(&signature, FAST_ARGUMENTS, &argument) &&
              to_text(argument, "consumer", &call.consumer) &&
              run_on_table(self, attempt_drop, &call.base, true);
    return ok ? Py_NewRef(Py_None) : NULL;
}

typedef struct SeatCall {
    TableCall base;
    uint64_t writer;
} SeatCall;

static int attempt_drop_source(void *context, int64_t Py_UNUSED(timeout_ns))
{
    SeatCall *call = context;
    return rr_drop_source(call->base.table, (uint32_t)call->writer);
}

static PyObject *table_drop_source(Handle *self, FAST_PARAMETERS)
{
    static Signature signature = {"drop_source", 1, 1, .names = {"writer"}};
    PyObject *argument = NULL;
    SeatCall call = {0};
    bool ok = bind_arguments(&signature, FAST_ARGUMENTS, &argument) &&
              to_integer(argument, "writer", 0, UINT32_MAX, &call.writer) &&
              run_on_table(self, attempt_drop_source, &call.base, true);
    return ok ? Py_NewRef(Py_None) : NULL;
}

typedef struct ListCall {
    TableCall base;
    char *json;
    int64_t *ids;
    size_t count;
} ListCall;

static int attempt_stats(void *context, int64_t Py_UNUSED(timeout_ns))
{
    ListCall *call = context;
    return rr_stats(call->base.table, &call->json);
}

static PyObject *table_stats(Handle *self, PyObject *Py_UNUSED(ignored))
{
    ListCall call = {0};
    PyObject *json =
        run_on_table(self, attempt_stats, &call.base, true) ? decode_name(call.json) : NULL;
    rr_free(call.json);
    return json;
}

static int attempt_ids(void *context, int64_t Py_UNUSED(timeout_ns))
{
    ListCall *call = context;
    return rr_ids(call->base.table, &call->ids, &call->count);
}

static PyObject *table_ids(Handle *self, PyObject *Py_UNUSED(ignored))
{
    ListCall call = {0};
    bool ok = run_on_table(self, attempt_ids, &call.base, true);
    return array_of_listed_ids(ok, call.ids, call.count);
}

typedef struct UpdateCall {
    TableCall base;
    rr_buf ids, priorities;
    size_t updated;
} UpdateCall;

static int attempt_update(void *context, int64_t Py_UNUSED(timeout_ns))
{
    UpdateCall *call = context;
    return rr_update_priorities(call->base.table, call->ids.data, call->priorities.data,
                                call->ids.size / sizeof(int64_t), &call->updated);
}

static PyObject *table_update_priorities(Handle *self, FAST_PARAMETERS)
{
    static Signature signature = {"update_priorities", 2, 2, .names = {"ids", "priorities"}};
    PyObject *bound[2] = {0};
    if (!bind_arguments(&signature, FAST_ARGUMENTS, bound)) {
        return NULL;
    }
    UpdateCall call = {0};
    Hold ids = {0}, priorities = {0};
    LeadingAxes leading;
    bool ok =
        take_any_ids(bound[0], &leading, &call.ids, &ids) &&
        take_value(&builtin_leaves.priority, bound[1], &leading, &call.priorities, &priorities) &&
        settle(&builtin_leaves.ids, &call.ids, &ids) &&
        run_on_table(self, attempt_update, &call.base, entry_count(&leading) >= MANY_IDS);
    Py_XDECREF(ids.owner);
    Py_XDECREF(priorities.owner);
    return ok ? PyLong_FromSize_t(call.updated) : NULL;
}

/* ---- The type ------------------------------------------------------------------------------- */

static PyMethodDef methods[] = {
    {"ids", (PyCFunction)table_ids, METH_NOARGS,
     "ids($self, /)\n--\n\nThe ids of all that len() counts: ring by ring, oldest first."},
    {"update_priorities", FAST_METHOD(table_update_priorities),
     "update_priorities($self, ids, priorities)\n--\n\n"
     "Sets the priority of each id that the table still holds. Returns how many it held.\n\n"
     "The last duplicate wins. If a priority is negative, NaN or infinite, none is set."},
    {"latest", FAST_METHOD(table_latest),
     "latest($self, writer=0, stream=0, after=None, timeout=0, *, out=None, fields=None)\n--\n\n"
     "A batch of one stream's newest row, or None if none comes in time.\n\n"
     "With `after`, an id of the same stream, only a newer row will do. Without `writer` it\n"
     "reads seat 0, and warns once if another seat has rows. `out` and `fields` are as for a\n"
     "sampler, and the arrays of `out` may also all lack the batch's axis."},
    {"shutdown", (PyCFunction)table_shutdown, METH_NOARGS,
     "shutdown($self, /)\n--\n\n"
     "Ends every wait on this table, in every process, now and later, with `Closed`.\n\n"
     "Calls that need not wait still work, so the table can be drained."},
    {"drop_consumer", FAST_METHOD(table_drop_consumer),
     "drop_consumer($self, consumer)\n--\n\n"
     "Frees the writers from a named consumer that will not return."},
    {"drop_source", FAST_METHOD(table_drop_source),
     "drop_source($self, writer)\n--\n\n"
     "Frees a seat of the source whose parcels it takes, and cuts its open episodes.\n\n"
     "That source is refused from then on. Raises `Busy` while an unpacker holds the seat."},
    {"run_near", FAST_METHOD(table_run_near),
     "run_near($self, writer)\n--\n\n"
     "Confines this thread to the NUMA node of a seat's rings, and returns that node.\n\n"
     "If they were not placed on one node, it does nothing and returns None."},
    {"_publish", (PyCFunction)table_publish, METH_NOARGS, NULL},
    {"_save", (PyCFunction)checkpoint_save, METH_VARARGS, NULL},
    {"_stats", (PyCFunction)table_stats, METH_NOARGS, NULL},
    {"_locate", (PyCFunction)table_locate, METH_O, NULL},
    {"_shift", (PyCFunction)table_shift, METH_VARARGS, NULL},
    {"_priorities", (PyCFunction)table_priorities, METH_O, NULL},
    {"_episode", (PyCFunction)table_episode, METH_O, NULL},
    {"_list_episodes", (PyCFunction)table_list_episodes, METH_NOARGS, NULL},
    {"_writer", (PyCFunction)open_writer, METH_O, NULL},
    {"_vector_writer", (PyCFunction)open_vector_writer, METH_O, NULL},
    {"_updater", (PyCFunction)open_updater, METH_O, NULL},
    {"_sampler", (PyCFunction)open_sampler, METH_O, NULL},
    {"_follower", (PyCFunction)open_follower, METH_O, NULL},
    {"_packer", (PyCFunction)open_packer, METH_O, NULL},
    {"_unpacker", (PyCFunction)open_unpacker, METH_VARARGS, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"name", T_OBJECT, offsetof(Table, name), READONLY,
     "What open() takes. A table that was given no name has a made-up one."},
    {"capacity", T_ULONGLONG, offsetof(Table, capacity), READONLY, "The rows of all its rings."},
    {"_id", T_ULONGLONG, offsetof(Table, id), READONLY, NULL},
    {"_episodes", T_BOOL, offsetof(Table, episodes), READONLY, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"is_shut_down", (getter)table_is_shut_down, NULL,
     "Whether any process has called shutdown(). A loop that never waits can ask on every turn.",
     NULL},
    {"removed", (getter)table_removed, NULL, "Whether its name is gone, or is another table's now.",
     NULL},
    {"live_writers", (getter)table_live_writers, NULL, "How many seats a live process holds.",
     NULL},
    {0},
};

PyTypeObject table_type = {
    HANDLE_SLOTS("_core.TableBase", Table, Py_TPFLAGS_BASETYPE),
    .tp_doc = "The part of replayring.Table that is written in C.",
    .tp_dealloc = (destructor)table_dealloc,
    .tp_as_sequence = &(PySequenceMethods){.sq_length = (lenfunc)table_length},
    .tp_as_number = &(PyNumberMethods){.nb_bool = table_truth},
    .tp_methods = methods,
    .tp_members = members,
    .tp_getset = properties,
};
