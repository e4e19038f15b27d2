/* replayring.Follower, which reads rows in order. */
#include "readers/follower.h"

#include "readers/ragged_out.h"
#include "readers/readers.h"

#include <structmember.h>

typedef struct ReadCall {
    Handle *handle;
    size_t max_rows;
    size_t min_rows;
    int64_t timeout_ns;
    size_t count;
    PyObject *ids;
    rr_lease *lease;
} ReadCall;

static bool read_begin(ReadCall *call, Signature *signature, FAST_PARAMETERS)
{
    PyObject *bound[3] = {0};
    call->timeout_ns = RR_FOREVER;
    return bind_arguments(signature, FAST_ARGUMENTS, bound) &&
           to_count(bound[0], "max_rows", 1, &call->max_rows) &&
           (!is_given(bound[2]) || to_count(bound[2], "min_rows", 1, &call->min_rows)) &&
           to_timeout(bound[1], &call->timeout_ns) && handle_lock(call->handle, &call->timeout_ns);
}

/* Rows were read, but there is no memory to return them. The next read would acknowledge them, and
 * so lose them. Closing the follower acknowledges nothing. */
COLD static void abandon_rows(Handle *handle, size_t count)
{
    handle->closed = true;
    PyErr_Format(error_class(RR_NO_SPACE),
                 "no memory for the %zu rows that were read, so the follower is closed; they were "
                 "not acknowledged, and a named consumer gets them when it is opened again",
                 count);
}

static PyObject *read_end(ReadCall *call, bool ok)
{
    Handle *handle = call->handle;
    Follower *follower = (Follower *)handle;
    follower->lost = rr_follower_lost(handle->object);
    Batch *batch =
        ok ? batch_new(buffers_assemble(&handle->buffers, &handle->tree.root), call->ids) : NULL;
    if (batch) {
        batch_attach(batch, handle->table, &handle->batches);
    } else if (call->count && PyErr_ExceptionMatches(PyExc_MemoryError)) {
        abandon_rows(handle, call->count);
    }
    Py_XDECREF(call->ids);
    follower->returned = follower->fetched;
    handle_unlock(handle);
    return (PyObject *)batch;
}

/* A read that finds no rows is no error. Its attempt reports RR_TIMEOUT only so that
 * run_attempt() goes on to wait. */
static bool succeeded_or_timed_out(int status)
{
    return status == RR_TIMEOUT || succeeded(status);
}

static int attempt_read(void *context, int64_t timeout_ns)
{
    ReadCall *call = context;
    const Buffers *out = &call->handle->buffers;
    /* A poll would take what there is, and not wait for more. */
    if (call->min_rows > 1 && timeout_ns == 0 && call->timeout_ns != 0) {
        return RR_TIMEOUT;
    }
    rr_read_opts opts = {sizeof opts, timeout_ns, call->min_rows, array_data(call->ids)};
    int status = rr_read_with(call->handle->object, call->max_rows, out->bufs, out->count, &opts,
                              &call->count);
    ((Follower *)call->handle)->fetched += call->count > 0;
    return status == RR_OK && call->count == 0 ? RR_TIMEOUT : status;
}

/* How many rows to allow for when there are none yet. Any more are left for the next read. */
static uint64_t rows_to_wait_for(const ReadCall *call)
{
    enum {
        MOST_BYTES = 64 << 20
    };
    const Handle *handle = call->handle;
    /* A row's variable-length values fit one block. */
    uint64_t row_bytes = sizeof(int64_t) + handle->tree.bytes +
                         (handle->tree.ragged ? rr_table_opts(handle->table)->block_bytes : 0);
    uint64_t fitting = call->timeout_ns == 0 ? 1 : MOST_BYTES / row_bytes + 1;
    uint64_t capacity = rr_table_capacity(handle->table);
    return fitting < capacity ? fitting : capacity;
}

/* How many rows to allocate. `max_rows` may be far more than there are, as a way to say "all". */
static size_t rows_to_expect(const ReadCall *call)
{
    const Handle *handle = call->handle;
    if (!is_large(call->max_rows, &handle->tree) && !handle->tree.ragged) {
        return call->max_rows;
    }
    uint64_t lag = rr_follower_lag(handle->object);
    uint64_t most = lag ? lag : rows_to_wait_for(call);
    /* The library refuses more than the capacity, which thus need not be allocated. */
    if (most < call->min_rows) {
        most = call->min_rows <= rr_table_capacity(handle->table) ? call->min_rows : 1;
    }
    return call->max_rows < most ? call->max_rows : (size_t)most;
}

static bool allocate_rows(ReadCall *call)
{
    Handle *handle = call->handle;
    call->max_rows = rows_to_expect(call);
    call->ids = array_of_rows(&builtin_leaves.ids, call->max_rows);
    return (call->ids && buffers_allocate(&handle->buffers, &handle->tree, call->max_rows)) ||
           fail(RR_NO_SPACE,
                "no private memory for %zu rows of %zu bytes each; nothing was read, so read "
                "again with a smaller `max_rows`",
                call->max_rows, handle->tree.bytes);
}

