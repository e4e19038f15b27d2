/* Numbers as decimal text. printf() would take most of the time of `tail`, and it cannot give the
 * fewest digits that read back as the same value. */
#ifndef COMMAND_DECIMAL_H
#define COMMAND_DECIMAL_H

#include <stdbool.h>
#include <stdint.h>

/* Each of these writes at most this many bytes and no NUL, and returns the end. */
#define DECIMAL_ROOM 32

char *write_whole(char *to, uint64_t number);

/* Writes `significand` * 2^`exponent`, a float that is not negative, as "0.1", "3.0" or "1e-7".
 * The next float up is 2^`exponent` away. So is the next down, or half of that if `closer_below`.
 *
 * The text reads back as the same float, also if it is first read as a double and then rounded. */
char *write_real(char *to, uint64_t significand, int exponent, bool closer_below);

#endif
