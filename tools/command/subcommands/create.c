/* `replayring create`: makes an empty table of plain rows. */
#include "base/command.h"
#include "base/tables.h"
#include "rows/names.h"
#include "rows/spec.h"

#include <stdlib.h>
#include <string.h>

static void flag_count(const struct arguments *arguments, const char *name, int most,
                       uint32_t *count)
{
    int number = (int)*count;
    flag_integer(arguments, name, most, &number);
    *count = (uint32_t)number;
}

static rr_create_opts read_options(const struct arguments *arguments)
{
    rr_create_opts opts = RR_CREATE_OPTS_INIT;
    opts.name = as_name(arguments->operands[0]);
    opts.file = as_file(arguments->operands[0]);
    opts.if_exists = flag_value(arguments, "replace")    ? RR_IF_EXISTS_REPLACE
                     : flag_value(arguments, "exist-ok") ? RR_IF_EXISTS_OPEN
                                                         : RR_IF_EXISTS_ERROR;
    flag_bytes(arguments, "memory", &opts.memory);
    flag_bytes(arguments, "block-bytes", &opts.block_bytes);
    flag_count(arguments, "writers", RR_MAX_RINGS, &opts.writers);
    flag_count(arguments, "streams", RR_MAX_RINGS, &opts.streams);
    flag_count(arguments, "readers", RR_MAX_READERS, &opts.readers);
    flag_count(arguments, "leases", RR_MAX_LEASES, &opts.leases);
    flag_mode(arguments, "mode", &opts.mode);
    flag_group(arguments, "group", &opts.group);
    opts.prioritized = flag_value(arguments, "prioritized");
    opts.remote = flag_value(arguments, "remote");
    return opts;
}

/* Splits a list at its commas. The caller frees each name, and the array. */
static char **read_consumers(const char *list, uint32_t *count)
{
    char **names = allocated(calloc(strlen(list) + 1, sizeof *names));
    do {
        list += strspn(list, " ");
        size_t length = strcspn(list, ",");
        size_t kept = length;
        while (kept && list[kept - 1] == ' ')
            kept--;
        names[(*count)++] = allocated(strndup(list, kept));
        list += length;
    } while (*list++);
    return names;
}

static int read_fields(const struct arguments *arguments, rr_field *fields)
{
    for (int i = 1; i < arguments->count; i++) {
        const char *word = arguments->operands[i];
        rr_field *field = &fields[i - 1];
        struct phrase problem;
        if (!read_field_spec(word, field, &problem))
            return fail_usage(arguments->command, "\"%s\": %s", word, problem.text);
        if ((field->compress || field->shape[0] == RR_VARIABLE) && !flag_value(arguments, "memory"))
            return fail_usage(arguments->command,
                              "\"%s\": its values differ in size, so say how many bytes to set "
                              "aside for them all, such as --memory 64M",
                              word);
    }
    return EXIT_SUCCESS;
}

static int create(const rr_field *fields, size_t count, uint64_t capacity,
                  const rr_create_opts *opts)
{
    rr_table *table = NULL;
    int status = rr_create(fields, count, capacity, opts, &table);
    bool is_taken = status == RR_EXISTS && opts->if_exists == RR_IF_EXISTS_ERROR;
    if (is_taken && opts->file)
        return fail("%s exists; choose another path, or if it is a table, give --replace or "
                    "--exist-ok",
                    opts->file);
    if (is_taken)
        return fail("table \"%s\" exists; choose another name, or give --replace or --exist-ok",
                    opts->name);
    if (status != RR_OK)
        return fail_in_library();
    rr_close(table);
    return EXIT_SUCCESS;
}

static int run(const struct arguments *arguments)
{
    uint64_t capacity = 0;
    flag_rows(arguments, "capacity", &capacity);
    rr_create_opts opts = read_options(arguments);
    if (flag_value(arguments, "replace") && flag_value(arguments, "exist-ok"))
        return fail_usage(arguments->command, "choose one of --replace and --exist-ok");
    const char *list = flag_value(arguments, "consumers");
    char **consumers = list ? read_consumers(list, &opts.consumer_count) : NULL;
    opts.consumers = (const char *const *)consumers;

    size_t count = (size_t)arguments->count - 1;
    rr_field *fields = allocated(calloc(count, sizeof *fields));
    int status = read_fields(arguments, fields);
    if (status == EXIT_SUCCESS && !capacity)
        status = fail_usage(arguments->command,
                            "say how many rows the table holds, such as --capacity 1M");
    if (status == EXIT_SUCCESS)
        status = create(fields, count, capacity, &opts);

    for (size_t i = 0; i < count; i++)
        free((char *)fields[i].name);
    for (uint32_t i = 0; consumers && i < opts.consumer_count; i++)
        free(consumers[i]);
    free(fields);
    free(consumers);
    return status;
}

const struct command create_command = {
    .name = "create",
    .operands = "NAME FIELD...",
    .summary = "Make a table, of fields such as t:int64 'accel:float32[3]' note:text",
    .flags = {{"capacity", "ROWS", "how many rows it holds; this must be given"},
              {"memory", "BYTES", "set aside for text, variable-length and compressed values"},
              {"block-bytes", "N", "the most that one row may take of that memory"},
              {"writers", "N", "seats, one for each process that adds rows (default 1)"},
              {"streams", "N", "rings for each seat (default 1)"},
              {"consumers", "A,B", "the names of followers that writers wait for"},
              {"readers", "N", "slots for samplers and followers (default 256)"},
              {"leases", "N", "how many leases may be held at once (default none)"},
              {"prioritized", NULL, "give each row a priority"},
              {"remote", NULL, "let its seats take rows from other hosts"},
              {"mode", "OCTAL", "the table's permissions (default 600)"},
              {"group", "GROUP", "the group that those are for, by name or number"},
              {"replace", NULL, "take the name of a table that exists"},
              {"exist-ok", NULL, "keep a table that exists, if it is the same"}},
    .run = run,
};
