/* The command reads any bytes as lines of JSON, and any word as a field. A row that it accepts is
 * printed as a line that gives the same row. */
#include "fuzz.h"

#include "rows/lines.h"
#include "rows/parse.h"
#include "rows/print.h"
#include "rows/spec.h"

#include <sys/mman.h>
#include <unistd.h>

static const char *const words[] = {"t:uint64", "v:float16[any,2]", "n/p/0:bool", "n/p/1:float64",
                                    "s:text"};

static void read_line(struct parser *parser, const struct printer *printer, const char *line,
                      size_t size)
{
    /* The copy is exact, so that the sanitizer sees a step past its end. */
    line = memcpy(new_zeroed(size, 1), line, size);
    struct phrase problem = {""};
    const rr_buf *values = parse_row(parser, line, size, &problem);
    CHECK(values || *problem.text);
    if (!values)
        return;
    struct bytes first = {0}, second = {0};
    print_row(printer, values, 0, &first);
    for (size_t i = 0; i < first.size; i++)
        CHECK((unsigned char)first.data[i] >= ' ' && first.data[i] != 0x7f);
    values = parse_row(parser, first.data, first.size, &problem);
    CHECKF(values, "%s", problem.text);
    print_row(printer, values, 0, &second);
    CHECK(first.size == second.size && memcmp(first.data, second.data, first.size) == 0);
    free(first.data);
    free(second.data);
}

static void read_lines(struct input *input, const rr_field *fields, size_t count)
{
    struct lines lines = {.fd = memfd_create("lines", 0), .limit = take_rarely(input) ? 50 : 5000};
    EQ(pwrite(lines.fd, input->data, input->size, 0), input->size);
    struct parser *parser = parser_new(fields, count);
    struct printer *printer = printer_new(fields, count);
    enum line_status status;
    do {
        const char *line;
        size_t size;
        status = lines_next(&lines, &line, &size);
        if (status == LINE_PENDING)
            lines_fill(&lines);
        if (status == LINE_READY)
            read_line(parser, printer, line, size);
    } while (status == LINE_PENDING || status == LINE_READY);
    CHECK(status == LINE_END || *lines.failure.text);
    printer_free(printer);
    parser_free(parser);
    lines_free(&lines);
    close(lines.fd);
}

void fuzz(struct input *input)
{
    struct phrase problem = {""};
    rr_field fields[COUNT(words)];
    for (size_t i = 0; i < COUNT(words); i++)
        CHECK(read_field_spec(words[i], &fields[i], &problem));
    read_lines(input, fields, COUNT(words));
    for (size_t i = 0; i < COUNT(words); i++)
        free((char *)fields[i].name);

    char *word = new_zeroed(input->size + 1, 1);
    take_bytes(input, word, input->size);
    problem = (struct phrase){""};
    CHECK(read_field_spec(word, fields, &problem) || *problem.text);
    free((char *)fields[0].name);
}
