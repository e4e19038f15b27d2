/* Takes the common dicts and tuples itself, and passes all others to _nesting.py. */
#include "convert/nesting.h"

#include "convert/batch.h"
#include "convert/settle.h"

static bool give_readers(Node *node, PyObject *readers)
{
    if (node->kind == NODE_TUPLE) {
        node->reader = PyIter_Next(readers);
        node->names = node->reader ? PyObject_GetAttrString(node->reader, "names") : NULL;
    }
    bool ok = !PyErr_Occurred();
    for (size_t i = 0; ok && i < node->child_count; i++) {
        node->children[i].in_tuple = node->kind == NODE_TUPLE;
        ok = give_readers(&node->children[i], readers);
    }
    return ok;
}

bool nesting_init(FieldTree *tree, PyObject *writer, uint64_t table_id)
{
    /* This is a generator, so it does no work for a table that has no tuple. */
    PyObject *function = package_attribute("replayring._nesting", "tuple_readers");
    PyObject *readers =
        function ? PyObject_CallFunction(function, "OK", writer, (ULL)table_id) : NULL;
    bool ok = readers && give_readers(&tree->root, readers);
    Py_XDECREF(function);
    Py_XDECREF(readers);
    return ok;
}

/* ---- Dicts ---------------------------------------------------------------------------------- */

static PyObject *child_keys(const Node *node)
{
    PyObject *keys = PyList_New((Py_ssize_t)node->child_count);
    for (size_t i = 0; keys && i < node->child_count; i++) {
        PyList_SET_ITEM(keys, i, Py_NewRef(node->children[i].key));
    }
    return keys;
}

bool wrong_keys(const Node *node, PyObject *dict)
{
    PyObject *expected = child_keys(node);
    PyObject *got = expected ? PyDict_Keys(dict) : NULL;
    for (Py_ssize_t i = 0; got && !PyErr_Occurred() && i < PyList_GET_SIZE(got); i++) {
        PyObject *key = PyList_GET_ITEM(got, i);
        if (PySequence_Contains(expected, key) == 0) {
            PyErr_Format(error_class(RR_INVALID),
                         "%U: %.80R is unknown; expected %.400R, got %.400R", node->label, key,
                         expected, got);
        }
    }
    for (size_t i = 0; got && !PyErr_Occurred() && i < node->child_count; i++) {
        if (PySequence_Contains(got, node->children[i].key) == 0) {
            PyErr_Format(error_class(RR_INVALID), "%U is missing: expected %.400R, got %.400R",
                         node->children[i].label, expected, got);
        }
    }
    Py_XDECREF(expected);
    Py_XDECREF(got);
    return !PyErr_Occurred() && refuse("%U: the dict changed while it was read", node->label);
}

PyObject *as_dict(const Node *node, PyObject *value, int axes)
{
    static PyObject *function;
    if (Py_IS_TYPE(value, &batch_type)) {
        return Py_NewRef(((Batch *)value)->data);
    }
    note_python_may_run();
    /* A namedtuple or a dataclass may have a member of this name. */
    PyObject *method = PyObject_GetAttrString(value, "keys");
    bool is_mapping = method && PyCallable_Check(method);
    Py_XDECREF(method);
    if (is_mapping) {
        return PyObject_CallOneArg((PyObject *)&PyDict_Type, value);
    }
    if (!forget_conversion_error()) {
        return NULL;
    }
    if (!function) {
        function = package_attribute("replayring._nesting", "as_dict");
    }
    /* Gymnasium gives a Sequence of a Dict by entry, also within a Tuple. */
    PyObject *in_doubt = node->in_tuple && !node->all_ragged ? Py_True : Py_False;
    return function ? PyObject_CallFunction(function, "OiONO", value, axes, node->label,
                                            child_keys(node), in_doubt)
                    : NULL;
}

/* ---- Tuples --------------------------------------------------------------------------------- */

/* Whether a subclass of tuple has the schema's names in their order, or the schema has none. */
static bool has_right_names(const Node *node, PyObject *tuple)
{
    if (node->names == Py_None) {
        return true;
    }
    static PyObject *attribute; /* interned, which makes the look-up several times as quick */
    attribute = attribute ? attribute : PyUnicode_InternFromString("_fields");
    PyObject *names = attribute ? PyObject_GetAttr(tuple, attribute) : NULL;
    bool same = names && PyObject_RichCompareBool(names, node->names, Py_EQ) > 0;
    Py_XDECREF(names);
    PyErr_Clear(); /* the reader will look again */
    return same;
}

/* A quick test of a plain tuple or list, which spares most of them the reader. */
static bool may_be_by_entry(const Node *node, PyObject *value, int axes)
{
    if (axes != 1) {
        return axes > 1 && (node->all_ragged || PyList_CheckExact(value));
    }
    return PySequence_Fast_GET_SIZE(value) > 0 &&
           PyTuple_Check(PySequence_Fast_GET_ITEM(value, 0)) &&
           (node->all_ragged || (PyList_CheckExact(value) && node->children[0].kind != NODE_TUPLE));
}

PyObject *as_tuple(const Node *node, PyObject *value, int axes)
{
    bool is_plain = PyTuple_CheckExact(value) || PyList_CheckExact(value);
    bool needs_reader =
        node->reader && (is_plain ? may_be_by_entry(node, value, axes)
                                  : !PyTuple_Check(value) || !has_right_names(node, value));
    if (needs_reader || !PyTuple_CheckExact(value)) {
        note_python_may_run();
    }
    if (!needs_reader && !PyTuple_Check(value) && !PyList_Check(value)) {
        return PyErr_Format(error_class(RR_INVALID), "%U: expected a tuple of %zu, got %s",
                            node->label, node->child_count, Py_TYPE(value)->tp_name);
    }
    PyObject *tuple = needs_reader ? PyObject_CallFunction(node->reader, "Oi", value, axes)
                                   : PySequence_Tuple(value);
    if (tuple && (size_t)PyTuple_GET_SIZE(tuple) != node->child_count) {
        PyErr_Format(error_class(RR_INVALID), "%U: expected a tuple of %zu, got one of %zd",
                     node->label, node->child_count, PyTuple_GET_SIZE(tuple));
        Py_CLEAR(tuple);
    }
    return tuple;
}
