/* One number of any dtype, to and from JSON. No element needs to be aligned. */
#ifndef COMMAND_NUMBERS_H
#define COMMAND_NUMBERS_H

#include "base/text.h"
#include "replayring.h"

/* The most bytes that write_number() touches. */
#define NUMBER_ROOM 40

/* Writes strict JSON, so NaN, the infinities and integers from 2^63 up are strings. It adds no NUL,
 * and returns the end. */
char *write_number(char *to, rr_dtype dtype, const void *element);

enum fit {
    FITS,
    NO_NUMBER,
    NOT_WHOLE,
    OUT_OF_RANGE,
    MAY_BE_ROUNDED, /* a real so large that it stands for several integers */
};

/* Floats are rounded to the nearest, but never to infinity. Integers and bools must be exact. */
enum fit store_integer(int64_t number, rr_dtype dtype, void *element);
enum fit store_real(double number, rr_dtype dtype, void *element);

/* The text is a decimal number, NaN, Infinity, true or false, and ends in NUL. */
enum fit store_text(const char *text, rr_dtype dtype, void *element);

/* What follows the value in a message, such as "is not a whole number, as int8 needs". */
struct phrase misfit_phrase(enum fit fit, rr_dtype dtype);

#endif
