/* Converts scalars, lists, arrays and tensors for a leaf, or says exactly why they do not fit. */
#include "convert/leaf.h"

#include "convert/numbers.h"

#include <numpy/arrayscalars.h>

/* ---- Messages ------------------------------------------------------------------------------- */

typedef struct ShapeText {
    char text[256];
} ShapeText;

/* "[n, 17]", or nothing for a scalar. */
static ShapeText format_shape(const npy_intp *extents, int ndim)
{
    ShapeText shape = {""};
    for (int i = 0; i < ndim; i++) {
        char extent[24] = "n";
        if (extents[i] != ANY_EXTENT) {
            PyOS_snprintf(extent, sizeof extent, "%zd", (Py_ssize_t)extents[i]);
        }
        size_t used = strlen(shape.text);
        PyOS_snprintf(shape.text + used, sizeof shape.text - used, "%s%s%s", i ? ", " : "[", extent,
                      i == ndim - 1 ? "]" : "");
    }
    return shape;
}

/* Raises `<label>: expected <dtype and shape>, got <format...>`. */
COLD static bool wrong_value(const Node *leaf, const LeadingAxes *leading, const char *format, ...)
{
    npy_intp extents[RR_MAX_DIMS + 2];
    memcpy(extents, leading->extents, sizeof leading->extents);
    memcpy(extents + leading->ndim, leaf->shape, sizeof leaf->shape);
    ShapeText expected = format_shape(extents, leading->ndim + leaf->ndim);
    va_list arguments;
    va_start(arguments, format);
    PyObject *got = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    if (got) {
        PyErr_Format(error_class(RR_INVALID), "%U: expected %s%s, got %U", leaf->label,
                     rr_dtype_name(leaf->dtype), expected.text, got);
        Py_DECREF(got);
    }
    return false;
}

COLD static bool wrong_array(const Node *leaf, const LeadingAxes *leading, PyArrayObject *array)
{
    ShapeText shape = format_shape(PyArray_DIMS(array), PyArray_NDIM(array));
    return wrong_value(leaf, leading, "%s%S%s", PyArray_NDIM(array) ? "" : "a scalar ",
                       PyArray_DESCR(array), shape.text);
}

COLD static bool wrong_element(const Node *leaf, const LeadingAxes *leading, PyArrayObject *array,
                               size_t i)
{
    PyObject *element = PyArray_GETITEM(array, PyArray_BYTES(array) + i * PyArray_ITEMSIZE(array));
    if (element) {
        const char *format =
            PyArray_NDIM(array) ? "%.80R at position %zu, which %s cannot hold" : "%.80R";
        wrong_value(leaf, leading, format, element, i, rr_dtype_name(leaf->dtype));
        Py_DECREF(element);
    }
    return false;
}

/* ---- Scalars -------------------------------------------------------------------------------- */

static bool read_integer(PyObject *value, rr_dtype dtype, Number *result)
{
    int overflow = 0;
    *result =
        (Number){NUMBER_SIGNED, .signed_value = PyLong_AsLongLongAndOverflow(value, &overflow)};
    if (!overflow) {
        return true;
    }
    *result = (Number){NUMBER_UNSIGNED, .unsigned_value = PyLong_AsUnsignedLongLong(value)};
    if (PyErr_Occurred() && dtype >= RR_FLOAT16) {
        PyErr_Clear();
        *result = (Number){NUMBER_REAL, .real = PyLong_AsDouble(value)};
    }
    bool ok = !PyErr_Occurred();
    PyErr_Clear();
    return ok;
}

