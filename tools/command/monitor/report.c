/* Describes a table's counters, options and fields. */
#include "monitor/report.h"

#include "monitor/findings.h"

#include <math.h>
#include <time.h>

struct phrase rate_phrase(double rate)
{
    return rate < 0 ? phrase("-") : rounded(rate);
}

static void add_item(struct page *page, const char *label, struct phrase text)
{
    add_paragraph(page, PLAIN, phrase("%-10s", label).text, "%s", text.text);
}

static struct phrase number_at(const json_t *object, const char *key)
{
    return grouped(integer_at(object, key));
}

static void report_findings(struct page *page, const json_t *stats)
{
    FOR_EACH (finding, member(stats, "findings"))
        add_paragraph(page, tone_of(finding), "! ", "%s: %s", title_of(finding).text,
                      text_at(finding, "message"));
}

static void report_size(struct page *page, const json_t *stats)
{
    bool episodes = true_at(stats, "episodes");
    add_item(page, "size",
             phrase("%s %.0f%%, %s%s %s in %s", bar(fill_of(stats), 10).text,
                    floor(fill_of(stats) * 100), number_at(stats, "size").text,
                    episodes ? " steps," : " of",
                    counted(integer_at(stats, "capacity"), "row").text,
                    counted(integer_at(stats, "rings"), "ring").text));
}

static void report_flow(struct page *page, const json_t *stats, const char *counter,
                        const struct series *series)
{
    if (!series) {
        add_item(page, counter, number_at(stats, counter));
        return;
    }
    int columns = (int)fmax(0, fmin(page->columns - 40, HISTORY_LENGTH));
    add_line(page, PLAIN, "%-10s%-19s%6s/s  %s", counter, number_at(stats, counter).text,
             rate_phrase(latest_rate(series)).text,
             sparkline(series->rates, series->count, columns).text);
}

static void report_endings(struct page *page, const json_t *endings)
{
    if (!endings)
        return;
    struct phrase text =
        phrase("%s over: %s terminated, %s truncated, %s cut", number_at(endings, "episodes").text,
               number_at(endings, "terminated").text, number_at(endings, "truncated").text,
               number_at(endings, "cut").text);
    if (integer_at(endings, "both_flags"))
        extend_phrase(&text, "; %s had both flags", number_at(endings, "both_flags").text);
    add_item(page, "episodes", text);
}

static void report_recent_episodes(struct page *page, const json_t *recent)
{
    if (!recent || integer_at(recent, "count") == 0)
        return;
    const json_t *mean_return = member(recent, "mean_return");
    add_item(
        page, "recent",
        phrase("%s whole episodes: mean length %.1f, mean return %s",
               number_at(recent, "count").text, real_at(recent, "mean_length"),
               mean_return ? phrase("%.6g", real_at(recent, "mean_return")).text : "not finite"));
}

static struct phrase reclamation(const json_t *stats)
{
    const json_t *leases = member(stats, "leases");
    struct phrase text = phrase("%s; %s, %s", number_at(stats, "epoch").text,
                                counted(integer_at(stats, "revocations"), "revocation").text,
                                counted(integer_at(stats, "takeovers"), "takeover").text);
    if (integer_at(leases, "cap"))
        extend_phrase(&text, ", %zu of %s held", json_array_size(member(leases, "held")),
                      counted(integer_at(leases, "cap"), "lease").text);
    if (!member(stats, "stall_timeout"))
        extend_phrase(&text, "; no stall timeout");
    else if (real_at(stats, "stall_timeout") > 0)
        extend_phrase(&text, "; stall timeout %s", in_time(real_at(stats, "stall_timeout")).text);
    return text;
}

static struct phrase memory(const json_t *stats)
{
    const json_t *placement = member(stats, "placement");
    double bytes = real_at(stats, "bytes");
    struct phrase text =
        phrase("%s, %s a row", in_bytes(bytes).text, in_bytes(real_at(stats, "row_bytes")).text);
    FOR_EACH (pages, member(placement, "pages"))
        extend_phrase(&text, "%s %.0f%% on node %lld", pages_at ? "," : ";",
                      100 * real_at(pages, "bytes") / bytes, (long long)integer_at(pages, "node"));
    if (true_at(placement, "huge_pages"))
        extend_phrase(&text, "; %s in huge pages", in_bytes(real_at(placement, "huge_bytes")).text);
    return text;
}

static void report_placement(struct page *page, const json_t *placement)
{
    struct phrase text = phrase("asked for %s, applied %s", text_at(placement, "asked"),
                                text_at(placement, "applied"));
    if (member(placement, "note"))
        extend_phrase(&text, ": %s", text_at(placement, "note"));
    add_item(page, "numa", text);
}

