#include "convert/tree.h"

PyArray_Descr *dtype_descr(rr_dtype dtype)
{
    /* On demand, since bfloat16 imports a package. */
    static PyObject *descrs[RR_FLOAT64 + 1];
    if (!descrs[dtype]) {
        PyObject *name = PyUnicode_FromString(rr_dtype_name(dtype));
        descrs[dtype] = name ? call_package("replayring._dtypes", "to_numpy", name) : NULL;
        Py_XDECREF(name);
    }
    return (PyArray_Descr *)descrs[dtype];
}

static bool describe_leaf(Node *leaf, const rr_field *field);

static bool describe_items(Node *leaf, const rr_field *field, uint32_t variable_axis)
{
    rr_field item = {.dtype = field->dtype, .ndim = field->ndim - variable_axis - 1};
    memcpy(item.shape, field->shape + variable_axis + 1, item.ndim * sizeof *item.shape);
    leaf->ragged = PyMem_Calloc(1, sizeof(Ragged));
    if (!leaf->ragged) {
        PyErr_NoMemory();
        return false;
    }
    leaf->ragged->item.label = leaf->label;
    return describe_leaf(&leaf->ragged->item, &item);
}

static bool describe_leaf(Node *leaf, const rr_field *field)
{
    leaf->kind = NODE_LEAF;
    leaf->dtype = field->dtype;
    leaf->bytes = rr_field_bytes(field);
    leaf->ndim = (int)field->ndim;
    for (int i = 0; i < leaf->ndim; i++) {
        leaf->shape[i] = (npy_intp)field->shape[i];
        if (field->shape[i] == RR_VARIABLE && !describe_items(leaf, field, (uint32_t)i)) {
            return false;
        }
    }
    leaf->descr = dtype_descr(field->dtype);
    if (leaf->descr && leaf->ndim == 0 && leaf->dtype != RR_BFLOAT16) {
        leaf->scalar_type = leaf->descr->typeobj;
    }
    return leaf->descr != NULL;
}

static bool leaf_init(Node *leaf, const char *label, rr_dtype dtype)
{
    leaf->label = PyUnicode_FromString(label);
    return leaf->label && describe_leaf(leaf, &(rr_field){.name = label, .dtype = dtype});
}

struct argument_leaves argument_leaves;

bool argument_leaves_init(void)
{
    struct argument_leaves *leaves = &argument_leaves;
    return leaf_init(&leaves->terminated, "terminated", RR_BOOL) &&
           leaf_init(&leaves->truncated, "truncated", RR_BOOL) &&
           leaf_init(&leaves->mask, "mask", RR_BOOL) &&
           leaf_init(&leaves->priority, "priorities", RR_FLOAT64) &&
           leaf_init(&leaves->streams, "streams", RR_UINT32) &&
           leaf_init(&leaves->ids, "ids", RR_INT64) &&
           leaf_init(&leaves->probabilities, "probabilities", RR_FLOAT64) &&
           leaf_init(&leaves->weights, "weights", RR_FLOAT32);
}

/* The key for one part of a field's name, which follows the byte `separator`. */
static PyObject *make_key(const char *part, size_t size, char separator)
{
    if (separator == RR_ITEM[0] && size > 0 && size < 10 && strspn(part, "0123456789") == size) {
        return PyLong_FromLong(strtol(part, NULL, 10));
    }
    PyObject *key = PyUnicode_DecodeUTF8(part, (Py_ssize_t)size, "replace");
    if (key) {
        PyUnicode_InternInPlace(&key);
    }
    return key;
}

static PyObject *make_label(const char *name, size_t size)
{
    PyObject *prefix = PyBytes_FromStringAndSize(name, (Py_ssize_t)size);
    PyObject *label = prefix ? call_package("replayring._names", "label", prefix) : NULL;
    Py_XDECREF(prefix);
    return label;
}

/* Finds or adds the child with `key`, whose reference it takes over. */
static Node *reach_child(Node *parent, PyObject *key)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        if (PyObject_RichCompareBool(parent->children[i].key, key, Py_EQ) > 0) {
            Py_DECREF(key);
            return &parent->children[i];
        }
    }
    Node *children = PyMem_Realloc(parent->children, (parent->child_count + 1) * sizeof(Node));
    if (!children) {
        Py_DECREF(key);
        PyErr_NoMemory();
        return NULL;
    }
    parent->children = children;
    children[parent->child_count] = (Node){.key = key, .kind = NODE_DICT};
    return &children[parent->child_count++];
}

static bool add_field(Node *root, const rr_field *field, size_t index)
{
    Node *at = root;
    const char *part = field->name;
    for (char separator = RR_KEY[0]; separator; separator = *part++) {
        size_t size = strcspn(part, RR_KEY RR_ITEM);
        PyObject *key = make_key(part, size, separator);
        at = key ? reach_child(at, key) : NULL;
        if (!at) {
            return false;
        }
        part += size;
        if (!at->label) {
            at->label = make_label(field->name, (size_t)(part - field->name));
        }
        if (!at->label) {
            return false;
        }
        if (at->kind == NODE_LEAF || (!*part && at->child_count)) {
            return refuse("%U is the name of more than one field", at->label);
        }
    }
    at->index = index;
    return describe_leaf(at, field);
}

/* Items 0, 1, 2... make a tuple. A selection with gaps stays a dict, with integer keys. */
static bool finish(Layout *layout, Node *at)
{
    if (at->kind == NODE_LEAF) {
        layout->leaves[at->index] = at;
        layout->bytes += at->bytes;
        layout->ragged |= at->ragged != NULL;
        return true;
    }
    bool numbered = at->child_count > 0;
    at->blank = PyDict_New();
    for (size_t i = 0; at->blank && i < at->child_count; i++) {
        Node *child = &at->children[i];
        numbered = numbered && PyLong_Check(child->key) && PyLong_AsSize_t(child->key) == i;
        if (PyDict_SetItem(at->blank, child->key, Py_None) < 0 || !finish(layout, child)) {
            return false;
        }
    }
    at->kind = numbered ? NODE_TUPLE : NODE_DICT;
    return at->blank != NULL;
}

bool layout_init(Layout *layout, const rr_field *fields, size_t field_count)
{
    layout->root.kind = NODE_DICT;
    layout->root.label = PyUnicode_FromString("fields");
    layout->leaves = PyMem_Calloc(field_count, sizeof(void *));
    if (!layout->root.label || !layout->leaves) {
        PyErr_NoMemory();
        return false;
    }
    layout->leaf_count = field_count;
    for (size_t i = 0; i < field_count; i++) {
        if (!add_field(&layout->root, &fields[i], i)) {
            return false;
        }
    }
    return finish(layout, &layout->root);
}

static void clear_node(Node *at)
{
    for (size_t i = 0; i < at->child_count; i++) {
        clear_node(&at->children[i]);
    }
    if (at->ragged) {
        Py_XDECREF(at->ragged->spare);
    }
    PyMem_Free(at->ragged);
    PyMem_Free(at->children);
    Py_XDECREF(at->key);
    Py_XDECREF(at->label);
    Py_XDECREF(at->blank);
}

void layout_clear(Layout *layout)
{
    clear_node(&layout->root);
    PyMem_Free(layout->leaves);
    memset(layout, 0, sizeof *layout);
}

const Node *node_child(const Node *parent, const char *key)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        PyObject *own = parent->children[i].key;
        if (PyUnicode_Check(own) && PyUnicode_CompareWithASCIIString(own, key) == 0) {
            return &parent->children[i];
        }
    }
    return NULL;
}
