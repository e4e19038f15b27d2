/* Turns a line of JSON into the values of a row. Nothing is filled in or ignored. */
#ifndef COMMAND_PARSE_H
#define COMMAND_PARSE_H

#include "base/text.h"
#include "replayring.h"

struct parser;

/* The fields must last as long as the parser. */
struct parser *parser_new(const rr_field *fields, size_t count);
void parser_free(struct parser *parser);

/* Returns the buffers for rr_add(), which last until the next call; or NULL, and `problem` says
 * why. The line must not be empty. */
const rr_buf *parse_row(struct parser *parser, const char *line, size_t size,
                        struct phrase *problem);

#endif
