/* Imports NumPy's C interface, and calls into the package's Python modules. */
#define IMPORTS_NUMPY
#include "support/binding.h"

bool numpy_init(void)
{
    import_array1(false);
    return true;
}

PyObject *package_attribute(const char *module, const char *name)
{
    PyObject *imported = PyImport_ImportModule(module);
    PyObject *attribute = imported ? PyObject_GetAttrString(imported, name) : NULL;
    Py_XDECREF(imported);
    return attribute;
}

PyObject *call_package(const char *module, const char *function, PyObject *argument)
{
    PyObject *callable = package_attribute(module, function);
    PyObject *result = callable ? PyObject_CallFunctionObjArgs(callable, argument, NULL) : NULL;
    Py_XDECREF(callable);
    return result;
}
