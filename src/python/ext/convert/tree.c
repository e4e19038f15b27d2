/* Builds the tree of fields from the library's flat list, whose names spell out the nesting. */
#include "convert/tree.h"

PyArray_Descr *dtype_descr(rr_dtype dtype)
{
    /* Looked up on first use, since bfloat16 imports a package. */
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
    leaf->ragged->item.is_item = true;
    leaf->ragged->is_text = field->text;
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

struct builtin_leaves builtin_leaves;

bool builtin_leaves_init(void)
{
    struct builtin_leaves *leaves = &builtin_leaves;
    return leaf_init(&leaves->terminated, "terminated", RR_BOOL) &&
           leaf_init(&leaves->truncated, "truncated", RR_BOOL) &&
           leaf_init(&leaves->mask, "mask", RR_BOOL) &&
           leaf_init(&leaves->priority, "priorities", RR_FLOAT64) &&
           leaf_init(&leaves->streams, "streams", RR_UINT32) &&
           leaf_init(&leaves->ids, "ids", RR_INT64) &&
           leaf_init(&leaves->steps, "steps", RR_INT64) &&
           leaf_init(&leaves->probabilities, "probabilities", RR_FLOAT64) &&
           leaf_init(&leaves->weights, "weights", RR_FLOAT32);
}

/* Makes a key of the `size` bytes of a field's name that follow the byte `separator`. */
static PyObject *make_key(const char *key_text, size_t size, char separator)
{
    if (separator == RR_ITEM[0] && size > 0 && size < 10 &&
        strspn(key_text, "0123456789") == size) {
        return PyLong_FromLong(strtol(key_text, NULL, 10));
    }
    PyObject *key = PyUnicode_DecodeUTF8(key_text, (Py_ssize_t)size, "replace");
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
    Node *node = root;
    const char *key_text = field->name;
    for (char separator = RR_KEY[0]; separator; separator = *key_text++) {
        size_t size = strcspn(key_text, RR_KEY RR_ITEM);
        PyObject *key = make_key(key_text, size, separator);
        node = key ? reach_child(node, key) : NULL;
        if (!node) {
            return false;
        }
        key_text += size;
        if (!node->label) {
            node->label = make_label(field->name, (size_t)(key_text - field->name));
        }
        if (!node->label) {
            return false;
        }
        if (node->kind == NODE_LEAF || (!*key_text && node->child_count)) {
            return refuse("%U is the name of more than one field", node->label);
        }
    }
    node->index = index;
    return describe_leaf(node, field);
}

/* Completes a node and all under it. Children with the keys 0, 1, 2... make a tuple. If a reader
 * selected only some of them, the node stays a dict, with integer keys. */
static bool finish_node(FieldTree *tree, Node *node)
{
    if (node->kind == NODE_LEAF) {
        tree->leaves[node->index] = node;
        tree->bytes += node->bytes;
        node->all_ragged = node->ragged != NULL;
        tree->ragged |= node->all_ragged;
        return true;
    }
    node->all_ragged = true;
    bool numbered = node->child_count > 0;
    node->blank_dict = PyDict_New();
    for (size_t i = 0; node->blank_dict && i < node->child_count; i++) {
        Node *child = &node->children[i];
        numbered = numbered && PyLong_Check(child->key) && PyLong_AsSize_t(child->key) == i;
        if (PyDict_SetItem(node->blank_dict, child->key, Py_None) < 0 ||
            !finish_node(tree, child)) {
            return false;
        }
        node->all_ragged &= child->all_ragged;
    }
    node->kind = numbered ? NODE_TUPLE : NODE_DICT;
    return node->blank_dict != NULL;
}

bool tree_init(FieldTree *tree, const rr_field *fields, size_t field_count)
{
    tree->root.kind = NODE_DICT;
    tree->root.label = PyUnicode_FromString("fields");
    tree->leaves = PyMem_Calloc(field_count, sizeof(void *));
    if (!tree->root.label || !tree->leaves) {
        PyErr_NoMemory();
        return false;
    }
    tree->leaf_count = field_count;
    for (size_t i = 0; i < field_count; i++) {
        if (!add_field(&tree->root, &fields[i], i)) {
            return false;
        }
    }
    return finish_node(tree, &tree->root);
}

static void clear_node(Node *node)
{
    for (size_t i = 0; i < node->child_count; i++) {
        clear_node(&node->children[i]);
    }
    if (node->ragged) {
        Py_XDECREF(node->ragged->spare_room);
    }
    PyMem_Free(node->ragged);
    PyMem_Free(node->children);
    Py_XDECREF(node->key);
    Py_XDECREF(node->label);
    Py_XDECREF(node->blank_dict);
    Py_XDECREF(node->reader);
    Py_XDECREF(node->names);
}

void tree_clear(FieldTree *tree)
{
    clear_node(&tree->root);
    PyMem_Free(tree->leaves);
    memset(tree, 0, sizeof *tree);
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
