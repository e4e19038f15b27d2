#include "handle.h"

#include "batch.h"

#include <semaphore.h>

enum {
    SLICE_NS = 50 * 1000 * 1000
};

typedef struct Turn {
    uintptr_t thread;
    sem_t granted;
    struct Turn *next;
} Turn;

Handle *handle_new(PyTypeObject *type, const HandleKind *kind, void *object, rr_table *table)
{
    Handle *self = (Handle *)type->tp_alloc(type, 0);
    if (!self) {
        kind->close(object);
        rr_close(table);
        return NULL;
    }
    self->object = object;
    self->table = table;
    self->kind = kind;
    self->pid = getpid();
    return self;
}

static const rr_field *fields_of(const Handle *self, size_t *count)
{
    return self->kind->fields ? self->kind->fields(self->object, count)
                              : rr_table_fields(self->table, count);
}

bool handle_lay_out(Handle *self)
{
    size_t count = 0;
    const rr_field *fields = fields_of(self, &count);
    if (layout_init(&self->layout, fields, count) && values_init(&self->values, count)) {
        self->names = PyDict_Keys(self->layout.root.blank);
    }
    return self->names != NULL;
}

static void release(Handle *self)
{
    void *object = self->object;
    if (!object) {
        return;
    }
    self->object = NULL;
    PyObject *error = error_take();
    while (self->batches) {
        Batch *next = (Batch *)Py_NewRef(self->batches);
        if (!batch_settle(next, self->table)) {
            PyErr_Clear(); /* the batch reports it, if it is ever asked */
        }
        Py_DECREF(next);
    }
    error_restore(error);
    self->kind->close(object);
    rr_close(self->table);
    self->table = NULL;
}

void handle_dealloc(Handle *self)
{
    if (self->weak_references) {
        PyObject_ClearWeakRefs((PyObject *)self);
    }
    release(self);
    values_free(&self->values);
    layout_clear(&self->layout);
    Py_XDECREF(self->names);
    Py_TYPE(self)->tp_free(self);
}

bool raise_closed(const Handle *self)
{
    return fail(RR_CLOSED, "the %s is closed", self->kind->noun);
}

rr_table *handle_borrow_table(Handle *self)
{
    return is_open(self) ? rr_retain(self->table) : NULL;
}

/* ---- Turns ---------------------------------------------------------------------------------- */

static void sleep_a_slice(Turn *mine)
{
    int64_t until_ns = clock_ns(CLOCK_REALTIME) + SLICE_NS;
    PyThreadState *thread = PyEval_SaveThread();
    (void)sem_timedwait(&mine->granted,
                        &(struct timespec){until_ns / RR_SECOND, until_ns % RR_SECOND});
    PyEval_RestoreThread(thread);
}

/* Where the queue points to `wanted`, which is NULL for its end. */
static Turn **find_link(Handle *self, const Turn *wanted)
{
    Turn **link = &self->queue;
    while (*link && *link != wanted) {
        link = &(*link)->next;
    }
    return link;
}

/* A timeout counts only against a holder that waits, so a poll does not fail behind a copy. */
static bool queue_up(Handle *self, int64_t *timeout_ns)
{
    Turn mine = {.thread = (uintptr_t)pthread_self()};
    sem_init(&mine.granted, 0, 0);
    *find_link(self, NULL) = &mine;
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t waited_ns = 0;
    bool ok = true;
    while (ok && self->holder != mine.thread) {
        if (self->waiting && waited_ns >= *timeout_ns) {
            ok = fail(RR_TIMEOUT, "timed out behind another thread that waits on this %s",
                      self->kind->noun);
        } else {
            sleep_a_slice(&mine);
            waited_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
            ok = PyErr_CheckSignals() == 0;
        }
    }
    if (self->holder != mine.thread) {
        *find_link(self, &mine) = mine.next;
    } else if (!ok) {
        handle_leave(self);
    }
    sem_destroy(&mine.granted);
    *timeout_ns = time_left(*timeout_ns, waited_ns);
    return ok;
}

/* A signal handler, or a value's __array__, may use the handle in the middle of a call. */
static bool is_inside_call(const Handle *self)
{
    uintptr_t thread = (uintptr_t)pthread_self();
    const Turn *queued = self->queue;
    while (queued && queued->thread != thread) {
        queued = queued->next;
    }
    return queued || self->holder == thread;
}

bool wait_for_turn(Handle *self, int64_t *timeout_ns)
{
    if (self->closed) {
        return raise_closed(self);
    }
    if (self->pid != getpid()) {
        return fail(RR_CLOSED, "this %s came through a fork; open another from the table",
                    self->kind->noun);
    }
    if (is_inside_call(self)) {
        return fail(RR_BUSY, "this thread is already inside a call on this %s", self->kind->noun);
    }
    if (!queue_up(self, timeout_ns)) {
        return false;
    }
    if (self->closed) {
        handle_leave(self);
        return raise_closed(self);
    }
    return true;
}

/* Hands the turn straight to the oldest waiter, so that a busy thread cannot starve it. */
void pass_turn(Handle *self)
{
    Turn *next = self->queue;
    if (next) {
        self->queue = next->next;
        self->holder = next->thread;
        sem_post(&next->granted);
    }
    if (self->closed) {
        release(self);
    }
}

