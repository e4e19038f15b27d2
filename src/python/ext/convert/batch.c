/* The type Batch: a mapping that passes its work to a dict, with ids and their origins. */
#include "convert/batch.h"

#include "convert/arrays.h"

#include <structmember.h>

static void detach(Batch *self)
{
    if (self->table) {
        *self->link = self->next;
        if (self->next) {
            self->next->link = self->link;
        }
        self->table = NULL;
    }
}

void batch_attach(Batch *self, const rr_table *table, Batch **list)
{
    detach(self);
    self->table = table;
    self->link = list;
    self->next = *list;
    if (self->next) {
        self->next->link = &self->next;
    }
    *list = self;
    Py_CLEAR(self->writers);
    Py_CLEAR(self->streams);
}

bool batch_find_origins(Batch *self, const rr_table *table)
{
    detach(self);
    LeadingAxes rows = {1, {ANY_EXTENT}};
    rr_buf ids = {0};
    Hold held = {0};
    bool ok = take_value(&builtin_leaves.ids, self->ids, &rows, &ids, &held);
    PyObject *writers = ok ? PyArray_SimpleNew(1, rows.extents, NPY_INT32) : NULL;
    PyObject *streams = writers ? PyArray_SimpleNew(1, rows.extents, NPY_INT32) : NULL;
    ok = streams && succeeded(rr_id_origins(table, ids.data, entry_count(&rows),
                                            array_data(writers), array_data(streams)));
    if (ok) {
        Py_XSETREF(self->writers, Py_NewRef(writers));
        Py_XSETREF(self->streams, Py_NewRef(streams));
    }
    Py_XDECREF(writers);
    Py_XDECREF(streams);
    Py_XDECREF(held.owner);
    return ok;
}

Batch *batch_new(PyObject *data, PyObject *ids)
{
    Batch *self = data ? (Batch *)PyType_GenericAlloc(&batch_type, 0) : NULL;
    if (!self) {
        Py_XDECREF(data);
        return NULL;
    }
    self->data = data;
    self->ids = Py_NewRef(ids);
    return self;
}

static PyObject *batch_construct(PyTypeObject *Py_UNUSED(type), PyObject *args, PyObject *kwargs)
{
    static char *names[] = {"data",    "ids",   "writers", "streams", "probabilities",
                            "weights", "masks", "found",   "sources", NULL};
    PyObject *data, *ids, *writers, *streams, *probabilities = NULL, *weights = NULL;
    PyObject *masks = NULL, *found = NULL, *sources = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O!OOO|OOOOO:Batch", names, &PyDict_Type, &data,
                                     &ids, &writers, &streams, &probabilities, &weights, &masks,
                                     &found, &sources)) {
        return NULL;
    }
    Batch *self = batch_new(Py_NewRef(data), ids);
    if (self) {
        self->writers = Py_NewRef(writers);
        self->streams = Py_NewRef(streams);
        self->probabilities = Py_XNewRef(probabilities);
        self->weights = Py_XNewRef(weights);
        self->masks = Py_XNewRef(masks);
        self->found = Py_XNewRef(found);
        self->sources = Py_XNewRef(sources);
    }
    return (PyObject *)self;
}

/* There is no tp_clear: a cycle through a batch also passes through something that has one. */
static int batch_traverse(Batch *self, visitproc visit, void *arg)
{
    Py_VISIT(self->data);
    Py_VISIT(self->ids);
    Py_VISIT(self->probabilities);
    Py_VISIT(self->weights);
    Py_VISIT(self->masks);
    Py_VISIT(self->found);
    Py_VISIT(self->sources);
    Py_VISIT(self->writers);
    Py_VISIT(self->streams);
    return 0;
}

static void batch_dealloc(Batch *self)
{
    PyObject_GC_UnTrack(self);
    detach(self);
    Py_XDECREF(self->writers);
    Py_XDECREF(self->streams);
    Py_XDECREF(self->sources);
    Py_XDECREF(self->found);
    Py_XDECREF(self->masks);
    Py_XDECREF(self->weights);
    Py_XDECREF(self->probabilities);
    Py_XDECREF(self->ids);
    Py_XDECREF(self->data);
    PyObject_GC_Del(self);
}

static bool knows_origins(Batch *self)
{
    if (self->table) {
        return batch_find_origins(self, self->table);
    }
    return self->writers || refuse("the ids of this batch were changed, and name no rows");
}

static PyObject *batch_writers(Batch *self, void *Py_UNUSED(closure))
{
    return knows_origins(self) ? Py_NewRef(self->writers) : NULL;
}

static PyObject *batch_streams(Batch *self, void *Py_UNUSED(closure))
{
    return knows_origins(self) ? Py_NewRef(self->streams) : NULL;
}

static PyObject *or_none(PyObject *member)
{
    return member ? member : Py_None;
}

/* A batch that has only what the first release's had pickles so that the first release loads it. */
static PyObject *batch_reduce(Batch *self, PyObject *Py_UNUSED(ignored))
{
    if (!knows_origins(self)) {
        return NULL;
    }
    bool is_plain = or_none(self->masks) == Py_None && or_none(self->found) == Py_None &&
                    or_none(self->sources) == Py_None;
    return Py_BuildValue(is_plain ? "O(OOOOOO)" : "O(OOOOOOOOO)", &batch_type, self->data,
                         self->ids, self->writers, self->streams, or_none(self->probabilities),
                         or_none(self->weights), or_none(self->masks), or_none(self->found),
                         or_none(self->sources));
}