static PyObject *follower_read(Handle *self, FAST_PARAMETERS)
{
    static Signature signature = {"read", 1, 2, .names = {"max_rows", "timeout", "min_rows"}};
    ReadCall call = {.handle = self};
    if (!read_begin(&call, &signature, FAST_ARGUMENTS)) {
        return NULL;
    }
    bool ok = allocate_rows(&call);
    Output output = {&self->tree, &self->buffers, call.max_rows, &call.count, .table = self->table};
    ok = ok && succeeded_or_timed_out(run_into(self, attempt_read, &call, call.timeout_ns, output));
    if (ok && call.count < call.max_rows) {
        buffers_truncate(&self->buffers, &self->tree, call.count);
        array_truncate(&builtin_leaves.ids, &call.ids, call.count);
    }
    return read_end(&call, ok);
}

static int attempt_lease(void *context, int64_t timeout_ns)
{
    ReadCall *call = context;
    int status = rr_lease_rows(call->handle->object, call->max_rows, timeout_ns, &call->lease);
    ((Follower *)call->handle)->fetched += call->lease != NULL;
    return status == RR_OK && !call->lease ? RR_TIMEOUT : status;
}

static PyObject *follower_lease(Handle *self, FAST_PARAMETERS)
{
    static Signature signature = {"lease", 1, 2, .names = {"max_rows", "timeout"}};
    ReadCall call = {.handle = self};
    if (!read_begin(&call, &signature, FAST_ARGUMENTS)) {
        return NULL;
    }
    if (succeeded_or_timed_out(run_reading(self, attempt_lease, &call, call.timeout_ns, false))) {
        call.count = call.lease ? rr_lease_count(call.lease) : 0;
        call.ids = lease_arrays(call.lease, &self->tree, &self->buffers);
    }
    return read_end(&call, call.ids != NULL);
}

static int attempt_wait(void *follower, int64_t timeout_ns)
{
    int status = rr_follower_wait(follower, timeout_ns);
    return status == 0 ? RR_TIMEOUT : status;
}

static PyObject *follower_wait(Follower *self, FAST_PARAMETERS)
{
    static Signature signature = {"wait", 0, 1, .names = {"timeout"}};
    Handle *handle = &self->handle;
    PyObject *timeout = NULL;
    int64_t timeout_ns = RR_FOREVER;
    if (!bind_arguments(&signature, FAST_ARGUMENTS, &timeout) ||
        !to_timeout(timeout, &timeout_ns) || !handle_lock(handle, &timeout_ns)) {
        return NULL;
    }
    int status = run_attempt(handle, attempt_wait, handle->object, timeout_ns, false);
    PyObject *found = succeeded_or_timed_out(status) ? PyBool_FromLong(status > 0) : NULL;
    self->lost = rr_follower_lost(handle->object);
    handle_unlock(handle);
    return found;
}

static int find_descriptor(const Handle *self, uint64_t *fd)
{
    int status = rr_follower_fd(self->object);
    *fd = (uint64_t)status;
    return status < 0 ? status : RR_OK;
}

static PyObject *follower_fileno(Handle *self, PyObject *Py_UNUSED(ignored))
{
    uint64_t fd = 0;
    return handle_ask(self, find_descriptor, &fd) ? PyLong_FromUnsignedLongLong(fd) : NULL;
}

static PyObject *follower_read_async(PyObject *self, FAST_PARAMETERS)
{
    static Signature signature = {"read_async", 1, 1, .names = {"max_rows"}};
    PyObject *max_rows = NULL;
    PyObject *read = bind_arguments(&signature, FAST_ARGUMENTS, &max_rows)
                         ? package_attribute("replayring._following", "read")
                         : NULL;
    PyObject *coroutine = read ? PyObject_CallFunctionObjArgs(read, self, max_rows, NULL) : NULL;
    Py_XDECREF(read);
    return coroutine;
}

/* A read that was under way at the call of ack() may have got rows since. Nobody had seen those, so
 * they must stay unacknowledged, and the library acknowledges all or nothing. */
static int acknowledge(const Handle *self, uint64_t *Py_UNUSED(answer))
{
    const Follower *follower = (const Follower *)self;
    return follower->fetched == follower->returned_at_ack ? rr_ack(self->object) : RR_OK;
}

static PyObject *follower_ack(Follower *self, PyObject *Py_UNUSED(ignored))
{
    self->returned_at_ack = self->returned;
    return handle_ask(&self->handle, acknowledge, &(uint64_t){0}) ? Py_NewRef(Py_None) : NULL;
}

static int count_lag(const Handle *self, uint64_t *lag)
{
    *lag = rr_follower_lag(self->object);
    return RR_OK;
}

