/* The types Writer and VectorWriter: opening, closing, and their lists of methods. */
#include "writers/writer.h"

#include "convert/nesting.h"
#include "handle/wait.h"

#include <structmember.h>

static int open_object(rr_table *table, const void *opts, void **object)
{
    return rr_writer_open(table, opts, (rr_writer **)object);
}

static void close_object(void *object)
{
    rr_writer_close(object);
}

static const Option open_options[] = {
    {"index", OPTION(rr_writer_opts, index, OPTION_INDEX)},
    {"timeout", OPTION(rr_writer_opts, timeout_ns, OPTION_SECONDS)},
    {"autoreset", OPTION(rr_writer_opts, autoreset, OPTION_CHOICE),
     CHOICES("", "next_step", "same_step", "disabled")},
    {"paced", OPTION(rr_writer_opts, paced, OPTION_BOOL)},
    {"prefault", OPTION(rr_writer_opts, prefault, OPTION_BOOL)},
    {0},
};

static PyObject *open_as(PyTypeObject *type, Handle *table, PyObject *options)
{
    static const HandleKind kind = {"writer", close_object, NULL, open_options, open_object};
    rr_writer_opts opts = RR_WRITER_OPTS_INIT;
    Writer *self = (Writer *)handle_open(type, &kind, table, options, &opts, &opts.timeout_ns);
    if (!self) {
        return NULL;
    }
    const rr_create_opts *config = rr_table_opts(self->handle.table);
    self->index = rr_writer_index(self->handle.object);
    self->streams = config->streams;
    self->autoreset = opts.autoreset;
    self->vector = type == &vector_writer_type;
    self->may_wait =
        config->samples_per_insert > 0 || config->consumer_count || config->stall_timeout_ns;
    self->slow_from_rows = config->memory ? 0 : LARGE_CALL_BYTES / self->handle.tree.bytes + 1;
    self->next_memory_check = config->memory ? 0 : UINT64_MAX;
    bool episodes = config->episodes;
    bool ok = nesting_init(&self->handle.tree, (PyObject *)self, rr_table_id(self->handle.table));
    return handle_or_null(&self->handle, ok && (!episodes || episodes_init(self)));
}

PyObject *open_writer(Handle *table, PyObject *options)
{
    return open_as(&writer_type, table, options);
}

PyObject *open_vector_writer(Handle *table, PyObject *options)
{
    return open_as(&vector_writer_type, table, options);
}

static void writer_dealloc(Writer *self)
{
    recent_clear(&self->recent_ids);
    buffers_free(&self->other_obs);
    buffers_free(&self->final_entry);
    PyMem_Free(self->extras.children);
    Py_XDECREF(self->extras.label);
    handle_dealloc(&self->handle);
}

static PyObject *writer_repr(Writer *self)
{
    return handle_repr(&self->handle, "seat %u, %u stream%s", self->index, self->streams,
                       self->streams == 1 ? "" : "s");
}

static PyObject *writer_make_remote(Writer *self, PyObject *argument)
{
    uint64_t index = 0;
    if (!to_integer(argument, "index", 0, UINT32_MAX, &index)) {
        return NULL;
    }
    self->index = (uint32_t)index;
    self->remote = true;
    self->next_memory_check = UINT64_MAX; /* its own table is meant to be small */
    Py_RETURN_NONE;
}

static PyObject *writer_clear(Handle *self, PyObject *Py_UNUSED(ignored))
{
    if (((Writer *)self)->remote) {
        (void)refuse("a remote writer cannot clear its seat, whose rows are on another host");
        return NULL;
    }
    if (!handle_lock_no_timeout(self)) {
        return NULL;
    }
    PyObject *result = none_unless_failed(rr_clear(self->object));
    handle_unlock(self);
    return result;
}

/* ---- The types ------------------------------------------------------------------------------ */

#define CLEAR_METHOD                                                                               \
    {                                                                                              \
        "clear", (PyCFunction)writer_clear, METH_NOARGS,                                           \
            "clear($self, /)\n--\n\n"                                                              \
            "Evicts all the rows of this seat, and cuts its open episodes. Readers go on.\n\n"     \
            "Raises `Busy` while a named consumer has not acknowledged all of those rows."         \
    }

#define ONE "stream=0, priority=None, timeout=None)\n--\n\n"
#define MANY "streams=None, priority=None, timeout=None)\n--\n\n"