/* False, with no exception, if `value` is no Python or NumPy number that `dtype` can hold. */
static bool store_scalar(PyObject *value, rr_dtype dtype, void *target)
{
    Number read = {NUMBER_SIGNED, .signed_value = 0};
    bool ok = true;
    if (PyLong_Check(value)) {
        ok = read_integer(value, dtype, &read);
    } else if (PyFloat_Check(value)) {
        read = (Number){NUMBER_REAL, .real = PyFloat_AS_DOUBLE(value)};
    } else if (PyArray_IsScalar(value, Bool)) {
        read.signed_value = PyArrayScalar_VAL(value, Bool);
    } else if (PyArray_IsScalar(value, Long)) {
        read.signed_value = PyArrayScalar_VAL(value, Long);
    } else if (PyArray_IsScalar(value, LongDouble)) {
        long double wide = PyArrayScalar_VAL(value, LongDouble);
        read = (Number){NUMBER_REAL, .real = (double)wide};
        ok = dtype >= RR_FLOAT16 ? !isinf(read.real) || isinf(wide) : read.real == wide;
    } else if (PyArray_IsScalar(value, Integer) || PyArray_IsScalar(value, Floating)) {
        PyObject *plain = PyIndex_Check(value)                ? PyNumber_Index(value)
                          : PyArray_IsScalar(value, Floating) ? PyNumber_Float(value)
                                                              : NULL;
        ok = plain && store_scalar(plain, dtype, target);
        Py_XDECREF(plain);
        PyErr_Clear();
        return ok;
    } else {
        return false;
    }
    return ok && number_store(read, dtype, target);
}

/* ---- Arrays --------------------------------------------------------------------------------- */

PyArrayObject *to_array(const Node *leaf, PyObject *value, const LeadingAxes *leading)
{
    if (PyArray_Check(value)) {
        return (PyArrayObject *)Py_NewRef(value);
    }
    bool plain = PyList_Check(value) || PyTuple_Check(value) || PyArray_IsAnyScalar(value);
    PyObject *array =
        plain ? PyArray_FROM_O(value) : call_package("replayring._dtypes", "as_array", value);
    if (!array && PyErr_ExceptionMatches(PyExc_Exception) &&
        !PyErr_ExceptionMatches(PyExc_MemoryError)) {
        PyObject *cause = error_take();
        wrong_value(leaf, leading, "a %s that is no array: %S", Py_TYPE(value)->tp_name, cause);
        PyObject *error = error_take();
        PyException_SetCause(error, cause);
        error_restore(error);
    }
    return (PyArrayObject *)array;
}

/* The library's name for the array's dtype, whatever its byte order, or 0. */
static rr_dtype dtype_of(PyArrayObject *array)
{
    npy_intp size = PyArray_ITEMSIZE(array);
    int doublings = size > 0 ? __builtin_ctzll((unsigned long long)size) : 0;
    int type = PyArray_TYPE(array);
    if (type == NPY_BOOL) {
        return RR_BOOL;
    }
    if (PyTypeNum_ISINTEGER(type)) {
        return (PyTypeNum_ISSIGNED(type) ? RR_INT8 : RR_UINT8) + doublings;
    }
    if (type == NPY_HALF || type == NPY_FLOAT || type == NPY_DOUBLE) {
        return type == NPY_HALF ? RR_FLOAT16 : type == NPY_FLOAT ? RR_FLOAT32 : RR_FLOAT64;
    }
    PyArray_Descr *bfloat16 = size == 2 ? dtype_descr(RR_BFLOAT16) : NULL;
    PyErr_Clear();
    return bfloat16 && PyArray_EquivTypes(PyArray_DESCR(array), bfloat16) ? RR_BFLOAT16 : 0;
}

static size_t convert_objects(PyArrayObject *array, rr_dtype dtype, char *target)
{
    PyObject **objects = PyArray_DATA(array);
    size_t count = (size_t)PyArray_SIZE(array);
    for (size_t i = 0; i < count; i++) {
        if (!objects[i] || !store_scalar(objects[i], dtype, target + i * rr_dtype_size(dtype))) {
            return i;
        }
    }
    return count;
}

