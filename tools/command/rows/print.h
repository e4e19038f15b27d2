/* Writes a row as one object of strict JSON, with nothing in it that a terminal would obey. */
#ifndef COMMAND_PRINT_H
#define COMMAND_PRINT_H

#include "replayring.h"
#include "rows/bytes.h"

struct printer;

/* The fields must last as long as the printer. */
struct printer *printer_new(const rr_field *fields, size_t count);
void printer_free(struct printer *printer);

/* Appends row number `row` of buffers such as rr_read() fills, and no newline. */
void print_row(const struct printer *printer, const rr_buf *columns, size_t row, struct bytes *out);

#endif
