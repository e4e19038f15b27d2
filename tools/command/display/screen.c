/* Draws pages and reads keys, with ncurses. */
#include "display/screen.h"

#include "base/command.h"

#include <curses.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

static SCREEN *terminal;
static attr_t tone_attributes[BAD + 1] = {[HEADING] = A_BOLD, [BAD] = A_BOLD};

static void choose_colours(void)
{
    static const short colours[] = {
        [GOOD] = COLOR_GREEN, [WARNING] = COLOR_YELLOW, [BAD] = COLOR_RED};
    if (!wants_colour() || !has_colors() || start_color() == ERR)
        return;
    short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
    for (int tone = GOOD; tone <= BAD; tone++) {
        init_pair((short)tone, colours[tone], background);
        tone_attributes[tone] |= COLOR_PAIR(tone);
    }
}

int open_screen(void)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return fail("top needs a terminal; `replayring stats` does not");
    /* The ncurses in a wheel would look only where it was built. The empty entry is that place. */
    setenv("TERMINFO_DIRS", ":/etc/terminfo:/lib/terminfo:/usr/share/terminfo", false);
    terminal = newterm(NULL, stdout, stdin);
    if (!terminal)
        return fail("the terminal type \"%s\" is not known here; try TERM=xterm",
                    getenv("TERM") ? getenv("TERM") : "");
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    curs_set(0);
    choose_colours();
    return EXIT_SUCCESS;
}

void close_screen(void)
{
    endwin();
    delscreen(terminal);
}

int screen_rows(void)
{
    return LINES;
}

int screen_columns(void)
{
    return COLS;
}

void clear_screen_rows(void)
{
    erase();
}

static void draw(int row, const char *text, attr_t attributes)
{
    attrset(attributes);
    mvaddnstr(row, 0, text, (int)text_fitting(text, COLS));
}

void draw_lines(int row, const struct page *page, size_t first, int count)
{
    for (int i = 0; i < count && first + i < page->count && row + i < LINES; i++)
        draw(row + i, page->lines[first + i].text, tone_attributes[page->lines[first + i].tone]);
}

void draw_status(const char *text)
{
    draw(LINES - 1, text, A_NORMAL);
    mvchgat(LINES - 1, 0, -1, A_REVERSE, 0, NULL);
}

void show_screen(void)
{
    refresh();
}

static bool hung_up(void)
{
    struct pollfd input = {.fd = STDIN_FILENO};
    return poll(&input, 1, 0) > 0;
}

enum action await_action(double seconds)
{
    static const struct {
        int keys[3];
        enum action action;
    } bindings[] = {
        {{'q', 'Q'}, QUIT},
        {{'\t', KEY_RIGHT, 'l'}, NEXT_TABLE},
        {{KEY_BTAB, KEY_LEFT, 'h'}, PREVIOUS_TABLE},
        {{KEY_DOWN, 'j'}, LINE_DOWN},
        {{KEY_UP, 'k'}, LINE_UP},
        {{KEY_NPAGE, ' '}, PAGE_DOWN},
        {{KEY_PPAGE, 'b'}, PAGE_UP},
        {{KEY_HOME, 'g'}, TO_START},
        {{KEY_END, 'G'}, TO_END},
    };
    /* ncurses may resume its wait after a signal, so a long wait would delay Ctrl-C. */
    timeout(seconds > 0.25 ? 250 : seconds > 0 ? (int)(seconds * 1000) + 1 : 0);
    int key = getch();
    for (size_t i = 0; key > 0 && i < COUNT_OF(bindings); i++)
        for (size_t k = 0; k < COUNT_OF(bindings[i].keys); k++)
            if (bindings[i].keys[k] == key)
                return bindings[i].action;
    return hung_up() ? QUIT : NO_ACTION;
}
