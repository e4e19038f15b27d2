/* replayring._core: the extension module. */
#include "parcels/parcels.h"
#include "readers/readers.h"
#include "support/warnings.h"
#include "tables/table.h"
#include "writers/updater.h"
#include "writers/writer.h"

static bool add_types(PyObject *module)
{
    PyTypeObject *const types[] = {&handle_type,  &table_type,    &writer_type, &vector_writer_type,
                                   &sampler_type, &follower_type, &batch_type,  &updater_type,
                                   &packer_type,  &unpacker_type, NULL};
    bool ok = PyType_Ready(&allocation_type) == 0 && PyType_Ready(&lease_type) == 0;
    for (size_t i = 0; ok && types[i]; i++) {
        ok = PyModule_AddType(module, types[i]) == 0;
    }
    return ok;
}

/* A free-threaded Python turns the GIL on for this module, unless it was told never to. */
static bool may_have_gil(void)
{
#ifdef Py_GIL_DISABLED
    PyObject *flags = PySys_GetObject("flags");
    PyObject *gil = flags ? PyObject_GetAttrString(flags, "gil") : Py_NewRef(Py_None);
    bool ok = gil && (gil == Py_None || PyObject_IsTrue(gil) == 1);
    if (gil && !ok) {
        PyErr_SetString(PyExc_ImportError,
                        "replayring needs the GIL; run Python without PYTHON_GIL=0 or -X gil=0");
    }
    Py_XDECREF(gil);
    return ok;
#else
    return true;
#endif
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {
        .m_base = PyModuleDef_HEAD_INIT,
        .m_name = "replayring._core",
        .m_doc = "The binding of the C library. Use it through the package replayring.",
        .m_size = -1,
        .m_methods = catalog_functions,
    };
    warnings_init();
    PyObject *module = may_have_gil() && numpy_init() && errors_init() && builtin_leaves_init()
                           ? PyModule_Create(&definition)
                           : NULL;
    if (module &&
        (!add_types(module) || PyModule_AddStringConstant(module, "VERSION", rr_version()) < 0)) {
        Py_CLEAR(module);
    }
    return module;
}
