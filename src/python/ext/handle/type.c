/* _core.Handle: the methods and properties that all handles have in Python. */
#include "handle/lock.h"

static PyObject *handle_enter(Handle *self, PyObject *Py_UNUSED(ignored))
{
    return is_open(self) ? Py_NewRef(self) : NULL;
}

static PyObject *handle_reduce(Handle *self, PyObject *Py_UNUSED(ignored))
{
    return PyErr_Format(PyExc_TypeError,
                        "this %s cannot be pickled; pass the table, and open one there",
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
        const char *dtype = field->text ? "str" : rr_dtype_name(field->dtype);
        PyObject *entry = Py_BuildValue("{sy ss sN sI sO sO si sO}", "name", field->name, "dtype",
                                        dtype, "shape", shape, "stacked", field->stacked, "finite",
                                        field->finite ? Py_True : Py_False, "compress",
                                        field->compress ? Py_True : Py_False, "align", field->align,
                                        "mutable", field->is_mutable ? Py_True : Py_False);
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
    const rr_field *fields = handle_c_fields(self, &count);
    PyObject *list = describe_fields(fields, count);
    if (collecting) {
        PyGC_Enable();
    }
    PyObject *nested = list ? call_package("replayring._fields", "unflatten", list) : NULL;
    Py_XDECREF(list);
    return nested;
}

static PyMethodDef methods[] = {
    {"close", (PyCFunction)handle_close, METH_NOARGS,
     "close($self, /)\n--\n\n"
     "Lets go of this handle, and ends other threads' waits on it with `Closed`.\n\n"
     "Other handles on the table stay open. Closing twice does nothing."},
    {"__enter__", (PyCFunction)handle_enter, METH_NOARGS, NULL},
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
