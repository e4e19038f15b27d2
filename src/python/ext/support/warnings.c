/* Passes warnings to _warnings.py, which finds the caller's line. */
#include "support/warnings.h"

bool give_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PyObject *message = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    PyObject *result = message ? call_package("replayring._warnings", "warn", message) : NULL;
    Py_XDECREF(message);
    Py_XDECREF(result);
    return result != NULL;
}

/* The call that warns may have let go of the GIL. If the warning raises, the exception stays with
 * the thread, and raise_status() leaves it in place of the call's RR_INTERRUPTED. */
static bool on_warning(void *Py_UNUSED(context), rr_warning Py_UNUSED(kind), const char *message)
{
    PyGILState_STATE state = PyGILState_Ensure();
    bool ends_call = PyErr_Occurred() || !give_warning("%s", message);
    PyGILState_Release(state);
    return ends_call;
}

void warnings_init(void)
{
    rr_set_warning_hook(on_warning, NULL);
}
