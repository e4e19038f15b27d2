#include "convert/buffers.h"

#include "convert/batch.h"

bool values_init(Values *values, size_t count)
{
    values->bufs = PyMem_Calloc(count, sizeof(rr_buf));
    values->holds = PyMem_Calloc(count, sizeof(Hold));
    if (!values->bufs || !values->holds) {
        PyErr_NoMemory();
        return false;
    }
    values->count = count;
    return true;
}

bool values_recycle(Values *values)
{
    values->recent = PyMem_Calloc(values->count, sizeof(Recent));
    return values->recent || PyErr_NoMemory();
}

void values_free(Values *values)
{
    values_release(values);
    for (size_t i = 0; values->recent && i < values->count; i++) {
        recent_clear(&values->recent[i]);
    }
    PyMem_Free(values->recent);
    PyMem_Free(values->bufs);
    PyMem_Free(values->holds);
    memset(values, 0, sizeof *values);
}

static PyObject *child_keys(const Node *at)
{
    PyObject *keys = PyList_New((Py_ssize_t)at->child_count);
    for (size_t i = 0; keys && i < at->child_count; i++) {
        PyList_SET_ITEM(keys, i, Py_NewRef(at->children[i].key));
    }
    return keys;
}

/* Names a key that `dict` should not have, or else one that it lacks. */
COLD static bool wrong_keys(const Node *at, PyObject *dict)
{
    PyObject *expected = child_keys(at);
    PyObject *got = expected ? PyDict_Keys(dict) : NULL;
    for (Py_ssize_t i = 0; got && !PyErr_Occurred() && i < PyList_GET_SIZE(got); i++) {
        PyObject *key = PyList_GET_ITEM(got, i);
        if (PySequence_Contains(expected, key) == 0) {
            PyErr_Format(error_class(RR_INVALID),
                         "%U: %.80R is unknown; expected %.400R, got %.400R", at->label, key,
                         expected, got);
        }
    }
    for (size_t i = 0; got && !PyErr_Occurred() && i < at->child_count; i++) {
        if (PySequence_Contains(got, at->children[i].key) == 0) {
            PyErr_Format(error_class(RR_INVALID), "%U is missing: expected %.400R, got %.400R",
                         at->children[i].label, expected, got);
        }
    }
    Py_XDECREF(expected);
    Py_XDECREF(got);
    return !PyErr_Occurred() && refuse("%U: the dict changed while it was read", at->label);
}

static PyObject *as_dict(const Node *at, PyObject *value)
{
    if (Py_IS_TYPE(value, &batch_type)) {
        return Py_NewRef(((Batch *)value)->data);
    }
    if (PyObject_HasAttrString(value, "keys")) {
        return PyObject_CallOneArg((PyObject *)&PyDict_Type, value);
    }
    PyObject *keys = child_keys(at);
    if (keys) {
        PyErr_Format(error_class(RR_INVALID), "%U: expected a dict of %.400R, got %s", at->label,
                     keys, Py_TYPE(value)->tp_name);
        Py_DECREF(keys);
    }
    return NULL;
}

static PyObject *as_tuple(const Node *at, PyObject *value)
{
    if (!PyTuple_Check(value) && !PyList_Check(value)) {
        return PyErr_Format(error_class(RR_INVALID), "%U: expected a tuple of %zu, got %s",
                            at->label, at->child_count, Py_TYPE(value)->tp_name);
    }
    PyObject *tuple = PySequence_Tuple(value);
    if (tuple && (size_t)PyTuple_GET_SIZE(tuple) != at->child_count) {
        PyErr_Format(error_class(RR_INVALID), "%U: expected a tuple of %zu, got one of %zd",
                     at->label, at->child_count, PyTuple_GET_SIZE(tuple));
        Py_CLEAR(tuple);
    }
    return tuple;
}

INLINE bool take_child(Values *values, const Node *at, PyObject *value, Lead *lead, bool output)
{
    if (!output) {
        return values_take(values, at, value, lead);
    }
    if (at->kind != NODE_LEAF) {
        return values_take_outputs(values, at, value, lead);
    }
    return take_output(at, value, lead, &values->bufs[at->index], &values->holds[at->index]);
}

/* True only for equal keys, but not for all of them. Keys in source code are interned, as ours are;
 * those that were computed or parsed are not. */
