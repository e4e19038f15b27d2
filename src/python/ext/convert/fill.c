/* Walks a value beside the shape that is expected of it, and converts each part where it lies. */
#include "convert/fill.h"

#include "convert/mismatch.h"
#include "convert/numbers.h"
#include "convert/scalars.h"
#include "convert/settle.h"

enum {
    MOST_AXES = RR_MAX_DIMS + 2,
    ENTRIES_PER_SIGNAL_CHECK = 1 << 16,
};

typedef struct Filling {
    const Node *leaf;
    LeadingAxes *leading;
    LeadingAxes expected; /* as it was before the value fixed an extent, for messages */
    bool indices;
    PyObject *whole;
    rr_buf *buf; /* its `data` is NULL until the first element is stored */
    Hold *hold;
    size_t stored; /* elements */
    size_t visits;
    Py_ssize_t path[MOST_AXES]; /* the entry that the walk is in, on each axis */
} Filling;

/* ---- What a value is ------------------------------------------------------------------------ */

PyObject *to_plain(const Node *leaf, PyObject *value, const LeadingAxes *leading)
{
    static PyObject *plain;
    note_python_may_run();
    if (PyArray_CheckExact(value) || PyList_CheckExact(value) || PyTuple_CheckExact(value) ||
        PyArray_IsPythonNumber(value)) {
        return Py_NewRef(value);
    }
    if (PyArray_IsScalar(value, Generic)) {
        return PyArray_FromScalar(value, NULL);
    }
    if (!plain) {
        plain = package_attribute("replayring._values", "plain");
    }
    PyObject *result = plain ? PyObject_CallOneArg(plain, value) : NULL;
    if (!result) {
        unreadable(leaf, leading, value);
    }
    return result;
}

bool has_entries(PyObject *plain)
{
    if (PyArray_Check(plain)) {
        return PyArray_NDIM((PyArrayObject *)plain) > 0;
    }
    return PySequence_Check(plain) && !PyUnicode_Check(plain) && !PyBytes_Check(plain) &&
           !PyType_HasFeature(Py_TYPE(plain), Py_TPFLAGS_MAPPING);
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
    note_python_may_run();
    PyArray_Descr *bfloat16 = size == 2 ? dtype_descr(RR_BFLOAT16) : NULL;
    PyErr_Clear();
    return bfloat16 && PyArray_EquivTypes(PyArray_DESCR(array), bfloat16) ? RR_BFLOAT16 : 0;
}

/* ---- Shapes --------------------------------------------------------------------------------- */

static int axis_count(const Filling *filling)
{
    return filling->leading->ndim + filling->leaf->ndim;
}

/* It fixes an open extent. A scalar may have one more axis, of 1, as a network's output has. */
static bool has_extent(Filling *filling, int axis, npy_intp extent)
{
    const Node *leaf = filling->leaf;
    LeadingAxes *leading = filling->leading;
    if (axis < leading->ndim) {
        if (leading->extents[axis] == ANY_EXTENT) {
            leading->extents[axis] = extent;
        }
        return leading->extents[axis] == extent;
    }
    if (axis < axis_count(filling)) {
        return leaf->shape[axis - leading->ndim] == extent;
    }
    return axis == leading->ndim && extent == 1 && !leaf->is_item;
}

/* `part` lies at `axis`. The whole value's shape is taken from its first entries, so if those were
 * right, the message must point at the part. */
COLD static bool wrong_part(const Filling *filling, int axis, PyObject *part)
{
    char path[MOST_AXES * 24] = "";
    bool is_first = true;
    for (int i = 0; i < axis; i++) {
        size_t used = strlen(path);
        PyOS_snprintf(path + used, sizeof path - used, "[%zd]", filling->path[i]);
        is_first = is_first && filling->path[i] == 0;
    }
    if (is_first) {
        return wrong_shape(filling->leaf, &filling->expected, filling->whole);
    }
    PyObject *got = call_package("replayring._values", "describe", part);
    if (got) {
        wrong_value(filling->leaf, &filling->expected, "a %s whose entry %s is %S",
                    Py_TYPE(filling->whole)->tp_name, path, got);
        Py_DECREF(got);
    }
    return false;
}

/* ---- Elements ------------------------------------------------------------------------------- */

/* `element` would have been the next to be stored. */
COLD static bool wrong_element(const Filling *filling, PyObject *element)
{
    PyObject *got = call_package("replayring._values", "brief", element);
    if (got) {
        wrong_value(filling->leaf, &filling->expected,
                    axis_count(filling) ? "%S at position %zu, which %s cannot hold" : "%S", got,
                    filling->stored, rr_dtype_name(filling->leaf->dtype));
        Py_DECREF(got);
    }
    return false;
}

