/* `replayring put`: adds a row for each line of JSON, as it arrives. */
#include "base/command.h"
#include "base/quantity.h"
#include "base/tables.h"
#include "rows/lines.h"
#include "rows/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define MAX_LINE (64 << 20)

struct putting {
    rr_table *table;
    rr_writer *writer;
    rr_write_opts write;
    struct parser *parser;
    struct lines lines;
    uint64_t added;
    bool told_of_wait;
};

static int stop_at(const struct putting *putting, uint64_t line, const char *problem)
{
    return fail("line %" PRIu64 ": %s; %s added", line, problem,
                putting->added == 1
                    ? "1 row was"
                    : phrase("%s rows were", grouped((int64_t)putting->added).text).text);
}

/* Without this, a writer that a consumer holds back would seem to hang. */
static bool tell_of_wait(void *context, const char *reason, int64_t waited_ns)
{
    struct putting *putting = context;
    if (waited_ns >= RR_SECOND && !putting->told_of_wait) {
        fail("line %" PRIu64 " is waiting: %s", putting->lines.number, reason);
        putting->told_of_wait = true;
    }
    return rr_removed(putting->table);
}

static int add_lines(struct putting *putting)
{
    static const char removed[] = "the table was removed or replaced";
    struct lines *lines = &putting->lines;
    /* Looking for the table takes a system call, so it is done once for each read of the input. */
    for (bool looked = false;;) {
        const char *line;
        size_t size;
        enum line_status status = lines_next(lines, &line, &size);
        if (status == LINE_END)
            return EXIT_SUCCESS;
        if (status == LINE_REFUSED)
            return stop_at(putting, lines->number, lines->failure.text);
        if (status == LINE_PENDING) {
            lines_fill(lines);
            looked = false;
            continue;
        }
        if (!looked && rr_removed(putting->table))
            return stop_at(putting, lines->number, removed);
        looked = true;

        struct phrase problem;
        const rr_buf *values = parse_row(putting->parser, line, size, &problem);
        if (!values)
            return stop_at(putting, lines->number, problem.text);
        size_t count;
        rr_table_fields(putting->table, &count);
        int added = rr_add(putting->writer, values, count, &putting->write);
        if (added != RR_OK)
            return stop_at(putting, lines->number,
                           added == RR_INTERRUPTED ? removed : rr_last_error());
        putting->added++;
    }
}

static int put_into_table(struct putting *putting, const rr_writer_opts *seat)
{
    const rr_create_opts *config = rr_table_opts(putting->table);
    if (config->episodes)
        return fail(
            "table \"%s\" holds episodes, and put adds only plain rows: a line does not say "
            "where an episode starts or is cut; write it from C or Python",
            config->name);
    if (putting->write.stream >= config->streams)
        return fail("there is no stream %u: table \"%s\" has %s for each seat, numbered from 0",
                    putting->write.stream, config->name, counted(config->streams, "stream").text);
    if (rr_writer_open(putting->table, seat, &putting->writer) != RR_OK)
        return fail_in_library();
    size_t count;
    const rr_field *fields = rr_table_fields(putting->table, &count);
    putting->parser = parser_new(fields, count);
    rr_set_wait_hook(tell_of_wait, putting);
    int status = add_lines(putting);
    rr_set_wait_hook(NULL, NULL);
    parser_free(putting->parser);
    rr_writer_close(putting->writer);
    return status;
}

static int32_t flag_index(const struct arguments *arguments, const char *name, int32_t otherwise)
{
    const char *value = flag_value(arguments, name);
    uint64_t index = 0;
    if (value && !(read_count(value, &index) && index < RR_MAX_RINGS))
        exit(fail_usage(arguments->command, "--%s takes a number from 0 to %d, not \"%s\"", name,
                        RR_MAX_RINGS - 1, value));
    return value ? (int32_t)index : otherwise;
}

static int run(const struct arguments *arguments)
{
    struct putting putting = {
        .write = RR_WRITE_OPTS_INIT,
        .lines = {.fd = STDIN_FILENO, .limit = MAX_LINE},
    };
    rr_writer_opts seat = RR_WRITER_OPTS_INIT;
    seat.index = flag_index(arguments, "writer", RR_ANY_SEAT);
    putting.write.stream = (uint32_t)flag_index(arguments, "stream", 0);
    flag_bytes(arguments, "max-line", &putting.lines.limit);

    const char *path = arguments->count > 1 ? arguments->operands[1] : "-";
    if (strcmp(path, "-") != 0 && (putting.lines.fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return fail("cannot open %s: %s", path, strerror(errno));
    if (open_by_word(arguments->operands[0], NULL, &putting.table) != RR_OK)
        return fail_in_library();
    int status = put_into_table(&putting, &seat);
    lines_free(&putting.lines);
    rr_close(putting.table);
    return status;
}

const struct command put_command = {
    .name = "put",
    .operands = "NAME [FILE]",
    .summary = "Add a row for each line of JSON in a file, or on the standard input",
    .flags = {{"writer", "SEAT", "the seat to take, from 0 (default: any that is free)"},
              {"stream", "N", "the seat's stream to add to (default 0)"},
              {"max-line", "BYTES", "refuse a longer line (default 64M)"}},
    .run = run,
};
