/* The memory behind the arrays that calls return, as a Python object that an array can keep. */
#ifndef RR_PYTHON_ALLOCATION_H
#define RR_PYTHON_ALLOCATION_H

#include "support/errors.h"

#define ARRAY_ALIGNMENT 64

typedef struct Allocation {
    PyObject ob_base;
    size_t capacity;
    _Alignas(ARRAY_ALIGNMENT) char data[];
} Allocation;

extern PyTypeObject allocation_type;

/* At least `size` uninitialized bytes. */
Allocation *allocation_new(size_t size);

#endif
