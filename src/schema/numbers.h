/* What the library needs to know of the numbers in a field. */
#ifndef RR_SCHEMA_NUMBERS_H
#define RR_SCHEMA_NUMBERS_H

#include "base/base.h"
#include "replayring.h"

/* The position of the first NaN or infinity among `count` elements, or `count`. */
size_t rri_find_not_finite(rr_dtype dtype, const char *elements, size_t count);

/* One element, which need not be aligned. */
double rri_read_number(rr_dtype dtype, const char *element);

#endif
