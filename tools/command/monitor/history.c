/* Works out rates, and which writers have fallen idle, from one snapshot and those before. */
#include "monitor/history.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A writer is idle after this long, unless it is known to make such pauses. */
#define IDLE_SECONDS 5.0

static double rate(const struct history *history, const json_t *now, const json_t *before,
                   const char *counter)
{
    if (!before || history->elapsed <= 0)
        return -1;
    double growth = real_at(now, counter) - real_at(before, counter);
    return growth > 0 ? growth / history->elapsed : 0;
}

static void push(struct series *series, double value)
{
    if (value < 0)
        return;
    if (series->count == HISTORY_LENGTH)
        memmove(series->rates, series->rates + 1, --series->count * sizeof *series->rates);
    series->rates[series->count++] = value;
}

/* Returns whether the writer is idle. */
static bool record_progress(struct history *history, const json_t *writer, size_t seat)
{
    struct progress *progress = &history->seats[seat];
    const json_t *before = json_array_get(member(history->previous, "writers"), seat);
    bool same = before && integer_at(before, "pid") == integer_at(writer, "pid");
    double pause = history->time - progress->busy_at;
    if (!same)
        *progress = (struct progress){.busy_at = history->time};
    else if (writer_rate(history, writer) > 0)
        *progress = (struct progress){history->time, fmax(progress->longest_pause, pause)};
    else if (!text_is(writer, "state", "alive") || member(writer, "polling_for"))
        progress->busy_at = history->time;
    else
        return pause >= fmax(IDLE_SECONDS, 2 * progress->longest_pause);
    return false;
}

/* Whether the library's findings say already why writers add nothing. */
static bool explains_idleness(const json_t *stats)
{
    FOR_EACH (finding, member(stats, "findings"))
        if (text_is(finding, "kind", "idle_writer") || text_is(finding, "kind", "slow_consumer") ||
            text_is(finding, "kind", "silent_source"))
            return true;
    return true_at(stats, "shutdown") || text_is(member(stats, "pacing"), "ahead", "writers");
}

/* The library sees a writer hang only when the whole table stands still under a reader's eyes. A
 * history also shows one that hangs among busy ones, or that nobody reads. */
static void find_idle_writers(struct history *history)
{
    const json_t *writers = member(history->stats, "writers");
    if (!history->seats)
        history->seats = allocated(calloc(json_array_size(writers) + 1, sizeof *history->seats));
    int64_t count = 0;
    size_t first = 0;
    FOR_EACH (writer, writers)
        if (record_progress(history, writer, writer_at) && count++ == 0)
            first = writer_at;
    if (count == 0 || explains_idleness(history->stats))
        return;
    const json_t *example = json_array_get(writers, first);
    struct phrase message =
        phrase("writer %zu (pid %lld, %s) is alive, but has added nothing for %s", first,
               (long long)integer_at(example, "pid"), text_at(example, "process"),
               in_time(history->time - history->seats[first].busy_at).text);
    if (count > 1)
        extend_phrase(&message, ", like %s", counted(count - 1, "other").text);
    const json_t *source = member(example, "source");
    if (true_at(source, "present"))
        extend_phrase(&message, ". See whether the writer on host \"%s\" hangs.",
                      text_at(source, "host"));
    else
        extend_phrase(&message, ". See whether it hangs.");
    append_finding(history->stats, "idle_writer", "warning", message.text);
}

void history_record(struct history *history, json_t *stats, double time)
{
    if (!text_is(history->stats, "id", text_at(stats, "id")) ||
        json_array_size(member(history->stats, "writers")) !=
            json_array_size(member(stats, "writers")))
        history_clear(history);
    json_decref(history->previous);
    history->previous = history->stats;
    history->stats = json_incref(stats);
    history->elapsed = time - history->time;
    history->time = time;
    push(&history->inserted, rate(history, stats, history->previous, "inserted"));
    push(&history->sampled, rate(history, stats, history->previous, "sampled"));
    find_idle_writers(history);
}

void history_clear(struct history *history)
{
    json_decref(history->stats);
    json_decref(history->previous);
    free(history->seats);
    *history = (struct history){0};
}

double latest_rate(const struct series *series)
{
    return series->count ? series->rates[series->count - 1] : -1;
}

double writer_rate(const struct history *history, const json_t *writer)
{
    const json_t *before =
        json_array_get(member(history->previous, "writers"), (size_t)integer_at(writer, "index"));
    return rate(history, writer, before, "inserted");
}

double reader_rate(const struct history *history, const json_t *reader)
{
    /* Readers are listed by slot, and there may be thousands. */
    const json_t *readers = member(history->previous, "readers");
    size_t low = 0;
    for (size_t high = json_array_size(readers); low < high;) {
        size_t middle = (low + high) / 2;
        if (integer_at(json_array_get(readers, middle), "slot") < integer_at(reader, "slot"))
            low = middle + 1;
        else
            high = middle;
    }
    const json_t *before = json_array_get(readers, low);
    bool same = integer_at(before, "slot") == integer_at(reader, "slot") &&
                integer_at(before, "pid") == integer_at(reader, "pid");
    return rate(history, reader, same ? before : NULL, "taken");
}

double updater_rate(const struct history *history)
{
    return rate(history, member(history->stats, "updater"), member(history->previous, "updater"),
                "updated");
}
