/* Makes, releases and describes handles. */
#include "handle/handle.h"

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
    self->on_disk = rr_table_opts(table)->file != NULL;
    return self;
}

const rr_field *handle_c_fields(const Handle *self, size_t *count)
{
    return self->kind->fields ? self->kind->fields(self->object, count)
                              : rr_table_fields(self->table, count);
}

bool handle_init_tree(Handle *self)
{
    size_t count = 0;
    const rr_field *fields = handle_c_fields(self, &count);
    if (tree_init(&self->tree, fields, count) && buffers_init(&self->buffers, count)) {
        self->names = PyDict_Keys(self->tree.root.blank_dict);
    }
    return self->names != NULL;
}

void handle_release(Handle *self)
{
    void *object = self->object;
    if (!object) {
        return;
    }
    self->object = NULL;
    PyObject *error = error_take();
    while (self->batches) {
        Batch *next = (Batch *)Py_NewRef(self->batches);
        if (!batch_find_origins(next, self->table)) {
            PyErr_Clear(); /* the batch raises an error of its own if it is asked for origins */
        }
        Py_DECREF(next);
    }
    error_restore(error);
    rr_table *table = self->table;
    self->table = NULL;
    /* A thread that has been handed the lock must find the seat free when its close() returns. */
    PyThreadState *thread = self->on_disk && !self->locked_by ? PyEval_SaveThread() : NULL;
    self->kind->close(object);
    rr_close(table);
    if (thread) {
        PyEval_RestoreThread(thread);
    }
}

void handle_dealloc(Handle *self)
{
    if (self->weak_references) {
        PyObject_ClearWeakRefs((PyObject *)self);
    }
    handle_release(self);
    buffers_free(&self->buffers);
    tree_clear(&self->tree);
    Py_XDECREF(self->names);
    Py_XDECREF(self->narrowed);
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
