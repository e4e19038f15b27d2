/* The arguments of METH_FASTCALL methods, and single numbers and strings. */
#ifndef RR_PYTHON_ARGUMENTS_H
#define RR_PYTHON_ARGUMENTS_H

#include "support/errors.h"

#define MAX_PARAMETERS 12

typedef struct Signature {
    const char *function;
    int required;
    int positional; /* the rest are keyword-only */
    const char *names[MAX_PARAMETERS];
    PyObject *interned[MAX_PARAMETERS]; /* filled on first use */
} Signature;

bool bind_keywords(Signature *signature, FAST_PARAMETERS, PyObject **bound);

/* Puts each argument, borrowed, at its parameter's index in `bound`, which starts as NULLs. */
INLINE bool bind_arguments(Signature *signature, FAST_PARAMETERS, PyObject **bound)
{
    if (kwnames || UNLIKELY(nargs != signature->required)) {
        return bind_keywords(signature, FAST_ARGUMENTS, bound);
    }
    for (Py_ssize_t i = 0; i < nargs; i++) {
        bound[i] = args[i];
    }
    return true;
}

/* Whether the caller passed this argument, and not as None. */
INLINE bool is_given(const PyObject *argument)
{
    return argument && argument != Py_None;
}

/* In these, `name` is for the error message. */

/* An integer in [minimum, maximum]. A whole float, such as 1e6, will do. */
bool to_integer(PyObject *value, const char *name, uint64_t minimum, uint64_t maximum,
                uint64_t *result);

/* A number of rows. */
INLINE bool to_count(PyObject *value, const char *name, size_t minimum, size_t *result)
{
    uint64_t count = 0;
    bool ok = to_integer(value, name, minimum, PY_SSIZE_T_MAX, &count);
    *result = (size_t)count;
    return ok;
}

/* A bool or an int. A string is refused, since Python would take "no" as true. */
bool to_truth(PyObject *value, const char *name, bool *result);

/* A number that is neither negative nor NaN. */
bool to_real(PyObject *value, const char *name, double *result);

/* Seconds, or None for ever, as nanoseconds. */
bool to_nanoseconds(PyObject *value, const char *name, int64_t *result);

/* The position of a string in `choices`, which ends in NULL. */
bool to_choice(PyObject *value, const char *name, const char *const *choices, int *result);

/* A str as UTF-8, or bytes as they are, with no NUL. The result lasts as long as `value`. */
bool to_text(PyObject *value, const char *name, const char **result);

/* Leaves the default in `timeout_ns` if there is no argument. */
INLINE bool to_timeout(PyObject *argument, int64_t *timeout_ns)
{
    return !argument || to_nanoseconds(argument, "timeout", timeout_ns);
}

#endif
