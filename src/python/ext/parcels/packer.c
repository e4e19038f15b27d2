/* replayring.Packer, which turns a seat's rows into parcels. */
#include "handle/wait.h"
#include "parcels/message.h"
#include "parcels/parcels.h"

typedef struct Packer {
    Handle handle;
    uint32_t writer;
} Packer;

typedef struct PackCall {
    rr_packer *packer;
    rr_buf parcel;
} PackCall;

static int attempt_pack(void *context, int64_t timeout_ns)
{
    PackCall *call = context;
    return rr_pack(call->packer, timeout_ns, &call->parcel);
}

static PyObject *pack(Handle *self, int64_t timeout_ns, PyObject *(*wrap)(rr_buf parcel))
{
    if (!handle_lock(self, &timeout_ns)) {
        return NULL;
    }
    /* No poll: it could copy megabytes, and where it found no rows it would give a parcel too. */
    PackCall call = {.packer = self->object};
    bool ok = succeeded(run_without_gil(self, attempt_pack, &call, timeout_ns));
    PyObject *parcel = ok ? wrap(call.parcel) : NULL;
    handle_unlock(self);
    return parcel;
}

static PyObject *packer_pack(Handle *self, FAST_PARAMETERS)
{
    static Signature signature = {"pack", 0, 1, .names = {"timeout"}};
    PyObject *timeout = NULL;
    int64_t timeout_ns = RR_FOREVER;
    bool ok =
        bind_arguments(&signature, FAST_ARGUMENTS, &timeout) && to_timeout(timeout, &timeout_ns);
    return ok ? pack(self, timeout_ns, message_to_bytes) : NULL;
}

static PyObject *view_of(rr_buf parcel)
{
    return PyMemoryView_FromMemory(parcel.data, (Py_ssize_t)parcel.size, PyBUF_READ);
}

/* pack(0) with no copy. It is private, since the view dangles after the next pack or a close. */
static PyObject *packer_lend(Handle *self, PyObject *Py_UNUSED(ignored))
{
    return pack(self, 0, view_of);
}

static PyObject *packer_acknowledge(Handle *self, FAST_PARAMETERS)
{
    static Signature signature = {"acknowledge", 1, 1, .names = {"receipt"}};
    PyObject *argument = NULL, *result = NULL;
    rr_buf receipt = {0};
    PyObject *owner = bind_arguments(&signature, FAST_ARGUMENTS, &argument)
                          ? message_take(argument, "receipt", &receipt)
                          : NULL;
    if (owner && handle_lock_no_timeout(self)) {
        result = none_unless_failed(rr_acknowledge(self->object, receipt));
        handle_unlock(self);
    }
    Py_XDECREF(owner);
    return result;
}

static int count_lag(const Handle *self, uint64_t *rows)
{
    *rows = rr_packer_lag(self->object);
    return RR_OK;
}

static int count_unacknowledged(const Handle *self, uint64_t *rows)
{
    *rows = rr_packer_unacknowledged(self->object);
    return RR_OK;
}

static PyObject *ask_count(Handle *self, Question question)
{
    uint64_t rows = 0;
    return handle_ask(self, question, &rows) ? PyLong_FromUnsignedLongLong(rows) : NULL;
}

static PyObject *packer_lag(Handle *self, void *Py_UNUSED(closure))
{
    return ask_count(self, count_lag);
}

static PyObject *packer_unacknowledged(Handle *self, void *Py_UNUSED(closure))
{
    return ask_count(self, count_unacknowledged);
}

static PyObject *packer_repr(Packer *self)
{
    return handle_repr(&self->handle, "seat %u", self->writer);
}

/* ---- Opening -------------------------------------------------------------------------------- */

static const Option open_options[] = {
    {"consumer", OPTION(rr_packer_opts, consumer, OPTION_TEXT)},
    {"writer", OPTION(rr_packer_opts, writer, OPTION_U32)},
    {"host", OPTION(rr_packer_opts, host, OPTION_TEXT)},
    {"max_bytes", OPTION(rr_packer_opts, max_bytes, OPTION_U64), .minimum = 1},
    {"newest", OPTION(rr_packer_opts, newest, OPTION_BOOL)},
    {"timeout", OPTION(rr_packer_opts, timeout_ns, OPTION_SECONDS)},
    {0},
};

static int open_object(rr_table *table, const void *opts, void **object)
{
    return rr_packer_open(table, opts, (rr_packer **)object);
}

static void close_object(void *object)
{
    rr_packer_close(object);
}

PyObject *open_packer(Handle *table, PyObject *options)
{
    static const HandleKind kind = {"packer", close_object, NULL, open_options, open_object};
    rr_packer_opts opts = RR_PACKER_OPTS_INIT;
    Packer *self =
        (Packer *)handle_open(&packer_type, &kind, table, options, &opts, &opts.timeout_ns);
    if (self) {
        self->writer = opts.writer;
    }
    return (PyObject *)self;
}

static PyMethodDef methods[] = {
    {"pack", FAST_METHOD(packer_pack),
     "pack($self, timeout=None)\n--\n\n"
     "A parcel of the rows that follow those of the last one. It waits for some.\n\n"
     "After a timeout the parcel has no rows. Send that too, since it tells the other end that\n"
     "this one is alive."},
    {"acknowledge", FAST_METHOD(packer_acknowledge),
     "acknowledge($self, receipt)\n--\n\n"
     "Takes an unpacker's receipt. Writers may then evict the rows that have arrived.\n\n"
     "If a parcel went missing, the next one starts again with the first row that has not\n"
     "arrived. It waits for a pack() that another thread has under way."},
    {"_lend", (PyCFunction)packer_lend, METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"lag", (getter)packer_lag, NULL,
     "How many rows are yet to be packed. A reset's rows count, and so does a cut.", NULL},
    {"unacknowledged", (getter)packer_unacknowledged, NULL,
     "How many rows are not known to have arrived, counted as for `lag`.", NULL},
    {0},
};

PyTypeObject packer_type = {
    HANDLE_SLOTS("Packer", Packer, 0),
    .tp_doc = "Turns one seat's rows into parcels for another table. See Table.packer().",
    .tp_repr = (reprfunc)packer_repr,
    .tp_methods = methods,
    .tp_getset = properties,
};
