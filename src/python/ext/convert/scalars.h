/* Stores one of Python's or NumPy's numbers as an element of a field. */
#ifndef RR_PYTHON_SCALARS_H
#define RR_PYTHON_SCALARS_H

#include "support/binding.h"

/* For the usual types of number, and runs no Python code. False, with no exception, if `value` is
 * of any other type or `dtype` cannot hold it. */
bool store_common_scalar(PyObject *value, rr_dtype dtype, void *target);

/* For any number that is an exact ratio: an int of any size, a longdouble, a Fraction, a Decimal.
 * False if `value` is none or `dtype` cannot hold it. That sets no exception, unless it was one
 * such as KeyboardInterrupt. */
bool store_ratio(PyObject *value, rr_dtype dtype, void *target);

#endif
