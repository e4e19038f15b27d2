/* The terminal that `top` draws on. All use of ncurses is behind this header. */
#ifndef COMMAND_SCREEN_H
#define COMMAND_SCREEN_H

#include "display/page.h"

enum action {
    NO_ACTION, /* the time ran out, a signal came or the size changed */
    QUIT,
    NEXT_TABLE,
    PREVIOUS_TABLE,
    LINE_DOWN,
    LINE_UP,
    PAGE_DOWN,
    PAGE_UP,
    TO_START,
    TO_END,
};

/* Returns an exit status, and has said why if it is not 0. */
int open_screen(void);
void close_screen(void);

int screen_rows(void);
int screen_columns(void);

void clear_screen_rows(void);
/* Draws `count` lines from `first` on, as far as the page and the screen go. */
void draw_lines(int row, const struct page *page, size_t first, int count);
void draw_status(const char *text);
void show_screen(void);

enum action await_action(double seconds);

#endif
