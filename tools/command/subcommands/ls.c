/* `replayring ls`: lists the tables. */
#include "base/command.h"
#include "monitor/findings.h"

#include <stdio.h>
#include <stdlib.h>

#define LINE_FORMAT "%s%*s %13s %13s %10s %7s %7s  %s"

static int print_names(void)
{
    char **names;
    if (rr_list(&names) != RR_OK)
        return fail_in_library();
    for (char **name = names; *name; name++) {
        char *safe = printable("%s", *name);
        puts(safe);
        free(safe);
    }
    rr_free(names);
    return EXIT_SUCCESS;
}

static struct phrase running_among(const json_t *clients)
{
    int64_t running = 0;
    FOR_EACH (client, clients)
        running += is_running(client);
    return grouped(running);
}

static void print_tables(const json_t *snapshots)
{
    int widest = 4;
    FOR_EACH (stats, snapshots)
        if (text_columns(text_at(stats, "name")) > widest)
            widest = text_columns(text_at(stats, "name"));

    struct page page = {0};
    add_line(&page, HEADING, LINE_FORMAT, "NAME", widest - 4, "", "SIZE", "CAPACITY", "MEMORY",
             "WRITERS", "READERS", "STATE");
    FOR_EACH (stats, snapshots) {
        const char *name = text_at(stats, "name");
        int gap = widest - text_columns(name);
        enum tone tone;
        struct phrase state = state_of(stats, &tone);
        if (member(stats, "error"))
            add_line(&page, tone, "%s%*s %s: %s", name, gap, "", state.text,
                     text_at(stats, "error"));
        else
            add_line(
                &page, tone, LINE_FORMAT, name, gap, "", grouped(integer_at(stats, "size")).text,
                grouped(integer_at(stats, "capacity")).text, in_bytes(real_at(stats, "bytes")).text,
                running_among(member(stats, "writers")).text,
                running_among(member(stats, "readers")).text, state.text);
    }
    print_page(&page);
}

static int run(const struct arguments *arguments)
{
    if (flag_value(arguments, "names"))
        return flag_value(arguments, "json")
                   ? fail_usage(arguments->command, "choose one of --json and --names")
                   : print_names();
    json_t *snapshots = take_snapshots();
    if (!snapshots)
        return fail_in_library();
    if (flag_value(arguments, "json"))
        print_json(snapshots);
    else
        print_tables(snapshots);
    json_decref(snapshots);
    return EXIT_SUCCESS;
}

const struct command ls_command = {
    .name = "ls",
    .operands = "",
    .summary = "List the tables",
    .flags = {{"json", NULL, "print an array of their stats"},
              {"names", NULL, "print only their names, one to a line"}},
    .run = run,
};