static PyMethodDef writer_methods[] = {
    {"add", FAST_METHOD(writer_add),
     "add($self, row, *, " ONE
     "Adds one row, a dict with a value for each field. Returns its id.\n\n"
     "Once this returns, the row outlives the process. If it raises, nothing was written."},
    {"extend", FAST_METHOD(writer_extend),
     "extend($self, rows, *, " ONE
     "Adds consecutive rows, each field as [rows, ...]. Returns their ids.\n\n"
     "`priority` is one number or one per row. After a `Timeout`, its `written` rows stay."},
    {"reset", FAST_METHOD(writer_reset),
     "reset($self, obs, *, stream=0, timeout=None)\n--\n\n"
     "Starts an episode at `obs`. If the last one is still open, it is cut."},
    {"step", FAST_METHOD(writer_step),
     "step($self, action, reward, next_obs, terminated, truncated, *, extras=None, "
     "discount=None, " ONE "Adds a step to the open episode. Returns its id."},
    {"transition", FAST_METHOD(writer_transition),
     "transition($self, obs, action, reward, next_obs, terminated, truncated, *, extras=None, "
     "discount=None, " ONE "Adds a step with no need for reset(). Returns its id.\n\n"
     "It continues the open episode if that stands at `obs`, and otherwise starts another."},
    {"add_episode", FAST_METHOD(writer_add_episode),
     "add_episode($self, obs, action, reward, terminated=False, *, extras=None, discount=None, " ONE
     "Adds T steps, with T + 1 observations. Returns their ids.\n\n"
     "The episode ends as truncated, unless it is `terminated`. After a `Timeout`, its `written`\n"
     "steps stay."},
    CLEAR_METHOD,
    {"_make_remote", (PyCFunction)writer_make_remote, METH_O, NULL},
    {0},
};

static PyMethodDef vector_methods[] = {
    {"add", FAST_METHOD(vector_add),
     "add($self, row, *, " MANY
     "Adds a row to each stream, each field as [streams, ...]. Returns their ids."},
    {"extend", FAST_METHOD(writer_extend),
     "extend($self, rows, *, " MANY
     "Adds rows to each stream, each field as [streams, rows, ...].\n\n"
     "Returns their ids, as [streams, rows]."},
    {"reset", FAST_METHOD(vector_reset),
     "reset($self, obs, mask=None, *, streams=None, timeout=None)\n--\n\n"
     "Starts an episode in each stream, or in those where `mask` is true.\n\n"
     "`obs` has an entry for every stream, also with a mask."},
    {"step", FAST_METHOD(vector_step),
     "step($self, actions, rewards, next_obs, terminated, truncated, final_obs=None, *, "
     "extras=None, discount=None, " MANY
     "Adds what a vector environment's step() returned. Returns the ids.\n\n"
     "In \"next_step\" mode a resetting tick stores no step, and its id is -1.\n"
     "In \"same_step\" mode pass `infos.get(\"final_obs\")`."},
    {"transition", FAST_METHOD(vector_transition),
     "transition($self, obs, actions, rewards, next_obs, terminated, truncated, *, "
     "extras=None, discount=None, " MANY
     "Writer.transition() for each stream. `next_obs` is the true one, also at an end.\n\n"
     "In \"next_step\" mode a resetting tick stores no step, and its id is -1."},
    CLEAR_METHOD,
    {"_make_remote", (PyCFunction)writer_make_remote, METH_O, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"index", T_UINT, offsetof(Writer, index), READONLY, "The seat that this writer took."},
    {"streams", T_UINT, offsetof(Writer, streams), READONLY, "How many streams the seat has."},
    {0},
};

#define WRITER_SLOTS(name)                                                                         \
    HANDLE_SLOTS(name, Writer, 0), .tp_dealloc = (destructor)writer_dealloc,                       \
                                   .tp_repr = (reprfunc)writer_repr, .tp_members = members

PyTypeObject writer_type = {
    WRITER_SLOTS("Writer"),
    .tp_doc = "Holds a seat of a table, and writes to one stream a call. See Table.writer().",
    .tp_methods = writer_methods,
};

PyTypeObject vector_writer_type = {
    WRITER_SLOTS("VectorWriter"),
    .tp_doc = "Holds a seat of a table, and writes to all its streams at once, or to those that\n"
              "a call's `streams` lists. See Table.vector_writer().",
    .tp_methods = vector_methods,
};
