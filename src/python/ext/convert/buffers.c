/* Walks the tree of fields beside the caller's dicts and tuples, or builds new ones from it. */
#include "convert/buffers.h"

#include "convert/nesting.h"

bool buffers_init(Buffers *buffers, size_t count)
{
    buffers->bufs = PyMem_Calloc(count, sizeof(rr_buf));
    buffers->holds = PyMem_Calloc(count, sizeof(Hold));
    if (!buffers->bufs || !buffers->holds) {
        PyErr_NoMemory();
        return false;
    }
    buffers->count = count;
    return true;
}

bool buffers_recycle(Buffers *buffers)
{
    buffers->recent = PyMem_Calloc(buffers->count, sizeof(Recent));
    return buffers->recent || PyErr_NoMemory();
}

void buffers_free(Buffers *buffers)
{
    buffers_release(buffers);
    for (size_t i = 0; buffers->recent && i < buffers->count; i++) {
        recent_clear(&buffers->recent[i]);
    }
    PyMem_Free(buffers->recent);
    PyMem_Free(buffers->bufs);
    PyMem_Free(buffers->holds);
    memset(buffers, 0, sizeof *buffers);
}

static bool take_nested_outputs(Buffers *buffers, const Node *node, PyObject *value,
                                LeadingAxes *leading);

INLINE bool take_child(Buffers *buffers, const Node *node, PyObject *value, LeadingAxes *leading,
                       bool output)
{
    if (!output) {
        return buffers_take(buffers, node, value, leading);
    }
    if (node->kind != NODE_LEAF) {
        return take_nested_outputs(buffers, node, value, leading);
    }
    return take_output(node, value, leading, &buffers->bufs[node->index],
                       &buffers->holds[node->index]);
}

/* A quick test, which may miss that two keys are equal. Keys in source code are interned, as ours
 * are, so their addresses match. Keys that were computed or parsed are compared as ASCII. */
INLINE bool is_surely_same_key(PyObject *key, PyObject *own)
{
    if (LIKELY(key == own)) {
        return true;
    }
    return PyUnicode_CheckExact(key) && PyUnicode_CheckExact(own) &&
           PyUnicode_IS_COMPACT_ASCII(key) && PyUnicode_IS_COMPACT_ASCII(own) &&
           PyUnicode_GET_LENGTH(key) == PyUnicode_GET_LENGTH(own) &&
           memcmp(PyUnicode_DATA(key), PyUnicode_DATA(own), (size_t)PyUnicode_GET_LENGTH(own)) == 0;
}

INLINE bool take_dict(Buffers *buffers, const Node *node, PyObject *dict, LeadingAxes *leading,
                      bool output)
{
    if (UNLIKELY((size_t)PyDict_GET_SIZE(dict) != node->child_count)) {
        return wrong_keys(node, dict);
    }
    /* Keys usually come in the fields' order, and then need no look-up. */
    bool in_order = true;
    Py_ssize_t position = 0;
    for (const Node *child = node->children; child < node->children + node->child_count; child++) {
        PyObject *key, *value;
        in_order = in_order && PyDict_Next(dict, &position, &key, &value) &&
                   is_surely_same_key(key, child->key);
        if (!in_order) {
            note_python_may_run(); /* the caller's keys may have an __eq__ */
            value = PyDict_GetItemWithError(dict, child->key);
            if (UNLIKELY(!value)) {
                return !PyErr_Occurred() && wrong_keys(node, dict);
            }
        }
        if (!take_child(buffers, child, value, leading, output)) {
            return false;
        }
    }
    return true;
}