/* Where the next element goes. Every extent is known by the time that an element is reached. */
static char *next_target(Filling *filling)
{
    const Node *leaf = filling->leaf;
    const LeadingAxes *leading = filling->leading;
    rr_buf *buf = filling->buf;
    if (LIKELY(buf->data)) {
        return (char *)buf->data + filling->stored * rr_dtype_size(leaf->dtype);
    }
    double size = (double)leaf->bytes;
    for (int i = 0; i < leading->ndim; i++) {
        size *= (double)leading->extents[i];
    }
    if (size > 0x1p60) {
        PyErr_Format(error_class(RR_NO_SPACE), "%U: %zd values of %zu bytes are too many",
                     leaf->label, (Py_ssize_t)leading->extents[leading->ndim - 1], leaf->bytes);
        return NULL;
    }
    buf->size = leaf->bytes * entry_count(leading);
    if (buf->size <= sizeof filling->hold->scalar) {
        buf->data = &filling->hold->scalar;
    } else {
        filling->hold->owner = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)buf->size);
        buf->data = filling->hold->owner ? PyBytes_AS_STRING(filling->hold->owner) : NULL;
    }
    return buf->data;
}

/* A mask would pass for 0s and 1s. And a float that is too large to tell from its neighbour may
 * have been rounded before it came here, and would then name another row. */
static bool check_indices(const Filling *filling, PyArrayObject *array, rr_dtype from)
{
    if (from == RR_BOOL) {
        return wrong_value(filling->leaf, &filling->expected,
                           "bools; to choose by a mask, use numpy.flatnonzero()");
    }
    size_t count = from >= RR_FLOAT16 ? (size_t)PyArray_SIZE(array) : 0;
    size_t i = numbers_find_vague(PyArray_DATA(array), from, count);
    return i == count ||
           wrong_value(filling->leaf, &filling->expected,
                       "a %s at position %zu that may have been rounded, since that dtype skips "
                       "integers from 2**%d up; keep them in an integer dtype",
                       rr_dtype_name(from), filling->stored + i, number_precision(from));
}

/* `array` has the right shape, and holds `from` in C order. */
static bool fill_elements(Filling *filling, int axis, PyArrayObject *array, rr_dtype from)
{
    rr_dtype to = filling->leaf->dtype;
    size_t count = (size_t)PyArray_SIZE(array);
    if (axis == 0 && from == to) {
        *filling->buf = (rr_buf){PyArray_DATA(array), count * rr_dtype_size(to)};
        filling->hold->owner = Py_NewRef(array);
        return true;
    }
    char *target = next_target(filling);
    if (!target || (filling->indices && !check_indices(filling, array, from))) {
        return false;
    }
    size_t done = numbers_convert(PyArray_DATA(array), from, target, to, count);
    filling->stored += done;
    PyObject *element =
        done < count ? PyArray_GETITEM(array, PyArray_BYTES(array) + done * rr_dtype_size(from))
                     : NULL;
    if (element) {
        wrong_element(filling, element);
        Py_DECREF(element);
    }
    return done == count;
}

/* ---- The walk ------------------------------------------------------------------------------- */

static bool fill(Filling *filling, int axis, PyObject *value);

static bool fill_numbers(Filling *filling, int axis, PyArrayObject *array, rr_dtype from)
{
    bool fits = axis + PyArray_NDIM(array) >= axis_count(filling);
    for (int i = 0; fits && i < PyArray_NDIM(array); i++) {
        fits = has_extent(filling, axis + i, PyArray_DIM(array, i));
    }
    if (!fits) {
        return wrong_part(filling, axis, (PyObject *)array);
    }
    if (PyArray_ISCARRAY_RO(array) && (size_t)PyArray_ITEMSIZE(array) == rr_dtype_size(from)) {
        return fill_elements(filling, axis, array, from);
    }
    note_python_may_run();
    PyArray_Descr *descr = (PyArray_Descr *)Py_XNewRef(dtype_descr(from));
    PyObject *ordered = descr ? PyArray_FromArray(array, descr, NPY_ARRAY_CARRAY_RO) : NULL;
    bool ok = ordered && fill_elements(filling, axis, (PyArrayObject *)ordered, from);
    Py_XDECREF(ordered);
    return ok;
}