static void report_disk(struct page *page, const json_t *disk)
{
    int64_t marks = integer_at(disk, "unsynced");
    add_item(page, "reboot",
             marks ? phrase("would leave it corrupt: %s not closed", counted(marks, "seat").text)
                   : phrase("would leave it whole"));
}

static void report_heap(struct page *page, const json_t *heap)
{
    struct phrase text =
        phrase("%s used of %s; compressed %.1f to 1", in_bytes(real_at(heap, "used")).text,
               in_bytes(real_at(heap, "bytes")).text, real_at(heap, "ratio"));
    if (text_is(heap, "evicting", "memory"))
        extend_phrase(&text, "; it evicts rows early, which memory=%s would avoid",
                      in_bytes(real_at(heap, "needed")).text);
    else if (text_is(heap, "evicting", "capacity"))
        extend_phrase(&text, "; the capacity is what evicts");
    add_item(page, "heap", text);
}

static void report_options(struct page *page, const json_t *stats)
{
    const json_t *pacing = member(stats, "pacing");
    if (pacing)
        add_item(page, "pacing",
                 phrase("%g samples per insert; balance %s, error_buffer %s",
                        real_at(pacing, "samples_per_insert"),
                        rounded(real_at(pacing, "balance")).text,
                        rounded(real_at(pacing, "error_buffer")).text));
    const json_t *priorities = member(stats, "priorities");
    if (priorities)
        add_item(page, "priority",
                 phrase("largest %g; %s updated, %s late", real_at(priorities, "max"),
                        number_at(priorities, "updated").text, number_at(priorities, "late").text));
    const json_t *updater = member(stats, "updater");
    if (updater)
        add_item(page, "mutable",
                 phrase("%s updated, %s late", counted(integer_at(updater, "updated"), "row").text,
                        number_at(updater, "late").text));
}

static void report_checkpoint(struct page *page, const json_t *checkpoint)
{
    if (!checkpoint)
        return;
    struct phrase text = phrase("%s ago, %s", in_time(real_at(checkpoint, "age_seconds")).text,
                                counted(integer_at(checkpoint, "rows"), "row").text);
    if (integer_at(checkpoint, "missed"))
        extend_phrase(&text, "; writers overtook %s", number_at(checkpoint, "missed").text);
    add_item(page, "saved", text);
}

void report_table(struct page *page, const json_t *stats, const struct history *history)
{
    bool readable = !member(stats, "error");
    struct phrase about = {""};
    if (readable)
        about = phrase("  (id %s, mode %s, %s old)", text_at(stats, "id"), text_at(stats, "mode"),
                       in_time((double)time(NULL) - real_at(stats, "created")).text);
    add_line(page, HEADING, "%s%s", text_at(stats, "name"), about.text);
    report_findings(page, stats);
    if (!readable)
        return;
    report_size(page, stats);
    report_flow(page, stats, "inserted", history ? &history->inserted : NULL);
    report_flow(page, stats, "sampled", history ? &history->sampled : NULL);
    if (!history)
        report_flow(page, stats, "evicted", NULL);
    report_endings(page, member(stats, "endings"));
    report_recent_episodes(page, member(stats, "recent_episodes"));
    add_item(page, member(stats, "disk") ? "disk" : "memory", memory(stats));
    if (member(stats, "memory"))
        report_heap(page, member(stats, "memory"));
    if (member(stats, "disk"))
        report_disk(page, member(stats, "disk"));
    else
        report_placement(page, member(stats, "placement"));
    add_item(page, "epoch", reclamation(stats));
    report_options(page, stats);
    report_checkpoint(page, member(stats, "checkpoint"));
}

void report_fields(struct page *page, const json_t *stats)
{
    add_line(page, HEADING, "FIELDS");
    FOR_EACH (field, member(stats, "fields")) {
        struct phrase type = phrase("%s", text_at(field, "dtype"));
        const json_t *shape = member(field, "shape");
        FOR_EACH (extent, shape)
            extend_phrase(&type, "%s%s%s", extent_at ? ", " : "[",
                          json_is_null(extent) ? "any"
                                               : phrase("%lld", json_integer_value(extent)).text,
                          extent_at + 1 == json_array_size(shape) ? "]" : "");
        if (true_at(field, "text"))
            type = phrase("str");
        if (integer_at(field, "stacked"))
            extend_phrase(&type, ", a stack of %s", number_at(field, "stacked").text);
        add_line(page, PLAIN, "%s: %s%s%s%s", text_at(field, "name"), type.text,
                 true_at(field, "compress") ? ", compressed" : "",
                 true_at(field, "mutable") ? ", mutable" : "",
                 true_at(field, "finite") ? ", finite" : "");
    }
}
