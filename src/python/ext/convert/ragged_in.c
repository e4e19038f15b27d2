/* Takes the values of a variable-length field, one by one, from nested lists or an array. */
#include "convert/ragged_in.h"

#include "convert/fill.h"
#include "convert/settle.h"

/* A short value is converted into its Hold, which must therefore last as long as its rr_buf. */
bool ragged_empty(size_t count, rr_buf *buf, Hold *hold)
{
    note_python_may_run();
    size_t size = count * (sizeof(rr_buf) + sizeof(Hold));
    PyObject *memory = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size + 1);
    hold->owner = memory ? PyList_New(1) : NULL;
    if (!hold->owner) {
        Py_XDECREF(memory);
        return false;
    }
    PyList_SET_ITEM(hold->owner, 0, memory);
    hold->ragged_bytes = 0;
    *buf = (rr_buf){memset(PyByteArray_AS_STRING(memory), 0, size), count * sizeof(rr_buf)};
    return true;
}

COLD static bool wrong_kind(const Node *leaf, const char *expected, PyObject *value)
{
    PyObject *got = call_package("replayring._values", "brief", value);
    if (got) {
        PyErr_Format(error_class(RR_INVALID), "%U: expected %s, got %S", leaf->label, expected,
                     got);
        Py_DECREF(got);
    }
    return false;
}

/* The entries along one of the call's own axes, as a tuple. */
static PyObject *split_axis(const Node *leaf, PyObject *value, LeadingAxes *leading, int axis)
{
    PyObject *plain = to_plain(leaf, value, leading);
    if (!plain) {
        return NULL;
    }
    PyObject *entries = has_entries(plain) ? PySequence_Tuple(plain) : NULL;
    if (!entries && !PyErr_Occurred()) {
        wrong_kind(leaf, "a list of variable-length values", value);
    }
    Py_DECREF(plain);
    if (entries && leading->extents[axis] == ANY_EXTENT) {
        leading->extents[axis] = PyTuple_GET_SIZE(entries);
    } else if (entries && leading->extents[axis] != PyTuple_GET_SIZE(entries)) {
        PyErr_Format(error_class(RR_INVALID), "%U: expected %zd entries on axis %d, got %zd",
                     leaf->label, (Py_ssize_t)leading->extents[axis], axis,
                     PyTuple_GET_SIZE(entries));
        Py_CLEAR(entries);
    }
    return entries;
}

/* Appends the single values under `axis` to the list `found`. */
static bool collect(const Node *leaf, PyObject *value, LeadingAxes *leading, int axis,
                    PyObject *found)
{
    if (axis == leading->ndim) {
        return PyList_Append(found, value) == 0;
    }
    PyObject *entries = split_axis(leaf, value, leading, axis);
    bool ok = entries != NULL;
    for (Py_ssize_t i = 0; ok && i < PyTuple_GET_SIZE(entries); i++) {
        ok = collect(leaf, PyTuple_GET_ITEM(entries, i), leading, axis + 1, found);
    }
    Py_XDECREF(entries);
    return ok;
}

static bool take_bytes(PyObject *value, rr_buf *buf, Hold *hold)
{
    *buf = (rr_buf){PyBytes_AS_STRING(value), (size_t)PyBytes_GET_SIZE(value)};
    hold->owner = Py_NewRef(value);
    return true;
}

/* Bytes will do too, and the library checks that they are UTF-8. */
static bool take_text(const Node *item, PyObject *value, rr_buf *buf, Hold *hold)
{
    PyObject *text = PyUnicode_Check(value) || PyBytes_Check(value)
                         ? Py_NewRef(value)
                         : call_package("replayring._values", "as_text", value);
    if (!text) {
        return forget_conversion_error() && wrong_kind(item, "a str", value);
    }
    /* A copy, since a str would keep its own UTF-8 for as long as it lives. */
    PyObject *bytes = PyBytes_Check(text) ? Py_NewRef(text) : PyUnicode_AsUTF8String(text);
    bool ok = bytes ? take_bytes(bytes, buf, hold)
                    : PyErr_ExceptionMatches(PyExc_UnicodeError) && forget_conversion_error() &&
                          wrong_kind(item, "valid Unicode, with no lone surrogate", value);
    Py_XDECREF(bytes);
    Py_DECREF(text);
    return ok;
}

static bool take_items(const Ragged *ragged, PyObject *value, rr_buf *buf, Hold *hold)
{
    const Node *item = &ragged->item;
    if (ragged->is_text) {
        return take_text(item, value, buf, hold);
    }
    if (PyBytes_Check(value) && item->dtype == RR_UINT8 && item->ndim == 0) {
        return take_bytes(value, buf, hold);
    }
    return take_value(item, value, &(LeadingAxes){1, {ANY_EXTENT}}, buf, hold) ||
           (PyUnicode_Check(value) && add_to_refusal("; text needs a field of \"str\""));
}

COLD static void say_which_entry(const LeadingAxes *leading, size_t index)
{
    if (leading->ndim == 1) {
        add_to_refusal(" (entry %zu)", index);
    } else if (leading->ndim == 2) {
        size_t rows = (size_t)leading->extents[1];
        add_to_refusal(" (entry %zu, %zu)", index / rows, index % rows);
    }
}

bool take_ragged(const Node *leaf, PyObject *value, LeadingAxes *leading, rr_buf *buf, Hold *hold)
{
    Py_INCREF(value); /* it is borrowed, and converting it may run code that frees it */
    PyObject *found = PyList_New(0);
    bool ok = found && collect(leaf, value, leading, 0, found);
    if (ok && leading->ndim == 2 && leading->extents[1] == ANY_EXTENT) {
        leading->extents[1] = 0; /* the call has no streams, so no value fixed it */
    }
    size_t count = ok ? (size_t)PyList_GET_SIZE(found) : 0;
    ok = ok && ragged_empty(count, buf, hold);
    for (size_t i = 0; ok && i < count; i++) {
        rr_buf *bufs = buf->data;
        Hold *own = ragged_holds(buf) + i;
        ok = take_items(leaf->ragged, PyList_GET_ITEM(found, i), &bufs[i], own) &&
             (!own->owner || PyList_Append(hold->owner, own->owner) == 0);
        Py_XDECREF(own->owner);
        hold->ragged_bytes += bufs[i].size;
        if (!ok) {
            say_which_entry(leading, i);
        }
    }
    Py_XDECREF(found);
    Py_DECREF(value);
    return ok;
}
