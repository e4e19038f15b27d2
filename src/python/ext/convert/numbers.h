/* Converts numbers between dtypes, and notices when that would change their meaning.
 * Nothing here needs the GIL or raises an exception. */
#ifndef RR_PYTHON_NUMBERS_H
#define RR_PYTHON_NUMBERS_H

#include "support/binding.h"

/* Any value of any dtype, exactly. */
typedef struct Number {
    enum {
        NUMBER_SIGNED,
        NUMBER_UNSIGNED,
        NUMBER_REAL,
    } kind;
    union {
        int64_t signed_value;
        uint64_t unsigned_value;
        double real;
    };
} Number;

/* Floats are rounded to the nearest, ties to even. False if a finite value would become infinite,
 * or if an integer or bool would not be exact. */
bool number_store(Number value, rr_dtype dtype, void *target);

/* Converts aligned elements. Returns `count`, or the position of the first that does not fit. */
size_t numbers_convert(const void *source, rr_dtype from, void *target, rr_dtype to, size_t count);

/* The bits in the significand of a float's dtype. It holds every integer up to 2 to that power. */
int number_precision(rr_dtype dtype);

/* Returns the position of the first float that more than one integer is rounded to, or `count`. */
size_t numbers_find_vague(const void *source, rr_dtype dtype, size_t count);

#endif
