/* Lists a table's clients: its writers, readers, named consumers and updater. */
#include "monitor/report.h"

/* The fifth column is a rate in `top`, and a total in `stats`, which has only one snapshot. */
#define LINE_FORMAT "%s %7s %s %-24s %7s %6s %s"

struct client_line {
    const json_t *client;
    struct phrase who;
    struct phrase amount;
    struct phrase notes;
};

static void add_client_line(struct page *page, const struct client_line *line)
{
    const json_t *client = line->client;
    struct phrase state = phrase("%s", text_at(client, "state"));
    enum tone tone = text_is(client, "state", "dead") ? BAD : PLAIN;
    if (true_at(client, "dropped"))
        state = phrase("dropped");
    else if (text_is(client, "state", "waiting"))
        state = phrase("waiting: %s %s", text_at(client, "waiting_for"),
                       in_time(real_at(client, "waiting_seconds")).text);
    else if (member(client, "polling_for"))
        state = phrase("polling: %s %s", text_at(client, "polling_for"),
                       in_time(real_at(client, "waiting_seconds")).text);
    else if (text_is(client, "state", "stopped")) {
        tone = WARNING;
        extend_phrase(&state, "%s", true_at(client, "pinned") ? " inside a read" : "");
    }
    add_line(page, tone, LINE_FORMAT, padded(line->who.text, 13).text,
             member(client, "pid") ? phrase("%lld", (long long)integer_at(client, "pid")).text
                                   : "-",
             padded(text_at(client, "process"), 10).text, state.text, line->amount.text,
             member(client, "lag") ? rounded(real_at(client, "lag")).text : "", line->notes.text);
}

static void add_note(struct client_line *line, const char *key)
{
    if (integer_at(line->client, key))
        extend_phrase(&line->notes, "%s %s ", key, rounded(real_at(line->client, key)).text);
}

static void add_writer(struct page *page, const json_t *writer, const struct history *history)
{
    struct client_line line = {
        .client = writer, .who = phrase("writer %lld", (long long)integer_at(writer, "index"))};
    line.amount =
        history ? rate_phrase(writer_rate(history, writer)) : rounded(real_at(writer, "inserted"));
    if (member(writer, "node"))
        line.notes = phrase("node %lld ", (long long)integer_at(writer, "node"));
    add_note(&line, "takeovers");
    add_client_line(page, &line);
}

static void add_reader(struct page *page, const json_t *reader, const struct history *history)
{
    struct client_line line = {.client = reader};
    if (member(reader, "consumer"))
        line.who = phrase("\"%s\"", text_at(reader, "consumer"));
    else
        line.who =
            phrase("%s %lld", text_at(reader, "kind"), (long long)integer_at(reader, "slot"));
    line.amount =
        history ? rate_phrase(reader_rate(history, reader)) : rounded(real_at(reader, "taken"));
    add_note(&line, "lost");
    add_note(&line, "revoked");
    add_client_line(page, &line);
}

static void add_updater(struct page *page, const json_t *updater, const struct history *history)
{
    struct client_line line = {.client = updater, .who = phrase("updater")};
    line.amount =
        history ? rate_phrase(updater_rate(history)) : rounded(real_at(updater, "updated"));
    add_note(&line, "takeovers");
    add_client_line(page, &line);
}

static bool has_slot(const json_t *stats, const json_t *consumer)
{
    FOR_EACH (reader, member(stats, "readers"))
        if (text_is(reader, "consumer", text_at(consumer, "name")))
            return true;
    return false;
}

/* Writers come last, since thousands of them would push the few readers out of sight. */
static void add_clients_in_state(struct page *page, const json_t *stats,
                                 const struct history *history, const char *state)
{
    FOR_EACH (consumer, member(stats, "consumers"))
        if (text_is(consumer, "state", state) && !has_slot(stats, consumer))
            add_client_line(
                page, &(struct client_line){.client = consumer,
                                            .who = phrase("\"%s\"", text_at(consumer, "name"))});
    FOR_EACH (reader, member(stats, "readers"))
        if (text_is(reader, "state", state))
            add_reader(page, reader, history);
    if (text_is(member(stats, "updater"), "state", state))
        add_updater(page, member(stats, "updater"), history);
    FOR_EACH (writer, member(stats, "writers"))
        if (text_is(writer, "state", state) && !text_is(writer, "state", "free"))
            add_writer(page, writer, history);
}

void report_clients(struct page *page, const json_t *stats, const struct history *history)
{
    static const char *const states[] = {"dead", "stopped", "waiting", "alive", "free"};
    add_line(page, HEADING, LINE_FORMAT, padded("WHO", 13).text, "PID", padded("PROCESS", 10).text,
             "STATE", history ? "RATE/s" : "TOTAL", "LAG", "");
    for (size_t i = 0; i < COUNT_OF(states); i++)
        add_clients_in_state(page, stats, history, states[i]);

    int64_t free_seats = 0;
    FOR_EACH (writer, member(stats, "writers"))
        free_seats +=
            text_is(writer, "state", "free") && !true_at(member(writer, "source"), "present");
    int64_t slots = integer_at(stats, "reader_slots");
    add_line(page, PLAIN, "free: %s of %s, %s of %s", grouped(free_seats).text,
             counted((int64_t)json_array_size(member(stats, "writers")), "seat").text,
             grouped(slots - (int64_t)json_array_size(member(stats, "readers"))).text,
             counted(slots, "reader slot").text);
    report_sources(page, stats);
}
