/* Text for people: numbers, and users' names made safe for a terminal. */
#ifndef COMMAND_TEXT_H
#define COMMAND_TEXT_H

#include "base/process.h"

#include <stdarg.h>
#include <stdint.h>

void text_init(void);

/* Whether NO_COLOR and TERM allow colour, and the output is a terminal. */
bool wants_colour(void);

/* Formats, with control characters and whatever is not UTF-8 shown as \xNN. The caller frees. */
__attribute__((format(printf, 1, 0))) char *format_printable(const char *format, va_list values);
PRINTF(1) char *printable(const char *format, ...);

/* Prints a line with users' text in it, at once. */
PRINTF(1) void print_line(const char *format, ...);

/* Of printable text: the columns that it takes, and how many of its bytes fit in `columns`. */
int text_columns(const char *text);
size_t text_fitting(const char *text, int columns);

/* Returned by value, so that `grouped(n).text` can be an argument. Long text is cut. */
struct phrase {
    char text[1024];
};

PRINTF(1) struct phrase phrase(const char *format, ...);
PRINTF(2) void extend_phrase(struct phrase *start, const char *format, ...);

struct phrase grouped(int64_t number);                   /* "1,000,000" */
struct phrase counted(int64_t number, const char *noun); /* "1 row", "2,000 rows" */
struct phrase rounded(double number);                    /* "12.3M" */
struct phrase in_bytes(double bytes);                    /* "13.1 GiB" */
struct phrase in_time(double seconds);                   /* "5 min" */
struct phrase padded(const char *text, int columns);     /* printable, and exactly that wide */
struct phrase shell_word(const char *text);              /* quoted if a shell needs that */
struct phrase bar(double fraction, int columns);
struct phrase sparkline(const double *values, int count, int columns); /* the newest are last */

#endif
