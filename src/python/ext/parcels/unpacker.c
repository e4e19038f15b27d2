/* replayring.Unpacker, which adds the rows of parcels to a seat. */
#include "handle/wait.h"
#include "parcels/message.h"
#include "parcels/parcels.h"

#include <structmember.h>

typedef struct Unpacker {
    Handle handle;
    uint32_t index;
} Unpacker;

typedef struct UnpackCall {
    rr_unpacker *unpacker;
    rr_buf parcel, receipt;
} UnpackCall;

static int attempt_unpack(void *context, int64_t timeout_ns)
{
    UnpackCall *call = context;
    return rr_unpack(call->unpacker, call->parcel, timeout_ns, &call->receipt);
}

static PyObject *unpacker_unpack(Handle *self, FAST_PARAMETERS)
{
    static Signature signature = {"unpack", 1, 2, .names = {"parcel", "timeout"}};
    PyObject *bound[2] = {0}, *receipt = NULL;
    int64_t timeout_ns = RR_FOREVER;
    UnpackCall call = {0};
    bool ok =
        bind_arguments(&signature, FAST_ARGUMENTS, bound) && to_timeout(bound[1], &timeout_ns);
    PyObject *owner = ok ? message_take(bound[0], "parcel", &call.parcel) : NULL;
    if (owner && handle_lock(self, &timeout_ns)) {
        /* No poll: even a short parcel may have many rows, or compressed ones to check. */
        call.unpacker = self->object;
        if (succeeded(run_without_gil(self, attempt_unpack, &call, timeout_ns))) {
            receipt = message_to_bytes(call.receipt);
        }
        handle_unlock(self);
    }
    Py_XDECREF(owner);
    return receipt;
}

static PyObject *unpacker_receipt(Handle *self, PyObject *Py_UNUSED(ignored))
{
    if (!handle_lock_no_timeout(self)) {
        return NULL;
    }
    rr_buf bytes = {0};
    PyObject *receipt =
        succeeded(rr_receipt(self->object, &bytes)) ? message_to_bytes(bytes) : NULL;
    handle_unlock(self);
    return receipt;
}

static PyObject *unpacker_repr(Unpacker *self)
{
    return handle_repr(&self->handle, "seat %u", self->index);
}

/* ---- Opening -------------------------------------------------------------------------------- */

typedef struct Opening {
    rr_unpacker_opts opts; /* first, so that the options' offsets hold */
    rr_buf parcel;
} Opening;

static const Option open_options[] = {
    {"index", OPTION(rr_unpacker_opts, index, OPTION_INDEX)},
    {"replace", OPTION(rr_unpacker_opts, replace, OPTION_BOOL)},
    {"paced", OPTION(rr_unpacker_opts, paced, OPTION_BOOL)},
    {"timeout", OPTION(rr_unpacker_opts, timeout_ns, OPTION_SECONDS)},
    {0},
};

static int open_object(rr_table *table, const void *opts, void **object)
{
    const Opening *opening = opts;
    return rr_unpacker_open(table, opening->parcel, &opening->opts, (rr_unpacker **)object);
}

static void close_object(void *object)
{
    rr_unpacker_close(object);
}

PyObject *open_unpacker(Handle *table, PyObject *arguments)
{
    static const HandleKind kind = {"unpacker", close_object, NULL, open_options, open_object};
    Opening opening = {.opts = RR_UNPACKER_OPTS_INIT};
    PyObject *parcel, *options;
    PyObject *owner = PyArg_ParseTuple(arguments, "OO", &parcel, &options)
                          ? message_take(parcel, "parcel", &opening.parcel)
                          : NULL;
    Unpacker *self = owner ? (Unpacker *)handle_open(&unpacker_type, &kind, table, options,
                                                     &opening, &opening.opts.timeout_ns)
                           : NULL;
    Py_XDECREF(owner);
    if (self) {
        self->index = rr_unpacker_index(self->handle.object);
    }
    return (PyObject *)self;
}

static PyMethodDef methods[] = {
    {"unpack", FAST_METHOD(unpacker_unpack),
     "unpack($self, parcel, timeout=None)\n--\n\n"
     "Adds those of a parcel's rows that are the next to come. Returns a receipt for the "
     "packer.\n\n"
     "It raises `Corrupt` for a damaged parcel, and `SchemaError` for another source's. Nothing\n"
     "is added then. It waits as a writer does; after a `Timeout`, pass the same parcel again.\n"
     "A read-only buffer is read in place, so nobody may change it during the call."},
    {"receipt", (PyCFunction)unpacker_receipt, METH_NOARGS,
     "receipt($self, /)\n--\n\n"
     "A receipt that makes the packer start again with the first row that has not arrived.\n\n"
     "Send one whenever parcels may have been lost, as after a new connection."},
    {0},
};

static PyMemberDef members[] = {
    {"index", T_UINT, offsetof(Unpacker, index), READONLY, "The seat that this unpacker took."},
    {0},
};

PyTypeObject unpacker_type = {
    HANDLE_SLOTS("Unpacker", Unpacker, 0),
    .tp_doc = "Adds the rows of one source's parcels to a seat. See Table.unpacker().",
    .tp_repr = (reprfunc)unpacker_repr,
    .tp_methods = methods,
    .tp_members = members,
};
