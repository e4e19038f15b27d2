/* Takes a value for a leaf, or an array for a leaf to be read into. */
#include "convert/leaf.h"

#include "convert/fill.h"
#include "convert/mismatch.h"
#include "convert/scalars.h"
#include "convert/settle.h"

bool convert_value(const Node *leaf, PyObject *value, LeadingAxes *leading, rr_buf *buf, Hold *hold)
{
    if (leading->ndim + leaf->ndim == 0 && store_common_scalar(value, leaf->dtype, &hold->scalar)) {
        *buf = (rr_buf){&hold->scalar, leaf->bytes};
        return true;
    }
    return fill_value(leaf, value, leading, false, buf, hold);
}

bool take_indices(const Node *leaf, PyObject *value, LeadingAxes *leading, rr_buf *buf, Hold *hold)
{
    return take_quickly(leaf, value, leading, buf, hold) ||
           fill_value(leaf, value, leading, true, buf, hold);
}

/* Whether ids come as [streams, rows]. A column is not taken so, and so suits flat priorities. */
static bool has_rows(PyObject *plain)
{
    if (PyArray_Check(plain)) {
        PyArrayObject *array = (PyArrayObject *)plain;
        return PyArray_NDIM(array) > 1 && PyArray_DIM(array, 1) != 1;
    }
    PyObject *first =
        PyList_Check(plain) && PyList_GET_SIZE(plain) > 0 ? PyList_GET_ITEM(plain, 0) : Py_None;
    return PyList_Check(first) && PyList_GET_SIZE(first) != 1;
}

bool take_any_ids(PyObject *value, LeadingAxes *leading, rr_buf *buf, Hold *hold)
{
    const Node *leaf = &builtin_leaves.ids;
    *leading = (LeadingAxes){1, {ANY_EXTENT, ANY_EXTENT}};
    PyObject *plain = PyArray_CheckExact(value) ? Py_NewRef(value) : to_plain(leaf, value, leading);
    if (!plain) {
        return false;
    }
    leading->ndim = has_rows(plain) ? 2 : has_entries(plain) ? 1 : 0;
    bool ok = take_indices(leaf, plain, leading, buf, hold);
    Py_DECREF(plain);
    return ok;
}

/* ---- The caller's arrays as outputs --------------------------------------------------------- */

static bool has_dtype(PyArrayObject *array, const Node *leaf)
{
    return PyArray_DESCR(array) == leaf->descr ||
           PyArray_EquivTypes(PyArray_DESCR(array), leaf->descr);
}

bool is_output(const Node *leaf, PyObject *value, LeadingAxes *leading)
{
    PyArrayObject *array = (PyArrayObject *)value;
    return PyArray_Check(value) && has_dtype(array, leaf) &&
           PyArray_CHKFLAGS(array, NPY_ARRAY_CARRAY) && has_shape(array, leaf, leading);
}

static bool take_array(const Node *leaf, PyObject *value, LeadingAxes *leading, rr_buf *buf,
                       Hold *hold)
{
    PyArrayObject *array = (PyArrayObject *)value;
    if (LIKELY(is_output(leaf, value, leading))) {
        *buf = (rr_buf){PyArray_DATA(array), leaf->bytes * entry_count(leading)};
        hold->owner = Py_NewRef(value);
        return true;
    }
    if (leaf->ragged) {
        hold->owner = Py_NewRef(value);
        return PyList_Check(value) || refuse("%U is variable-length, so `out` takes a list for it, "
                                             "got a %s",
                                             leaf->label, Py_TYPE(value)->tp_name);
    }
    if (!PyArray_Check(value)) {
        return wrong_value(leaf, leading,
                           "a %s; `out` takes NumPy arrays, and PyTorch's tensors on the CPU",
                           Py_TYPE(value)->tp_name);
    }
    if (!has_dtype(array, leaf) || !has_shape(array, leaf, leading)) {
        return wrong_shape(leaf, leading, value);
    }
    return wrong_value(leaf, leading, "an array that is not %s",
                       !PyArray_ISWRITEABLE(array) ? "writable"
                       : PyArray_ISALIGNED(array)  ? "C-contiguous"
                                                   : "aligned");
}

bool take_output(const Node *leaf, PyObject *value, LeadingAxes *leading, rr_buf *buf, Hold *hold)
{
    if (LIKELY(PyArray_Check(value) || PyList_Check(value))) {
        return take_array(leaf, value, leading, buf, hold);
    }
    note_python_may_run();
    PyObject *array = call_package("replayring._values", "as_output", value);
    bool ok = array && take_array(leaf, array, leading, buf, hold);
    Py_XDECREF(array);
    return ok;
}
