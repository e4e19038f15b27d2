/* Works out rates from one snapshot and the one before. */
#include "monitor/history.h"

#include <string.h>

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

void history_record(struct history *history, json_t *stats, double time)
{
    if (!text_is(history->stats, "id", text_at(stats, "id")))
        history_clear(history);
    json_decref(history->previous);
    history->previous = history->stats;
    history->stats = json_incref(stats);
    history->elapsed = time - history->time;
    history->time = time;
    push(&history->inserted, rate(history, stats, history->previous, "inserted"));
    push(&history->sampled, rate(history, stats, history->previous, "sampled"));
}

void history_clear(struct history *history)
{
    json_decref(history->stats);
    json_decref(history->previous);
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
