/* Collects lines, wraps paragraphs, and prints them in colour. */
#include "display/page.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct page page_for_output(void)
{
    struct winsize size;
    return (struct page){.columns = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0};
}

void add_line(struct page *page, enum tone tone, const char *format, ...)
{
    if (page->count == page->capacity) {
        page->capacity = 2 * page->capacity + 32;
        page->lines = allocated(reallocarray(page->lines, page->capacity, sizeof *page->lines));
    }
    va_list values;
    va_start(values, format);
    char *text = format_printable(format, values);
    va_end(values);
    for (size_t end = strlen(text); end > 0 && text[end - 1] == ' '; end--)
        text[end - 1] = '\0';
    page->lines[page->count++] = (struct line){tone, text};
}

/* The bytes of `text` that go on a line: whole words, unless the first is too long. */
static size_t first_line(const char *text, int columns)
{
    size_t fitting = text_fitting(text, columns);
    if (!text[fitting])
        return fitting;
    const char *space = memrchr(text, ' ', fitting + 1);
    return space && space > text ? (size_t)(space - text) : fitting;
}

void add_paragraph(struct page *page, enum tone tone, const char *label, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = format_printable(format, values);
    va_end(values);
    int indent = text_columns(label);
    bool wraps = page->columns >= indent + 10;
    for (const char *rest = text; *rest; label = "") {
        size_t bytes = wraps ? first_line(rest, page->columns - indent) : strlen(rest);
        add_line(page, tone, "%-*s%.*s", indent, label, (int)bytes, rest);
        rest += bytes + strspn(rest + bytes, " ");
    }
    free(text);
}

void print_page(struct page *page)
{
    static const char *const codes[] = {
        [HEADING] = "1", [GOOD] = "32", [WARNING] = "33", [BAD] = "1;31"};
    bool colour = wants_colour();
    for (size_t i = 0; i < page->count; i++) {
        const struct line *line = &page->lines[i];
        if (colour && line->tone != PLAIN)
            printf("\033[%sm%s\033[0m\n", codes[line->tone], line->text);
        else
            puts(line->text);
    }
    clear_page(page);
}

void clear_page(struct page *page)
{
    for (size_t i = 0; i < page->count; i++)
        free(page->lines[i].text);
    free(page->lines);
    *page = (struct page){.columns = page->columns};
}
