/* UTF-8, and numbers for people to read. */
#ifndef RR_BASE_TEXT_H
#define RR_BASE_TEXT_H

#include "base/base.h"

/* The bytes in the character at `text`, which ends in NUL; 0 if that is not UTF-8. */
size_t rri_utf8_width(const char *text);

/* The position of the first byte that is not UTF-8, or `bytes`. The text may hold NULs. */
size_t rri_find_not_utf8(const char *text, size_t bytes);

/* Whether the valid character at `text` is a C0 or C1 control, which a terminal would obey. */
bool rri_is_control(const char *text);

/* Puts a question mark for each byte of a control character, or that is not UTF-8. */
void rri_make_printable(char *text);

/* Returned by value, so that `rri_bytes(n).text` can be an argument. */
struct rri_phrase {
    char text[48];
};

struct rri_phrase rri_bytes(uint64_t bytes);   /* "13.1 GiB" */
struct rri_phrase rri_number(uint64_t number); /* "578,000" */

struct rri_phrase rri_counted(uint64_t number, const char *noun); /* "1 row", "2,000 rows" */
struct rri_phrase rri_duration(double seconds);                   /* "5 min" */

/* Appends to the string in `text`, cutting it short at `size`. */
RRI_PRINTF(3) void rri_append(char *text, size_t size, const char *format, ...);

/* Appends `word`, quoted if a shell needs that. */
void rri_append_shell_word(char *text, size_t size, const char *word);

#endif
