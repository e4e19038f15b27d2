/* Reads numbers as people type them, and as the command prints them: "578,000", "1_000", "2k",
 * "13.1 GiB", "10min". What could mean two things, such as "1,5", is refused. */
#ifndef COMMAND_QUANTITY_H
#define COMMAND_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

/* Each returns whether the whole text is such a quantity. None takes a minus sign. */
bool read_count(const char *text, uint64_t *count); /* a whole number below 2^62 */
bool read_bytes(const char *text, uint64_t *bytes); /* likewise, but "13.1 GiB" is rounded */
bool read_time(const char *text, double *seconds);  /* also in parts, as "1h30m" */
bool read_octal(const char *text, uint64_t *number);

/* Whether a word is a unit of any of these. */
bool is_unit(const char *word);

#endif
