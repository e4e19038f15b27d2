/* `replayring stats`: describes a table as text, JSON or Prometheus metrics. */
#include "base/command.h"
#include "monitor/prometheus.h"
#include "monitor/report.h"

#include <stdlib.h>

static void print_text(const json_t *stats)
{
    struct page page = page_for_output();
    report_table(&page, stats, NULL);
    add_line(&page, PLAIN, " ");
    report_clients(&page, stats, NULL);
    add_line(&page, PLAIN, " ");
    report_fields(&page, stats);
    print_page(&page);
}

static int print_metrics_of_all(void)
{
    json_t *snapshots = take_snapshots();
    if (!snapshots)
        return fail_in_library();
    print_metrics(snapshots);
    json_decref(snapshots);
    return EXIT_SUCCESS;
}

static int run(const struct arguments *arguments)
{
    bool as_json = flag_value(arguments, "json");
    bool as_metrics = flag_value(arguments, "prometheus");
    if (as_json && as_metrics)
        return fail_usage(arguments->command, "choose one of --json and --prometheus");
    if (arguments->count == 0)
        return as_metrics ? print_metrics_of_all()
                          : fail_usage(arguments->command, "stats needs NAME, or --prometheus");

    json_t *stats = take_snapshot(arguments->operands[0]);
    json_t *only = allocated(json_pack("[o]", stats));
    int status = EXIT_SUCCESS;
    if (member(stats, "error"))
        status = fail("%s", text_at(stats, "error"));
    else if (as_json)
        print_json(stats);
    else if (as_metrics)
        print_metrics(only);
    else
        print_text(stats);
    json_decref(only);
    return status;
}

const struct command stats_command = {
    .name = "stats",
    .operands = "[NAME]",
    .summary = "Describe a table, and who uses it",
    .flags = {{"json", NULL, "print everything, as JSON"},
              {"prometheus", NULL, "print Prometheus metrics; with no NAME, of every table"}},
    .run = run,
};
