/* `replayring health`: prints a table's findings, and says by its exit status whether all is well.
 */
#include "base/command.h"
#include "monitor/findings.h"
#include "monitor/report.h"

#include <inttypes.h>
#include <stdlib.h>

struct limits {
    uint64_t max_lag;
    uint64_t min_writers;
};

/* Dead and stopped processes are judged apart. So a lack of writers is no fault here: all that is
 * left of it is free seats. Nor are gaps, since no restart would mend them. */
static bool is_fault(const json_t *finding)
{
    return text_is(finding, "kind", "lost_rows") || text_is(finding, "kind", "idle_writer") ||
           text_is(finding, "kind", "silent_source") ||
           (tone_of(finding) == BAD && !text_is(finding, "kind", "no_live_writer"));
}

static bool report_findings(struct page *page, const json_t *stats)
{
    bool well = true;
    FOR_EACH (finding, member(stats, "findings")) {
        add_line(page, tone_of(finding), "%s: %s: %s", text_at(stats, "name"),
                 title_of(finding).text, text_at(finding, "message"));
        well &= !is_fault(finding);
    }
    return well;
}

static bool is_lost(const json_t *client)
{
    return text_is(client, "state", "dead") || text_is(client, "state", "stopped");
}

static void report_client(struct page *page, const json_t *stats, const json_t *client,
                          const char *fault)
{
    const char *table = text_at(stats, "name");
    if (member(client, "name"))
        add_line(page, BAD, "%s: consumer \"%s\" %s", table, text_at(client, "name"), fault);
    else if (!member(client, "pid"))
        add_line(page, BAD, "%s: seat %lld %s", table, (long long)integer_at(client, "index"),
                 fault);
    else
        add_line(page, BAD, "%s: %s (pid %lld, %s) %s", table,
                 member(client, "kind")
                     ? phrase("the %s in slot %lld", text_at(client, "kind"),
                              (long long)integer_at(client, "slot"))
                           .text
                     : phrase("writer %lld", (long long)integer_at(client, "index")).text,
                 (long long)integer_at(client, "pid"), text_at(client, "process"), fault);
}

static bool report_clients_of(struct page *page, const json_t *stats, const char *list,
                              const struct limits *limits)
{
    size_t lines = page->count;
    FOR_EACH (client, member(stats, list)) {
        /* A consumer's name speaks for its slot. A table's handle keeps a slot between its calls,
         * also in a process that then ends in good order without closing. */
        if (member(client, "consumer") || true_at(client, "dropped") ||
            text_is(client, "kind", "table"))
            continue;
        const json_t *source = member(client, "source");
        uint64_t lag = (uint64_t)integer_at(true_at(source, "present") ? source : client, "lag");
        if (is_lost(client))
            report_client(page, stats, client, phrase("is %s", text_at(client, "state")).text);
        else if (lag > limits->max_lag)
            report_client(
                page, stats, client,
                phrase("has a lag of %" PRIu64 ", and --max-lag is %" PRIu64, lag, limits->max_lag)
                    .text);
    }
    return page->count == lines;
}

static bool report_updater(struct page *page, const json_t *stats)
{
    const json_t *updater = member(stats, "updater");
    if (is_lost(updater))
        add_line(page, BAD, "%s: the updater (pid %lld, %s) is %s", text_at(stats, "name"),
                 (long long)integer_at(updater, "pid"), text_at(updater, "process"),
                 text_at(updater, "state"));
    return !is_lost(updater);
}

static bool report_live_writers(struct page *page, const json_t *stats, const struct limits *limits)
{
    uint64_t live = 0;
    FOR_EACH (writer, member(stats, "writers"))
        live += is_running(writer);
    if (live < limits->min_writers)
        add_line(page, BAD, "%s: running writers: %" PRIu64 ", and --min-writers is %" PRIu64,
                 text_at(stats, "name"), live, limits->min_writers);
    return live >= limits->min_writers;
}

static bool report_health(const char *name, const struct limits *limits)
{
    struct page page = page_for_output();
    json_t *stats = take_snapshot(name);
    bool well = !member(stats, "error");
    if (well) {
        report_sources(&page, stats);
        well &= report_findings(&page, stats);
        well &= report_clients_of(&page, stats, "writers", limits);
        well &= report_clients_of(&page, stats, "readers", limits);
        well &= report_clients_of(&page, stats, "consumers", limits);
        well &= report_updater(&page, stats);
        well &= report_live_writers(&page, stats, limits);
        add_line(&page, well ? GOOD : BAD, "%s: %s", name, well ? "healthy" : "unhealthy");
    } else {
        fail("%s", text_at(stats, "error"));
    }
    print_page(&page);
    json_decref(stats);
    return well;
}

static int run(const struct arguments *arguments)
{
    struct limits limits = {.max_lag = UINT64_MAX};
    flag_limit(arguments, "max-lag", &limits.max_lag);
    flag_limit(arguments, "min-writers", &limits.min_writers);
    bool well = true;
    for (int i = 0; i < arguments->count; i++)
        well &= report_health(arguments->operands[i], &limits);
    return well ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command health_command = {
    .name = "health",
    .operands = "NAME...",
    .summary = "Print tables' findings; exit with 1 for a death, a stall or lost rows",
    .flags = {{"max-lag", "ROWS", "also fail if a follower or a remote seat is further behind"},
              {"min-writers", "N", "also fail if fewer writers are running"}},
    .run = run,
};