static PyObject *follower_lag(Handle *self, void *Py_UNUSED(closure))
{
    uint64_t lag = 0;
    return handle_ask(self, count_lag, &lag) ? PyLong_FromUnsignedLongLong(lag) : NULL;
}

static PyObject *follower_repr(Follower *self)
{
    return handle_repr(&self->handle, "reads %R, %llu lost", self->handle.names, self->lost);
}

/* ---- Opening -------------------------------------------------------------------------------- */

static const Option open_options[] = {
    {"consumer", OPTION(rr_follower_opts, consumer, OPTION_TEXT)},
    {"timeout", OPTION(rr_follower_opts, timeout_ns, OPTION_SECONDS)},
    {"fields", ARRAY_OPTION(rr_follower_opts, fields, OPTION_TEXTS, field_count)},
    {"writers", ARRAY_OPTION(rr_follower_opts, writers, OPTION_U32S, writer_count)},
    {"start", OPTION(rr_follower_opts, start, OPTION_CHOICE), CHOICES("oldest", "newest")},
    {"manual_ack", OPTION(rr_follower_opts, manual_ack, OPTION_BOOL)},
    {"length", OPTION(rr_follower_opts, length, OPTION_U32), .minimum = 1},
    {0},
};

static const rr_field *outputs(const void *object, size_t *count)
{
    return rr_follower_outputs(object, count);
}

static void close_object(void *object)
{
    rr_follower_close(object);
}

static int open_object(rr_table *table, const void *opts, void **object)
{
    return rr_follower_open(table, opts, (rr_follower **)object);
}

PyObject *open_follower(Handle *table, PyObject *options)
{
    static const HandleKind kind = {"follower", close_object, outputs, open_options, open_object};
    rr_follower_opts opts = RR_FOLLOWER_OPTS_INIT;
    return (PyObject *)handle_open(&follower_type, &kind, table, options, &opts, &opts.timeout_ns);
}

static PyMethodDef methods[] = {
    {"read", FAST_METHOD(follower_read),
     "read($self, max_rows, timeout=None, *, min_rows=1)\n--\n\n"
     "Acknowledges the last read, then copies up to `max_rows`: each ring in order.\n\n"
     "Waits for `min_rows`. After a timeout the batch has what there is, which may be no rows."},
    {"lease", FAST_METHOD(follower_lease),
     "lease($self, max_rows, timeout=None)\n--\n\n"
     "read() with no copy: read-only arrays over the next rows of one chunk.\n\n"
     "The lease lasts until the last of those arrays is gone. Raises `Busy` if the table's\n"
     "leases are all held."},
    {"read_async", FAST_METHOD(follower_read_async),
     "read_async($self, max_rows)\n--\n\n"
     "read() for asyncio. Cancelling it, as asyncio.wait_for() does, loses no row."},
    {"wait", FAST_METHOD(follower_wait),
     "wait($self, timeout=None)\n--\n\n"
     "Whether there is something to read within the timeout. It takes and acknowledges nothing."},
    {"fileno", (PyCFunction)follower_fileno, METH_NOARGS,
     "fileno($self, /)\n--\n\n"
     "A descriptor for select, poll and epoll, which the follower owns.\n\n"
     "Read with timeout=0 until nothing comes, and then poll. It starts readable, and may wake\n"
     "for nothing."},
    {"seek", FAST_METHOD(follower_seek),
     "seek($self, id=None, *, newest=None, field=None, at_least=None)\n--\n\n"
     "Moves a follower that has no name, backwards or forwards.\n\n"
     "id: this row is the next to be read of its ring. If it is evicted, the oldest is.\n"
     "newest: goes to this many rows, or steps, before the end of each ring.\n"
     "field, at_least: goes to each ring's first row whose scalar field is at least this. The\n"
     "    field must never decrease along a ring."},
    {"ack", (PyCFunction)follower_ack, METH_NOARGS,
     "ack($self, /)\n--\n\nTells writers that a named consumer is done with what it has read."},
    {0},
};

static PyMemberDef members[] = {
    {"lost", T_ULONGLONG, offsetof(Follower, lost), READONLY,
     "How many rows were evicted before it read them, up to its last read."},
    {0},
};

static PyGetSetDef properties[] = {
    {"lag", (getter)follower_lag, NULL, "At most how many rows a read would find now.", NULL},
    {"state", (getter)follower_state, (setter)follower_set_state,
     "Its place in every ring, as bytes to keep, and to assign also in a later process.", NULL},
    {0},
};

PyTypeObject follower_type = {
    HANDLE_SLOTS("Follower", Follower, 0),
    .tp_doc = "Reads a table's rows in order. See Table.follower().",
    .tp_members = members,
    .tp_repr = (reprfunc)follower_repr,
    .tp_methods = methods,
    .tp_getset = properties,
};