INLINE bool take_branch(Buffers *buffers, const Node *node, PyObject *value, LeadingAxes *leading,
                        bool output)
{
    /* The value may be borrowed from a dict, and converting may run code that changes that. */
    Py_INCREF(value);
    int axes = output ? 0 : leading->ndim; /* outputs are never by entry */
    PyObject *container = node->kind == NODE_TUPLE ? as_tuple(node, value, axes)
                          : PyDict_Check(value)    ? Py_NewRef(value)
                                                   : as_dict(node, value, axes);
    bool ok = container != NULL;
    if (node->kind == NODE_DICT) {
        ok = ok && take_dict(buffers, node, container, leading, output);
    } else {
        for (size_t i = 0; ok && i < node->child_count; i++) {
            ok = take_child(buffers, &node->children[i], PyTuple_GET_ITEM(container, i), leading,
                            output);
        }
    }
    Py_XDECREF(container);
    Py_DECREF(value);
    return ok;
}

bool buffers_take_branch(Buffers *buffers, const Node *node, PyObject *value, LeadingAxes *leading)
{
    /* With constant axes, the compiler makes a quicker copy of the loop for single rows. */
    if (leading->ndim == 0) {
        return take_branch(buffers, node, value, &(LeadingAxes){0}, false);
    }
    return take_branch(buffers, node, value, leading, false);
}

bool buffers_settle(Buffers *buffers, const FieldTree *tree)
{
    bool ok = true;
    for (size_t i = 0; ok && i < buffers->count; i++) {
        ok = settle(tree->leaves[i], &buffers->bufs[i], &buffers->holds[i]);
    }
    return ok;
}

static bool take_nested_outputs(Buffers *buffers, const Node *node, PyObject *value,
                                LeadingAxes *leading)
{
    return take_branch(buffers, node, value, leading, true);
}

static bool settle_outputs(Buffers *buffers, const Node *node)
{
    bool ok = node->kind != NODE_LEAF || node->ragged ||
              settle(node, &buffers->bufs[node->index], &buffers->holds[node->index]);
    for (size_t i = 0; ok && i < node->child_count; i++) {
        ok = settle_outputs(buffers, &node->children[i]);
    }
    return ok;
}

bool buffers_take_outputs(Buffers *buffers, const Node *node, PyObject *value, LeadingAxes *leading)
{
    uint64_t runs = python_runs;
    return take_nested_outputs(buffers, node, value, leading) &&
           (LIKELY(python_runs == runs) || settle_outputs(buffers, node));
}

bool buffers_allocate(Buffers *buffers, const FieldTree *tree, size_t rows)
{
    for (size_t i = 0; i < buffers->count; i++) {
        const Node *leaf = tree->leaves[i];
        PyObject *array = UNLIKELY(leaf->ragged) ? PyList_New(0)
                          : buffers->recent      ? array_recycled(leaf, rows, &buffers->recent[i])
                                                 : array_of_rows(leaf, rows);
        if (!array) {
            return false;
        }
        buffers->holds[i].owner = array;
        buffers->bufs[i] = (rr_buf){leaf->ragged ? NULL : array_data(array), rows * leaf->bytes};
    }
    return true;
}

void buffers_truncate(Buffers *buffers, const FieldTree *tree, size_t rows)
{
    for (size_t i = 0; i < tree->leaf_count; i++) {
        if (!tree->leaves[i]->ragged) {
            array_truncate(tree->leaves[i], &buffers->holds[i].owner, rows);
        }
    }
}

PyObject *buffers_assemble(const Buffers *buffers, const Node *node)
{
    bool is_tuple = node->kind == NODE_TUPLE;
    PyObject *container =
        is_tuple ? PyTuple_New((Py_ssize_t)node->child_count) : PyDict_Copy(node->blank_dict);
    for (size_t i = 0; container && i < node->child_count; i++) {
        const Node *child = &node->children[i];
        PyObject *value = child->kind == NODE_LEAF ? Py_NewRef(buffers->holds[child->index].owner)
                                                   : buffers_assemble(buffers, child);
        if (value && is_tuple) {
            PyTuple_SET_ITEM(container, i, value);
            continue;
        }
        if (!value || PyDict_SetItem(container, child->key, value) < 0) {
            Py_CLEAR(container);
        }
        Py_XDECREF(value);
    }
    return container;
}
