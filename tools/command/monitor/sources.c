/* Lists the seats whose rows come from other hosts. */
#include "monitor/report.h"

#define LINE_FORMAT "%s %s %-10s %7s %6s %7s %s"

static void add_source(struct page *page, const json_t *writer, const json_t *source)
{
    bool present = true_at(source, "present");
    struct phrase notes = {""};
    if (present && text_is(writer, "state", "free"))
        notes = phrase("no unpacker ");
    if (integer_at(source, "refused"))
        extend_phrase(&notes, "refused %s", rounded(real_at(source, "refused")).text);
    add_line(page, PLAIN, LINE_FORMAT,
             padded(phrase("seat %lld", (long long)integer_at(writer, "index")).text, 10).text,
             padded(text_at(source, "host"), 24).text,
             present ? in_time(real_at(source, "silent_seconds")).text : "dropped",
             present ? rounded(real_at(source, "lag")).text : "-",
             rounded(real_at(source, "gaps")).text, rounded(real_at(source, "lost")).text,
             notes.text);
}

void report_sources(struct page *page, const json_t *stats)
{
    size_t lines = page->count;
    FOR_EACH (writer, member(stats, "writers")) {
        const json_t *source = member(writer, "source");
        if (!true_at(source, "present") && !integer_at(source, "gaps"))
            continue;
        if (page->count == lines)
            add_line(page, HEADING, LINE_FORMAT, padded("REMOTE", 10).text, padded("HOST", 24).text,
                     "SILENT", "LAG", "GAPS", "LOST", "");
        add_source(page, writer, source);
    }
}
