/* `replayring tail`: chooses which of a table's rows to print. */
#include "base/command.h"
#include "base/quantity.h"
#include "base/tables.h"
#include "rows/names.h"
#include "rows/numbers.h"
#include "support/listing.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_ROWS 10

/* How many rows before its end to start in each ring. */
static uint64_t flag_newest(const struct arguments *arguments)
{
    const char *value = flag_value(arguments, "rows");
    if (flag_value(arguments, "since") && value)
        exit(fail_usage(arguments->command, "choose one of -n and --since"));
    if (flag_value(arguments, "since") || (value && is_word(value, "all")))
        return UINT64_MAX;
    uint64_t rows = DEFAULT_ROWS;
    /* To tail(1), a plus sign counts from the start, which in a ring keeps moving. */
    if (value && (strchr(value, '+') == value || !read_count(value, &rows)))
        exit(fail_usage(arguments->command,
                        "-n takes a number of rows such as 5 or 1k, or \"all\", not \"%s\"",
                        value));
    return rows;
}

/* The caller frees the seats. */
static uint32_t *flag_seats(const struct arguments *arguments, size_t *count)
{
    const char *list = flag_value(arguments, "writers");
    if (!list)
        return NULL;
    uint32_t *seats = allocated(calloc(strlen(list) + 1, sizeof *seats));
    do {
        int length = (int)strcspn(list, ",");
        uint64_t seat;
        if (!read_count(phrase("%.*s", length, list).text, &seat) || seat >= RR_MAX_RINGS) {
            free(seats);
            exit(fail_usage(arguments->command, "--writers takes seats such as 0,2, not \"%s\"",
                            flag_value(arguments, "writers")));
        }
        seats[(*count)++] = (uint32_t)seat;
        list += length;
    } while (*list++);
    return seats;
}

/* The caller frees each name, and the array. */
static char **read_names(const char *list, const rr_field *outputs, size_t output_count,
                         size_t *count)
{
    char **names = allocated(calloc(strlen(list) + 1, sizeof *names));
    do {
        size_t length = span_before(list, ",");
        names[(*count)++] = find_name(list, length, outputs, output_count);
        list += length;
    } while (*list++);
    return names;
}

static int open_follower(const struct arguments *arguments, struct listing *listing)
{
    const rr_field *outputs;
    size_t output_count;
    if (rr_latest_outputs(listing->table, &outputs, &output_count) != RR_OK)
        return fail_in_library();
    rr_follower_opts opts = RR_FOLLOWER_OPTS_INIT;
    uint32_t *seats = flag_seats(arguments, &opts.writer_count);
    const char *list = flag_value(arguments, "fields");
    char **names = list ? read_names(list, outputs, output_count, &opts.field_count) : NULL;
    opts.writers = seats;
    opts.fields = (const char *const *)names;
    int status = rr_follower_open(listing->table, &opts, &listing->follower);
    for (size_t i = 0; names && i < opts.field_count; i++)
        free(names[i]);
    free(names);
    free(seats);
    return status == RR_OK ? EXIT_SUCCESS : fail_in_library();
}

static int seek_since(const struct arguments *arguments, const struct listing *listing)
{
    const char *since = flag_value(arguments, "since");
    const char *equals = strrchr(since, '=');
    if (!equals)
        return fail_usage(arguments->command,
                          "--since takes FIELD=VALUE, such as t=1500, not \"%s\"", since);
    size_t count;
    const rr_field *fields = rr_table_fields(listing->table, &count);
    char *name = find_name(since, (size_t)(equals - since), fields, count);
    int index = rr_field_index(fields, count, name);
    free(name);
    if (index < 0)
        return fail("--since: %s; `replayring stats` lists the fields", rr_last_error());

    rr_dtype dtype = fields[index].dtype;
    uint64_t value;
    enum fit fit = store_text(equals + 1, dtype, &value);
    if (fit != FITS)
        return fail_usage(arguments->command, "--since: \"%s\" %s", equals + 1,
                          misfit_phrase(fit, dtype).text);
    rr_buf at_least = {&value, rr_dtype_size(dtype)};
    if (rr_seek_value(listing->follower, fields[index].name, at_least) != RR_OK)
        return fail_in_library();
    return EXIT_SUCCESS;
}

static int run(const struct arguments *arguments)
{
    uint64_t newest = flag_newest(arguments);
    struct listing listing = {.with_ids = flag_value(arguments, "ids")};
    rr_open_opts opts = RR_OPEN_OPTS_INIT;
    opts.monitor = true;
    if (open_by_word(arguments->operands[0], &opts, &listing.table) != RR_OK)
        return fail_in_library();

    int status = open_follower(arguments, &listing);
    if (status == EXIT_SUCCESS && flag_value(arguments, "since"))
        status = seek_since(arguments, &listing);
    else if (status == EXIT_SUCCESS && rr_seek_newest(listing.follower, newest) != RR_OK)
        status = fail_in_library();
    if (status == EXIT_SUCCESS)
        status = list_rows(&listing, newest, flag_value(arguments, "follow"));
    rr_follower_close(listing.follower);
    rr_close(listing.table);
    return status;
}

const struct command tail_command = {
    .name = "tail",
    .operands = "NAME",
    .summary = "Print a table's newest rows as lines of JSON, and hold nobody up",
    .flags = {{"rows", "N", "or -n: how many of each ring, or \"all\" (default 10)"},
              {"follow", NULL, "or -f: go on to print rows as they come"},
              {"since", "FIELD=V", "start where a field that never decreases reaches V"},
              {"fields", "A,B", "only these fields; a slash nests, as in obs/speed"},
              {"writers", "SEATS", "only the rows of these seats, such as 0,2"},
              {"ids", NULL, "print {\"id\", \"writer\", \"stream\", \"row\"} for each row"}},
    .letters = "nf",
    .run = run,
};
