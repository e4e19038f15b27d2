/* The list of a table's writers, readers and consumers. */
#include "monitor/report.h"

/* Only `top` knows rates, and it has no room for totals as well. */
#define ROW_FORMAT "%s %7s %s %-24s %7s %6s %s"

struct row {
    const json_t *holder;
    struct phrase who;
    struct phrase flow;
    struct phrase notes;
};

static void add_row(struct page *page, const struct row *row)
{
    const json_t *holder = row->holder;
    struct phrase state = phrase("%s", text_at(holder, "state"));
    enum tone tone = text_is(holder, "state", "dead") ? BAD : PLAIN;
    if (true_at(holder, "dropped"))
        state = phrase("dropped");
    else if (text_is(holder, "state", "waiting"))
        state = phrase("waiting: %s %s", text_at(holder, "waiting_for"),
                       in_time(real_at(holder, "waiting_seconds")).text);
    else if (text_is(holder, "state", "stopped")) {
        tone = WARNING;
        extend_phrase(&state, "%s", true_at(holder, "pinned") ? " inside a read" : "");
    }
    add_line(page, tone, ROW_FORMAT, padded(row->who.text, 13).text,
             member(holder, "pid") ? phrase("%lld", (long long)integer_at(holder, "pid")).text
                                   : "-",
             padded(text_at(holder, "process"), 10).text, state.text, row->flow.text,
             member(holder, "lag") ? rounded(real_at(holder, "lag")).text : "", row->notes.text);
}

static void add_note(struct row *row, const char *key)
{
    if (integer_at(row->holder, key))
        extend_phrase(&row->notes, "%s %s ", key, rounded(real_at(row->holder, key)).text);
}

static void add_writer(struct page *page, const json_t *writer, const struct history *history)
{
    struct row row = {.holder = writer,
                      .who = phrase("writer %lld", (long long)integer_at(writer, "index"))};
    row.flow =
        history ? rate_phrase(writer_rate(history, writer)) : rounded(real_at(writer, "inserted"));
    if (member(writer, "node"))
        row.notes = phrase("node %lld ", (long long)integer_at(writer, "node"));
    add_note(&row, "takeovers");
    add_row(page, &row);
}

static void add_reader(struct page *page, const json_t *reader, const struct history *history)
{
    struct row row = {.holder = reader};
    if (member(reader, "consumer"))
        row.who = phrase("\"%s\"", text_at(reader, "consumer"));
    else
        row.who = phrase("%s %lld", text_at(reader, "kind"), (long long)integer_at(reader, "slot"));
    row.flow =
        history ? rate_phrase(reader_rate(history, reader)) : rounded(real_at(reader, "taken"));
    add_note(&row, "lost");
    add_note(&row, "revoked");
    add_row(page, &row);
}

static bool has_slot(const json_t *stats, const json_t *consumer)
{
    FOR_EACH (reader, member(stats, "readers"))
        if (text_is(reader, "consumer", text_at(consumer, "name")))
            return true;
    return false;
}

/* With thousands of writers, the few readers would be out of sight below them. */
static void add_those_in(struct page *page, const json_t *stats, const struct history *history,
                         const char *state)
{
    FOR_EACH (consumer, member(stats, "consumers"))
        if (text_is(consumer, "state", state) && !has_slot(stats, consumer))
            add_row(page, &(struct row){.holder = consumer,
                                        .who = phrase("\"%s\"", text_at(consumer, "name"))});
    FOR_EACH (reader, member(stats, "readers"))
        if (text_is(reader, "state", state))
            add_reader(page, reader, history);
    FOR_EACH (writer, member(stats, "writers"))
        if (text_is(writer, "state", state) && !text_is(writer, "state", "free"))
            add_writer(page, writer, history);
}

void report_holders(struct page *page, const json_t *stats, const struct history *history)
{
    static const char *const states[] = {"dead", "stopped", "waiting", "alive", "free"};
    add_line(page, HEADING, ROW_FORMAT, padded("WHO", 13).text, "PID", padded("PROCESS", 10).text,
             "STATE", history ? "RATE/s" : "TOTAL", "LAG", "");
    for (size_t i = 0; i < COUNT_OF(states); i++)
        add_those_in(page, stats, history, states[i]);

    int64_t free_seats = 0;
    FOR_EACH (writer, member(stats, "writers"))
        free_seats += text_is(writer, "state", "free");
    int64_t slots = integer_at(stats, "reader_slots");
    add_line(page, PLAIN, "free: %s of %s, %s of %s", grouped(free_seats).text,
             counted((int64_t)json_array_size(member(stats, "writers")), "seat").text,
             grouped(slots - (int64_t)json_array_size(member(stats, "readers"))).text,
             counted(slots, "reader slot").text);
}
