/* Fields' names as the shell spells them.
 *
 * A slash nests, as in obs/pixels, and a number after one is an item of a tuple, as in pair/0. A
 * backslash takes the next character as it is: loss\/train is one name, and agents/\0 is a key. */
#ifndef COMMAND_NAMES_H
#define COMMAND_NAMES_H

#include "base/text.h"
#include "replayring.h"

/* The bytes before the first of the characters `stops` that has no backslash, or before the end. */
size_t span_before(const char *text, const char *stops);

/* The library's name for the first `length` bytes of `text`. The caller frees it. */
char *read_name(const char *text, size_t length);

/* Likewise, for a name that should be among `fields`. It may lack its backslashes, and it may have
 * spaces around it, unless it then names another field. */
char *find_name(const char *text, size_t length, const rr_field *fields, size_t count);

/* For messages: a name with slashes, as in the library's own, and a type such as "float32[3]". */
struct phrase name_phrase(const char *name, size_t length);
struct phrase type_phrase(const rr_field *field);

#endif
