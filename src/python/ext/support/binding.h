/* What every file of the extension includes first.
 *
 * Unless a comment says otherwise, a function needs the GIL, and on failure sets a Python
 * exception and returns false or NULL.
 */
#ifndef RR_PYTHON_BINDING_H
#define RR_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL replayring_numpy_api
#ifndef IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "replayring.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline))
#define COLD __attribute__((cold))

/* What the format "K" of Py_BuildValue() takes. */
typedef unsigned long long ULL;

/* The parameters and the table entry of a METH_FASTCALL method. */
#define FAST_PARAMETERS PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames
#define FAST_ARGUMENTS args, nargs, kwnames
#define FAST_METHOD(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS

/* The first slots of a type whose objects are the struct `Object`. Python's macro ends in a comma.
 */
#define TYPE_SLOTS(name, Object, flags)                                                            \
    .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "replayring." name,                        \
    .tp_basicsize = sizeof(Object), .tp_flags = Py_TPFLAGS_DEFAULT | (flags)

/* Text from the library, which a damaged table could make invalid. */
INLINE PyObject *decode_name(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

/* Must come before any use of NumPy. */
bool numpy_init(void);

/* Something from one of the package's Python modules. */
PyObject *package_attribute(const char *module, const char *name);

/* Calls a function of one of the package's Python modules, with `argument` unless it is NULL. */
PyObject *call_package(const char *module, const char *function, PyObject *argument);

#endif