/* It takes as many entries as `sequence` said that it has, since converting one may change it. */
static bool fill_entries(Filling *filling, int axis, PyObject *sequence)
{
    note_python_may_run();
    Py_ssize_t length = PySequence_Size(sequence);
    if (length >= 0 && !has_extent(filling, axis, length)) {
        return wrong_part(filling, axis, sequence);
    }
    PyObject *iterator = length >= 0 ? PyObject_GetIter(sequence) : NULL;
    bool ok = iterator || unreadable(filling->leaf, &filling->expected, sequence);
    for (Py_ssize_t i = 0; ok && i < length; i++) {
        PyObject *entry = PyIter_Next(iterator);
        filling->path[axis] = i;
        ok = entry              ? fill(filling, axis + 1, entry)
             : PyErr_Occurred() ? unreadable(filling->leaf, &filling->expected, sequence)
                                : wrong_value(filling->leaf, &filling->expected,
                                              "a %s that ended after %zd of its %zd entries",
                                              Py_TYPE(sequence)->tp_name, i, length);
        Py_XDECREF(entry);
        ok = ok && (++filling->visits % ENTRIES_PER_SIGNAL_CHECK || PyErr_CheckSignals() == 0);
    }
    Py_XDECREF(iterator);
    return ok;
}

/* `value` is no array and no sequence. */
static bool fill_single(Filling *filling, int axis, PyObject *value)
{
    if (axis < axis_count(filling)) {
        return wrong_part(filling, axis, value);
    }
    char *target = next_target(filling);
    if (!target || !store_ratio(value, filling->leaf->dtype, target)) {
        return !PyErr_Occurred() && wrong_element(filling, value);
    }
    filling->stored++;
    return true;
}

static bool fill_array(Filling *filling, int axis, PyArrayObject *array)
{
    rr_dtype from = dtype_of(array);
    if (!check_view(filling->leaf, array)) {
        return false;
    }
    /* Like an empty list, this cannot show the shape of the entries that it lacks. */
    if (PyArray_NDIM(array) == 1 && PyArray_DIM(array, 0) == 0) {
        return fill_entries(filling, axis, (PyObject *)array);
    }
    if (from) {
        return fill_numbers(filling, axis, array, from);
    }
    /* Other packages add dtypes, such as floats of 8 bits. */
    if (PyArray_ISUSERDEF(array) && PyArray_CanCastSafely(PyArray_TYPE(array), NPY_DOUBLE)) {
        return fill_numbers(filling, axis, array, RR_FLOAT64);
    }
    if (!PyArray_ISOBJECT(array) && !PyArray_ISFLOAT(array) && !PyArray_ISUSERDEF(array)) {
        return wrong_part(filling, axis, (PyObject *)array);
    }
    if (PyArray_NDIM(array) > 0) {
        return fill_entries(filling, axis, (PyObject *)array);
    }
    /* An array of objects may hold itself, so only a scalar that comes out of it is walked. */
    PyObject *element = PyArray_GETITEM(array, PyArray_DATA(array));
    bool ok = element && (PyArray_IsAnyScalar(element) && PyArray_ISOBJECT(array)
                              ? fill(filling, axis, element)
                              : fill_single(filling, axis, element));
    Py_XDECREF(element);
    return ok;
}

static bool fill(Filling *filling, int axis, PyObject *value)
{
    if (PyArray_CheckExact(value)) {
        return fill_array(filling, axis, (PyArrayObject *)value);
    }
    bool is_suspect =
        filling->indices && !PyLong_CheckExact(value) && !PyArray_IsScalar(value, Long);
    if (axis >= axis_count(filling) && !is_suspect) {
        char *target = next_target(filling);
        if (!target || store_common_scalar(value, filling->leaf->dtype, target)) {
            filling->stored++;
            return target != NULL;
        }
    }
    /* Indices are checked as arrays, which know their dtype. */
    PyObject *plain = is_suspect && PyArray_IsPythonNumber(value)
                          ? PyArray_FROM_O(value)
                          : to_plain(filling->leaf, value, &filling->expected);
    bool ok = plain && (PyArray_Check(plain) ? fill_array(filling, axis, (PyArrayObject *)plain)
                        : has_entries(plain) ? fill_entries(filling, axis, plain)
                                             : fill_single(filling, axis, plain));
    Py_XDECREF(plain);
    return ok;
}

bool fill_value(const Node *leaf, PyObject *value, LeadingAxes *leading, bool indices, rr_buf *buf,
                Hold *hold)
{
    Filling filling; /* member by member, since `path` needs no zeros */
    filling.leaf = leaf;
    filling.leading = leading;
    filling.expected = *leading;
    filling.indices = indices;
    filling.whole = Py_NewRef(value); /* it is borrowed, and its conversion may drop it */
    filling.buf = buf;
    filling.hold = hold;
    filling.stored = filling.visits = 0;
    *buf = (rr_buf){0};
    bool ok = fill(&filling, 0, value);
    Py_DECREF(value);
    if (ok && !buf->data) { /* there were no entries */
        buf->data = &hold->scalar;
        if (leading->ndim == 2 && leading->extents[1] == ANY_EXTENT) {
            leading->extents[1] = 0;
        }
    }
    return ok;
}
