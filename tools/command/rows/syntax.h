/* Reads one line as JSON, with jansson, and keeps the numbers that jansson would refuse or change.
 *
 * Those are integers past int64, reals past a double, the -0 that jq writes for -0.0, and the bare
 * NaN and Infinity of Python and printf(). Each is rewritten as {"": "its text"}. No field has an
 * empty name, so that cannot be taken for a field, nor for the value of a text field.
 *
 * A comma after the last value of an array, an object or the line is passed over. */
#ifndef COMMAND_SYNTAX_H
#define COMMAND_SYNTAX_H

#include "base/text.h"
#include "rows/bytes.h"

#include <jansson.h>

/* Returns a new reference to an object; or NULL, and `problem` says why. The caller keeps `scratch`
 * from line to line. */
json_t *read_object(const char *line, size_t size, struct bytes *scratch, struct phrase *problem);

/* The text of a number that was kept as above, or NULL for any other value. */
const char *kept_number(const json_t *value);

#endif