PyObject *handle_ask(Handle *self, uint64_t (*read)(const void *object))
{
    if (!handle_enter_patiently(self)) {
        return NULL;
    }
    uint64_t answer = read(self->object);
    handle_leave(self);
    return PyLong_FromUnsignedLongLong(answer);
}

/* ---- Methods -------------------------------------------------------------------------------- */

static PyObject *handle_close(Handle *self, PyObject *Py_UNUSED(ignored))
{
    self->closed = true;
    /* After a fork, a holder is a thread that this process does not have. */
    if (!self->holder || self->pid != getpid()) {
        release(self);
    } else if (!is_inside_call(self) && Py_IsInitialized()) {
        /* The holder's wait hook sees `closed`. Once this returns, the seat or slot is free.
         * While Python shuts down, the holder is a daemon thread that never runs again. */
        if (!queue_up(self, &(int64_t){RR_FOREVER})) {
            return NULL;
        }
        handle_leave(self);
    }
    Py_RETURN_NONE;
}

static PyObject *handle_enter_block(Handle *self, PyObject *Py_UNUSED(ignored))
{
    return is_open(self) ? Py_NewRef(self) : NULL;
}

static PyObject *handle_reduce(Handle *self, PyObject *Py_UNUSED(ignored))
{
    return PyErr_Format(PyExc_TypeError,
                        "a %s cannot be pickled; pass the table, and open one there",
                        self->kind->noun);
}

static PyObject *handle_closed(Handle *self, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(self->closed);
}

static PyObject *describe_fields(const rr_field *fields, size_t count)
{
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        const rr_field *field = &fields[i];
        PyObject *shape = PyTuple_New(field->ndim);
        for (uint32_t axis = 0; shape && axis < field->ndim; axis++) {
            PyObject *extent = field->shape[axis] == RR_VARIABLE
                                   ? Py_NewRef(Py_None)
                                   : PyLong_FromLongLong(field->shape[axis]);
            if (!extent || PyTuple_SetItem(shape, axis, extent) < 0) {
                Py_CLEAR(shape);
            }
        }
        PyObject *entry = Py_BuildValue(
            "{sy ss sN sI sO sO}", "name", field->name, "dtype", rr_dtype_name(field->dtype),
            "shape", shape, "stacked", field->stacked, "finite", field->finite ? Py_True : Py_False,
            "compress", field->compress ? Py_True : Py_False);
        if (!entry || PyList_SetItem(list, (Py_ssize_t)i, entry) < 0) {
            Py_CLEAR(list);
        }
    }
    return list;
}

static PyObject *handle_fields(Handle *self, void *Py_UNUSED(closure))
{
    if (!is_open(self)) {
        return NULL;
    }
    /* A collection could run code that closes the handle, and so frees its fields. */
    int collecting = PyGC_Disable();
    size_t count = 0;
    const rr_field *fields = fields_of(self, &count);
    PyObject *list = describe_fields(fields, count);
    if (collecting) {
        PyGC_Enable();
    }
    PyObject *nested = list ? call_package("replayring._fields", "unflatten", list) : NULL;
    Py_XDECREF(list);
    return nested;
}

PyObject *handle_repr(Handle *self, const char *format, ...)
{
    const char *type = Py_TYPE(self)->tp_name;
    if (self->closed) {
        return PyUnicode_FromFormat("<%s, closed>", type);
    }
    PyObject *name = decode_name(rr_table_name(self->table));
    va_list arguments;
    va_start(arguments, format);
    PyObject *details = name ? PyUnicode_FromFormatV(format, arguments) : NULL;
    va_end(arguments);
    PyObject *text = details ? PyUnicode_FromFormat("<%s of %R: %U>", type, name, details) : NULL;
    Py_XDECREF(name);
    Py_XDECREF(details);
    return text;
}

static PyMethodDef methods[] = {
    {"close", (PyCFunction)handle_close, METH_NOARGS,
     "close($self, /)\n--\n\n"
     "Lets go of this handle, and ends other threads' waits on it with `Closed`.\n\n"
     "Other handles on the table stay open. Closing twice does nothing."},
    {"__enter__", (PyCFunction)handle_enter_block, METH_NOARGS, NULL},
    {"__exit__", (PyCFunction)handle_close, METH_VARARGS, "__exit__($self, /, *exception)\n--\n\n"},
    {"__reduce__", (PyCFunction)handle_reduce, METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"closed", (getter)handle_closed, NULL, "Whether close() was called.", NULL},
    {"fields", (getter)handle_fields, NULL,
     "What this handle takes or returns for one row or view, as nested dicts of `Field`.", NULL},
    {0},
};

PyTypeObject handle_type = {
    TYPE_SLOTS("_core.Handle", Handle, Py_TPFLAGS_BASETYPE),
    .tp_doc = "What tables, writers, samplers and followers have in common.",
    .tp_dealloc = (destructor)handle_dealloc,
    .tp_weaklistoffset = offsetof(Handle, weak_references),
    .tp_methods = methods,
    .tp_getset = properties,
};
