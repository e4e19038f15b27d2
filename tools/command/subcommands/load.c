/* `replayring load`: makes a table of a checkpoint. */
#include "base/quantity.h"
#include "base/tables.h"
#include "support/transfer.h"

#include <stdio.h>
#include <stdlib.h>

static void flag_numa(const struct arguments *arguments, rr_load_opts *opts, uint32_t *node)
{
    static const char *const placements[] = {"auto", "none", "local", "interleave"};
    const char *value = flag_value(arguments, "numa");
    for (opts->numa = RR_NUMA_AUTO; opts->numa < RR_NUMA_NODES; opts->numa++) {
        if (!value || is_word(value, placements[opts->numa]))
            return;
    }
    uint64_t number;
    if (!read_count(value, &number) || number > INT32_MAX)
        exit(fail_usage(arguments->command,
                        "--numa takes auto, none, local, interleave or a node, not \"%s\"", value));
    *node = (uint32_t)number;
    opts->nodes = node;
    opts->node_count = 1;
}

static int run(const struct arguments *arguments)
{
    uint32_t node;
    rr_load_opts opts = RR_LOAD_OPTS_INIT;
    const char *word = arguments->operands[1];
    opts.name = as_name(word);
    opts.file = as_file(word);
    opts.if_exists = flag_value(arguments, "replace") ? RR_IF_EXISTS_REPLACE : RR_IF_EXISTS_ERROR;
    flag_rows(arguments, "capacity", &opts.capacity);
    flag_bytes(arguments, "memory", &opts.memory);
    flag_mode(arguments, "mode", &opts.mode);
    flag_group(arguments, "group", &opts.group);
    opts.huge_pages = flag_value(arguments, "huge-pages");
    flag_numa(arguments, &opts, &node);

    rr_table *table;
    struct transfer transfer;
    transfer_begin(&transfer, arguments, "loading");
    int status = rr_load(arguments->operands[0], &opts, &transfer.opts, &table);
    rr_close(table);
    transfer_end(&transfer);
    if (status == RR_EXISTS && opts.file && opts.if_exists == RR_IF_EXISTS_ERROR)
        return fail("%s exists; choose another path, or if it is a table, give --replace", word);
    if (status == RR_EXISTS && opts.name)
        return fail("table \"%s\" exists; choose another name, or give --replace", word);
    if (status != RR_OK)
        return fail_in_library();
    const rr_checkpoint_result *result = &transfer.result;
    struct phrase dropped = {""};
    if (result->missed)
        dropped = phrase("; %s did not fit", counted((int64_t)result->missed, "older row").text);
    print_line("loaded %s into table \"%s\": read %s%s", counted((int64_t)result->rows, "row").text,
               word, transfer_summary(&transfer).text, dropped.text);
    clearerr(stdout); /* the table stands, whether or not anybody hears of it */
    return EXIT_SUCCESS;
}

const struct command load_command = {
    .name = "load",
    .operands = "DIR NAME",
    .summary = "Make a table of a checkpoint",
    .flags = {{"replace", NULL, "take the name of a table that exists"},
              {"capacity", "ROWS", "in place of the saved one; the newest rows are kept"},
              {"memory", "BYTES", "for compressed and variable-length values, likewise"},
              {"mode", "OCTAL", "the table's permissions (default 600)"},
              {"group", "GROUP", "the group that those are for, by name or number"},
              {"numa", "WHERE", "auto (the default), none, local, interleave or a node"},
              {"huge-pages", NULL, "slower to load, and faster to sample"},
              IO_FLAG},
    .run = run,
};