static PyObject *batch_repr(Batch *self)
{
    return call_package("replayring._names", "describe_batch", (PyObject *)self);
}

static Py_ssize_t batch_length(Batch *self)
{
    return PyDict_Size(self->data);
}

COLD static PyObject *raise_missing(Batch *self, PyObject *key)
{
    PyObject *explain = package_attribute("replayring._names", "explain_missing");
    PyObject *message = explain ? PyObject_CallFunctionObjArgs(explain, self, key, NULL) : NULL;
    if (message) {
        PyErr_SetObject(PyExc_KeyError, message);
    }
    Py_XDECREF(message);
    Py_XDECREF(explain);
    return NULL;
}

static PyObject *batch_subscript(Batch *self, PyObject *key)
{
    PyObject *value = PyDict_GetItemWithError(self->data, key);
    return value || PyErr_Occurred() ? Py_XNewRef(value) : raise_missing(self, key);
}

static int batch_contains(Batch *self, PyObject *key)
{
    return PyDict_Contains(self->data, key);
}

static PyObject *batch_iter(Batch *self)
{
    return PyObject_GetIter(self->data);
}

static PyObject *batch_keys(Batch *self, PyObject *Py_UNUSED(ignored))
{
    return PyObject_CallMethod(self->data, "keys", NULL);
}

static PyObject *batch_values(Batch *self, PyObject *Py_UNUSED(ignored))
{
    return PyObject_CallMethod(self->data, "values", NULL);
}

static PyObject *batch_items(Batch *self, PyObject *Py_UNUSED(ignored))
{
    return PyObject_CallMethod(self->data, "items", NULL);
}

static PyObject *batch_get(Batch *self, PyObject *args)
{
    PyObject *key, *fallback = Py_None;
    if (!PyArg_UnpackTuple(args, "get", 1, 2, &key, &fallback)) {
        return NULL;
    }
    return PyObject_CallMethod(self->data, "get", "OO", key, fallback);
}

static PyMethodDef methods[] = {
    {"keys", (PyCFunction)batch_keys, METH_NOARGS, "keys($self, /)\n--\n\nThe fields' names."},
    {"values", (PyCFunction)batch_values, METH_NOARGS, "values($self, /)\n--\n\nThe arrays."},
    {"items", (PyCFunction)batch_items, METH_NOARGS, "items($self, /)\n--\n\nNames and arrays."},
    {"get", (PyCFunction)batch_get, METH_VARARGS,
     "get($self, key, default=None, /)\n--\n\nThe field `key`, or `default` if there is none."},
    {"__reduce__", (PyCFunction)batch_reduce, METH_NOARGS, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"data", T_OBJECT, offsetof(Batch, data), READONLY, "The arrays, as a plain dict."},
    {"ids", T_OBJECT, offsetof(Batch, ids), READONLY, "The id of each view, as int64."},
    {"probabilities", T_OBJECT, offsetof(Batch, probabilities), READONLY,
     "Each view's chance in one draw, as float64. None unless the sampler has `alpha`."},
    {"weights", T_OBJECT, offsetof(Batch, weights), READONLY,
     "Importance weights, as float32. None unless the sampler has `alpha`."},
    {"masks", T_OBJECT, offsetof(Batch, masks), READONLY,
     "A dict that is nested as `data` is, with a bool for each offset: false where it is "
     "padded.\n\n"
     "None unless the sampler has `offsets`."},
    {"found", T_OBJECT, offsetof(Batch, found), READONLY,
     "Whether each view could be drawn. None unless it is from get(missing=\"mask\")."},
    {"sources", T_OBJECT, offsetof(Batch, sources), READONLY,
     "Which sampler drew each view, as int32. None unless it is from a Mixture."},
    {0},
};

static PyGetSetDef properties[] = {
    {"writers", (getter)batch_writers, NULL, "The seat that wrote each view, as int32.", NULL},
    {"streams", (getter)batch_streams, NULL, "The stream of each view, as int32.", NULL},
    {0},
};

PyTypeObject batch_type = {
    TYPE_SLOTS("Batch", Batch, Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_MAPPING),
    .tp_doc = "Batch(data, ids, writers, streams, probabilities=None, weights=None, masks=None, "
              "found=None, sources=None)\n--\n\n"
              "A read-only mapping from names to arrays, which the caller owns.\n\n"
              "As for any mapping, len() counts the names. len(batch.ids) counts the rows.",
    .tp_new = batch_construct,
    .tp_dealloc = (destructor)batch_dealloc,
    .tp_traverse = (traverseproc)batch_traverse,
    .tp_repr = (reprfunc)batch_repr,
    .tp_iter = (getiterfunc)batch_iter,
    .tp_as_mapping = &(PyMappingMethods){.mp_length = (lenfunc)batch_length,
                                         .mp_subscript = (binaryfunc)batch_subscript},
    .tp_as_sequence = &(PySequenceMethods){.sq_contains = (objobjproc)batch_contains},
    .tp_methods = methods,
    .tp_members = members,
    .tp_getset = properties,
};
