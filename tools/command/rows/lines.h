/* Splits input into lines of UTF-8, each as soon as its end arrives.
 *
 * A line ends in LF, CRLF or CR, or with the input. A byte-order mark may announce UTF-16 or
 * UTF-32. Blank lines and comments are passed over, and so is the padding around a line. */
#ifndef COMMAND_LINES_H
#define COMMAND_LINES_H

#include "base/text.h"
#include "rows/bytes.h"

#include <iconv.h>

/* Set `fd` and `limit`, and zero the rest. */
struct lines {
    int fd;
    uint64_t limit;  /* the most bytes of UTF-8 in a line */
    uint64_t number; /* of the line that was returned or refused last, from 1 */

    struct bytes raw; /* read, but not yet decoded */
    bool started;     /* the encoding is known */
    iconv_t decoder;  /* NULL for UTF-8 */
    struct bytes text;
    size_t start;    /* of the next line in `text` */
    size_t searched; /* from `start` to here, no line ends */
    bool after_cr;
    bool ended;
    struct phrase failure; /* why the input ends after `text`, unless that is its proper end */
};

enum line_status {
    LINE_READY,
    LINE_PENDING, /* call lines_fill() */
    LINE_END,
    LINE_REFUSED, /* `failure` says why */
};

/* Never waits. The line lasts until the next lines_fill(). */
enum line_status lines_next(struct lines *lines, const char **line, size_t *size);

/* Waits for more input. */
void lines_fill(struct lines *lines);

void lines_free(struct lines *lines);

#endif
