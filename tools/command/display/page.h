/* Lines of text, each with a tone, on their way to the standard output or to the screen. */
#ifndef COMMAND_PAGE_H
#define COMMAND_PAGE_H

#include "base/text.h"

enum tone {
    PLAIN,
    HEADING,
    GOOD,
    WARNING,
    BAD,
};

struct line {
    enum tone tone;
    char *text; /* printable */
};

/* Starts zeroed, but for its width. */
struct page {
    int columns; /* where paragraphs wrap; 0 for nowhere */
    struct line *lines;
    size_t count, capacity;
};

/* A page as wide as the terminal, or one that never wraps if the output is not a terminal. */
struct page page_for_output(void);

PRINTF(3) void add_line(struct page *page, enum tone tone, const char *format, ...);

/* Wraps the text at spaces, indented to stand clear of `label`. */
PRINTF(4)
void add_paragraph(struct page *page, enum tone tone, const char *label, const char *format, ...);

/* Prints the lines, then clears the page. */
void print_page(struct page *page);
void clear_page(struct page *page);

#endif
