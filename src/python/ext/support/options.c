/* Converts each option as its kind says, and stores it at its member's offset. */
#include "support/options.h"

/* Takes over the reference to `object`, which may be NULL after a failure. */
static bool keep_object(PyObject *keepalive, PyObject *object)
{
    bool ok = object && PyList_Append(keepalive, object) == 0;
    Py_XDECREF(object);
    return ok;
}

void *kept_memory(PyObject *keepalive, size_t size)
{
    /* Never empty, since an empty bytearray has no memory of its own. */
    PyObject *memory = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size + 1);
    return keep_object(keepalive, memory) ? memset(PyByteArray_AS_STRING(memory), 0, size) : NULL;
}

static bool read_single(const Option *option, OptionKind kind, PyObject *value, void *member)
{
    uint64_t integer = 0;
    switch (kind) {
    case OPTION_BOOL:
        return to_truth(value, option->name, member);
    case OPTION_I32:
        return PyArg_Parse(value, "i", member);
    case OPTION_INDEX:
    case OPTION_U32:
        if (!to_integer(value, option->name, option->minimum,
                        kind == OPTION_INDEX ? INT32_MAX : UINT32_MAX, &integer)) {
            return false;
        }
        *(uint32_t *)member = (uint32_t)integer;
        return true;
    case OPTION_ALIGNMENT:
        if (!to_integer(value, option->name, 1, RR_MAX_ALIGN, &integer)) {
            return false;
        }
        *(uint8_t *)member = (uint8_t)integer;
        return true;
    case OPTION_U64:
        return to_integer(value, option->name, option->minimum, UINT64_MAX, member);
    case OPTION_REAL:
        return to_real(value, option->name, member);
    case OPTION_SECONDS:
        return to_nanoseconds(value, option->name, member);
    case OPTION_CHOICE:
        return to_choice(value, option->name, option->choices, member);
    default:
        return to_text(value, option->name, member);
    }
}

/* Reads an option that is an array, and stores the array's length too. */
static bool read_items(const Option *option, PyObject *items, char *target, PyObject *keepalive)
{
    size_t count = (size_t)PyTuple_GET_SIZE(items);
    OptionKind kind = option->kind == OPTION_TEXTS  ? OPTION_TEXT
                      : option->kind == OPTION_I32S ? OPTION_I32
                      : option->kind == OPTION_U32S ? OPTION_U32
                                                    : OPTION_U64;
    size_t width = option->members       ? option->struct_size
                   : kind == OPTION_TEXT ? sizeof(char *)
                   : kind == OPTION_U64  ? 8
                                         : 4;
    char *array = target + option->offset;
    if (option->kind != OPTION_SHAPE) {
        array = kept_memory(keepalive, count * width);
        memcpy(target + option->offset, &array, sizeof array);
    } else if (count > RR_MAX_DIMS) {
        count = RR_MAX_DIMS; /* still too many for a field, so the library refuses it by name */
    }
    for (size_t i = 0; array && i < count; i++) {
        PyObject *item = PyTuple_GET_ITEM(items, i);
        if (option->kind == OPTION_SHAPE && item == Py_None) {
            ((int64_t *)array)[i] = RR_VARIABLE;
        } else if (option->members
                       ? !read_options(item, option->members, array + i * width, keepalive)
                       : !read_single(option, kind, item, array + i * width)) {
            return false;
        }
    }
    if (option->count_size == sizeof(uint32_t)) {
        *(uint32_t *)(target + option->count_offset) = (uint32_t)count;
    } else if (option->count_size) {
        *(size_t *)(target + option->count_offset) = count;
    }
    return array != NULL;
}

static bool read_option(const Option *option, PyObject *value, char *target, PyObject *keepalive)
{
    if (value == Py_None && option->kind != OPTION_SECONDS) {
        return true;
    }
    if (option->kind < OPTION_SHAPE) {
        return PyList_Append(keepalive, value) == 0 &&
               read_single(option, option->kind, value, target + option->offset);
    }
    if (PyUnicode_Check(value) || PyBytes_Check(value) || PyArray_IsZeroDim(value) ||
        !Py_TYPE(value)->tp_iter) {
        return refuse("%s: expected a list, got %.80R", option->name, value);
    }
    PyObject *items = PySequence_Tuple(value);
    return keep_object(keepalive, items) && read_items(option, items, target, keepalive);
}

bool read_options(PyObject *dict, const Option *options, void *target, PyObject *keepalive)
{
    if (!PyDict_Check(dict)) {
        return refuse("expected a dict of options, got %.80R", dict);
    }
    PyObject *name, *value;
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &name, &value);) {
        const Option *option = options;
        while (option->name && (!PyUnicode_Check(name) ||
                                PyUnicode_CompareWithASCIIString(name, option->name) != 0)) {
            option++;
        }
        if (!option->name) {
            PyErr_Format(PyExc_TypeError, "unexpected keyword argument %R", name);
            return false;
        }
        if (!read_option(option, value, target, keepalive)) {
            return false;
        }
    }
    return true;
}