INLINE bool is_same_key(PyObject *key, PyObject *own)
{
    if (LIKELY(key == own)) {
        return true;
    }
    return PyUnicode_CheckExact(key) && PyUnicode_CheckExact(own) &&
           PyUnicode_IS_COMPACT_ASCII(key) && PyUnicode_IS_COMPACT_ASCII(own) &&
           PyUnicode_GET_LENGTH(key) == PyUnicode_GET_LENGTH(own) &&
           memcmp(PyUnicode_DATA(key), PyUnicode_DATA(own), (size_t)PyUnicode_GET_LENGTH(own)) == 0;
}

INLINE bool take_dict(Values *values, const Node *at, PyObject *dict, Lead *lead, bool output)
{
    if (UNLIKELY((size_t)PyDict_GET_SIZE(dict) != at->child_count)) {
        return wrong_keys(at, dict);
    }
    /* Keys usually come in the fields' order, and then need no look-up. */
    bool in_order = true;
    Py_ssize_t position = 0;
    for (const Node *child = at->children; child < at->children + at->child_count; child++) {
        PyObject *key, *value;
        in_order =
            in_order && PyDict_Next(dict, &position, &key, &value) && is_same_key(key, child->key);
        if (!in_order) {
            value = PyDict_GetItemWithError(dict, child->key);
            if (UNLIKELY(!value)) {
                return !PyErr_Occurred() && wrong_keys(at, dict);
            }
        }
        if (!take_child(values, child, value, lead, output)) {
            return false;
        }
    }
    return true;
}

INLINE bool take_branch(Values *values, const Node *at, PyObject *value, Lead *lead, bool output)
{
    /* The value may be borrowed from a dict, and converting may run code that changes that. */
    Py_INCREF(value);
    PyObject *parts = at->kind == NODE_TUPLE ? as_tuple(at, value)
                      : PyDict_Check(value)  ? Py_NewRef(value)
                                             : as_dict(at, value);
    bool ok = parts != NULL;
    if (at->kind == NODE_DICT) {
        ok = ok && take_dict(values, at, parts, lead, output);
    } else {
        for (size_t i = 0; ok && i < at->child_count; i++) {
            ok = take_child(values, &at->children[i], PyTuple_GET_ITEM(parts, i), lead, output);
        }
    }
    Py_XDECREF(parts);
    Py_DECREF(value);
    return ok;
}

bool values_take_branch(Values *values, const Node *at, PyObject *value, Lead *lead)
{
    /* A constant lead makes a second copy of the loop, for single rows. */
    if (lead->ndim == 0) {
        return take_branch(values, at, value, &(Lead){0}, false);
    }
    return take_branch(values, at, value, lead, false);
}

bool values_take_outputs(Values *values, const Node *at, PyObject *value, Lead *lead)
{
    return take_branch(values, at, value, lead, true);
}

bool values_allocate(Values *values, const Layout *layout, size_t rows)
{
    for (size_t i = 0; i < values->count; i++) {
        const Node *leaf = layout->leaves[i];
        PyObject *made = UNLIKELY(leaf->ragged) ? PyList_New(0)
                         : values->recent       ? array_recycled(leaf, rows, &values->recent[i])
                                                : array_of_rows(leaf, rows);
        if (!made) {
            return false;
        }
        values->holds[i].owner = made;
        values->bufs[i] = (rr_buf){leaf->ragged ? NULL : array_data(made), rows * leaf->bytes};
    }
    return true;
}

void values_truncate(Values *values, const Layout *layout, size_t rows)
{
    for (size_t i = 0; i < layout->leaf_count; i++) {
        if (!layout->leaves[i]->ragged) {
            array_truncate(layout->leaves[i], &values->holds[i].owner, rows);
        }
    }
}

PyObject *values_assemble(const Values *values, const Node *at)
{
    if (at->kind == NODE_LEAF) {
        return Py_NewRef(values->holds[at->index].owner);
    }
    bool is_tuple = at->kind == NODE_TUPLE;
    PyObject *parts = is_tuple ? PyTuple_New((Py_ssize_t)at->child_count) : PyDict_Copy(at->blank);
    for (size_t i = 0; parts && i < at->child_count; i++) {
        PyObject *part = values_assemble(values, &at->children[i]);
        if (part && is_tuple) {
            PyTuple_SET_ITEM(parts, i, part);
            continue;
        }
        if (!part || PyDict_SetItem(parts, at->children[i].key, part) < 0) {
            Py_CLEAR(parts);
        }
        Py_XDECREF(part);
    }
    return parts;
}