/* `array` has the right shape, in C order. It holds `from`, or objects if that is 0. */
static bool convert_elements(const Node *leaf, PyArrayObject *array, rr_dtype from,
                             const LeadingAxes *leading, rr_buf *buf, Hold *hold)
{
    buf->size = leaf->bytes * entry_count(leading);
    if (from == leaf->dtype) {
        buf->data = PyArray_DATA(array);
        hold->owner = Py_NewRef(array);
        return true;
    }
    buf->data = &hold->scalar;
    if (buf->size > sizeof hold->scalar) {
        hold->owner = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)buf->size);
        if (!hold->owner) {
            return false;
        }
        buf->data = PyBytes_AS_STRING(hold->owner);
    }
    size_t count = buf->size / rr_dtype_size(leaf->dtype);
    size_t done = from ? numbers_convert(PyArray_DATA(array), from, buf->data, leaf->dtype, count)
                       : convert_objects(array, leaf->dtype, buf->data);
    return done == count || wrong_element(leaf, leading, array, done);
}

static bool convert_array(const Node *leaf, PyObject *value, PyArrayObject *array,
                          LeadingAxes *leading, rr_buf *buf, Hold *hold)
{
    rr_dtype from = dtype_of(array);
    bool numeric =
        from || PyArray_ISOBJECT(array) || PyArray_ISFLOAT(array) || PyArray_ISUSERDEF(array);
    if (!numeric || !has_shape(array, leaf, leading)) {
        bool opaque = !from && PyArray_NDIM(array) == 0;
        return opaque ? wrong_value(leaf, leading, "%.80R", value)
                      : wrong_array(leaf, leading, array);
    }
    PyObject *source = (PyObject *)array;
    /* NumPy rounds the integers of a list such as [2**63, 1] or [2**53 + 1, 0.0] to float64. */
    if (from == RR_FLOAT64 && (leaf->dtype == RR_INT64 || leaf->dtype == RR_UINT64) &&
        (PyList_Check(value) || PyTuple_Check(value))) {
        source = value;
        from = 0;
    }
    if (from && PyArray_ISCARRAY_RO(array)) {
        return convert_elements(leaf, array, from, leading, buf, hold);
    }
    PyArray_Descr *descr =
        from ? (PyArray_Descr *)Py_XNewRef(dtype_descr(from)) : PyArray_DescrFromType(NPY_OBJECT);
    PyArrayObject *ordered =
        descr ? (PyArrayObject *)PyArray_FromAny(source, descr, 0, 0, NPY_ARRAY_CARRAY_RO, NULL)
              : NULL;
    bool ok = ordered && (has_shape(ordered, leaf, leading)
                              ? convert_elements(leaf, ordered, from, leading, buf, hold)
                              : wrong_array(leaf, leading, ordered));
    Py_XDECREF(ordered);
    return ok;
}

bool convert_value(const Node *leaf, PyObject *value, LeadingAxes *leading, rr_buf *buf, Hold *hold)
{
    if (leading->ndim + leaf->ndim == 0 && store_scalar(value, leaf->dtype, &hold->scalar)) {
        *buf = (rr_buf){&hold->scalar, leaf->bytes};
        return true;
    }
    /* The value is borrowed, and converting it may run code that drops it. */
    Py_INCREF(value);
    PyArrayObject *array = to_array(leaf, value, leading);
    bool ok = array && convert_array(leaf, value, array, leading, buf, hold);
    Py_XDECREF(array);
    Py_DECREF(value);
    return ok;
}

bool take_indices(const Node *leaf, PyObject *value, LeadingAxes *leading, rr_buf *buf, Hold *hold)
{
    PyArrayObject *array = to_array(leaf, value, leading);
    bool ok =
        array && (PyArray_ISBOOL(array) ? wrong_array(leaf, leading, array)
                                        : take_value(leaf, (PyObject *)array, leading, buf, hold));
    Py_XDECREF(array);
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

bool take_output(const Node *leaf, PyObject *value, LeadingAxes *leading, rr_buf *buf, Hold *hold)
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
        return wrong_value(leaf, leading, "a %s; `out` takes NumPy arrays",
                           Py_TYPE(value)->tp_name);
    }
    if (!has_dtype(array, leaf) || !has_shape(array, leaf, leading)) {
        return wrong_array(leaf, leading, array);
    }
    return wrong_value(leaf, leading, "an array that is not %s",
                       !PyArray_ISWRITEABLE(array) ? "writable"
                       : PyArray_ISALIGNED(array)  ? "C-contiguous"
                                                   : "aligned");
}
