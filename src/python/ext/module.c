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
    PyObject *module = numpy_init() && errors_init() && builtin_leaves_init()
                           ? PyModule_Create(&definition)
                           : NULL;
    if (module &&
        (!add_types(module) || PyModule_AddStringConstant(module, "VERSION", rr_version()) < 0)) {
        Py_CLEAR(module);
    }
    return module;
}
