/* The rules that find why a table is stuck. Each looks for one cause, and says what to do. */
#include "monitor/diagnose.h"

/* Shorter waits are part of a healthy run. */
#define STUCK_SECONDS 1.0

/* Some of a table's clients. A finding counts them, and names the example. */
struct group {
    int64_t count;
    const json_t *example;
    double longest_wait;
};

static void add_to_group(struct group *group, const json_t *client)
{
    if (group->count++ == 0)
        group->example = client;
    if (real_at(client, "waiting_seconds") > group->longest_wait)
        group->longest_wait = real_at(client, "waiting_seconds");
}

static struct group in_state(const json_t *stats, const char *list, const char *state)
{
    struct group group = {0};
    FOR_EACH (client, member(stats, list))
        if (text_is(client, "state", state))
            add_to_group(&group, client);
    return group;
}

static struct group waiting_for(const json_t *stats, const char *list, const char *reason)
{
    struct group group = {0};
    FOR_EACH (client, member(stats, list))
        if (text_is(client, "state", "waiting") && text_is(client, "waiting_for", reason))
            add_to_group(&group, client);
    return group;
}

static struct group samplers(const json_t *stats, bool (*chosen)(const json_t *reader))
{
    struct group group = {0};
    FOR_EACH (reader, member(stats, "readers"))
        if (text_is(reader, "kind", "sampler") && chosen(reader))
            add_to_group(&group, reader);
    return group;
}

static bool waits_for_rows(const json_t *reader)
{
    return text_is(reader, "state", "waiting") && text_is(reader, "waiting_for", "rows");
}

static struct phrase *add_finding(struct diagnosis *diagnosis, enum tone tone, const char *title)
{
    /* Each rule adds at most one, and there are no more rules than MAX_FINDINGS. */
    struct finding *finding = &diagnosis->findings[diagnosis->count++];
    *finding = (struct finding){.tone = tone, .title = title};
    return &finding->detail;
}

static enum tone urgency(const struct group *waiters)
{
    return waiters->longest_wait >= STUCK_SECONDS ? BAD : WARNING;
}

static struct phrase process_of(const json_t *client)
{
    return phrase("pid %lld, %s", (long long)integer_at(client, "pid"), text_at(client, "process"));
}

static struct phrase and_others(int64_t count)
{
    return count > 1 ? phrase(", like %s", counted(count - 1, "other").text) : phrase("%s", "");
}

static void append_wait(struct phrase *detail, const struct group *waiters, const char *noun)
{
    if (waiters->count)
        extend_phrase(detail, " %s %s waited %s.", counted(waiters->count, noun).text,
                      waiters->count == 1 ? "has" : "have", in_time(waiters->longest_wait).text);
}

static void append_how_to_resume(struct phrase *detail, const json_t *client)
{
    extend_phrase(detail, " Resume it with `kill -CONT %lld`, or kill it.",
                  (long long)integer_at(client, "pid"));
}

static void find_shutdown(const json_t *stats, struct diagnosis *diagnosis)
{
    if (true_at(stats, "shutdown"))
        *add_finding(diagnosis, WARNING, "shut down") =
            phrase("every wait ends at once. What the table holds can still be read.");
}

static void find_stopped_reader(const json_t *stats, struct diagnosis *diagnosis)
{
    struct group stopped = in_state(stats, "readers", "stopped");
    if (!stopped.count)
        return;
    FOR_EACH (reader, member(stats, "readers"))
        if (text_is(reader, "state", "stopped") && true_at(reader, "pinned"))
            stopped.example = reader;
    struct group waiters = waiting_for(stats, "writers", "reader");
    struct phrase *detail = add_finding(diagnosis, urgency(&waiters), "stopped reader");
    *detail = phrase(
        "%s %lld (%s) is stopped%s%s.", text_at(stopped.example, "kind"),
        (long long)integer_at(stopped.example, "slot"), process_of(stopped.example).text,
        true_at(stopped.example, "pinned") ? " inside a read" : "", and_others(stopped.count).text);
    append_wait(detail, &waiters, "writer");
    append_how_to_resume(detail, stopped.example);
}

/* A reader under a debugger, or stopped in another pid namespace, may not show as stopped. */
static void find_slow_reader(const json_t *stats, struct diagnosis *diagnosis)
{
    struct group waiters = waiting_for(stats, "writers", "reader");
    if (waiters.longest_wait < STUCK_SECONDS)
        return;
    struct group pinned = {0};
    FOR_EACH (reader, member(stats, "readers")) {
        if (true_at(reader, "pinned") && text_is(reader, "state", "stopped"))
            return;
        if (true_at(reader, "pinned"))
            add_to_group(&pinned, reader);
    }
    struct phrase *detail = add_finding(diagnosis, BAD, "stalled reader");
    *detail = phrase("a reader (%s) has not finished its read.",
                     pinned.count == 1 ? process_of(pinned.example).text : "one of those pinned");
    append_wait(detail, &waiters, "writer");
    extend_phrase(detail, " A shorter stall_timeout lets writers pass it.");
}

/* The consumer most to blame: one that is not running, and among equals the furthest behind. */
static const json_t *worst_consumer(const json_t *stats)
{
    const json_t *worst = NULL;
    FOR_EACH (consumer, member(stats, "consumers")) {
        bool harmless = integer_at(consumer, "lag") == 0 && !text_is(consumer, "state", "dead");
        if (true_at(consumer, "dropped") || harmless)
            continue;
        if (!worst || (is_running(worst) != is_running(consumer)
                           ? is_running(worst)
                           : integer_at(consumer, "lag") > integer_at(worst, "lag")))
            worst = consumer;
    }
    return worst;
}

static void find_consumer(const json_t *stats, struct diagnosis *diagnosis)
{
    const json_t *consumer = worst_consumer(stats);
    struct group waiters = waiting_for(stats, "writers", "consumer");
    if (!consumer || (is_running(consumer) && !waiters.count))
        return;
    bool absent = text_is(consumer, "state", "free");
    bool dead = text_is(consumer, "state", "dead");
    const char *title = is_running(consumer) ? "slow consumer"
                        : absent             ? "absent consumer"
                        : dead               ? "dead consumer"
                                             : "stopped consumer";
    struct phrase *detail = add_finding(diagnosis, dead ? BAD : urgency(&waiters), title);
    *detail = phrase("\"%s\" (%s) is %s behind.", text_at(consumer, "name"),
                     absent ? "no process" : process_of(consumer).text,
                     counted(integer_at(consumer, "lag"), "row").text);
    append_wait(detail, &waiters, "writer");
    if (absent || dead)
        extend_phrase(detail, " Start it, or run `replayring drop %s %s`.",
                      shell_word(text_at(stats, "name")).text,
                      shell_word(text_at(consumer, "name")).text);
}

static void find_missing_writers(const json_t *stats, struct diagnosis *diagnosis)
{
    bool running = in_state(stats, "writers", "alive").count > 0 ||
                   in_state(stats, "writers", "waiting").count > 0;
    struct group dead = in_state(stats, "writers", "dead");
    struct group lost = dead.count ? dead : in_state(stats, "writers", "stopped");
    if (!lost.count && (running || true_at(stats, "shutdown")))
        return;
    struct group waiters = in_state(stats, "readers", "waiting");
    struct phrase *detail =
        running ? add_finding(diagnosis, WARNING, dead.count ? "dead writer" : "stopped writer")
                : add_finding(diagnosis, lost.count ? BAD : urgency(&waiters), "no live writer");
    if (lost.count)
        *detail = phrase("writer %lld (%s) is %s%s.", (long long)integer_at(lost.example, "index"),
                         process_of(lost.example).text, text_at(lost.example, "state"),
                         and_others(lost.count).text);
    else
        *detail = phrase("every seat is free.");
    if (!running)
        append_wait(detail, &waiters, "reader");
    if (lost.count && !dead.count)
        append_how_to_resume(detail, lost.example);
    else
        extend_phrase(detail, dead.count ? " A new writer takes its seat over." : " Start one.");
}

static void find_too_few_rows(const json_t *stats, struct diagnosis *diagnosis)
{
    struct phrase size = counted(integer_at(stats, "size"), unit_of(stats));
    struct group waiters = waiting_for(stats, "readers", "min_size");
    struct phrase detail;
    if (waiters.count || (integer_at(stats, "size") < integer_at(stats, "min_size") &&
                          integer_at(stats, "min_size") > 1))
        detail = phrase("the table holds %s, and sampling starts at min_size %s.", size.text,
                        grouped(integer_at(stats, "min_size")).text);
    else if ((waiters = samplers(stats, waits_for_rows)).count)
        detail = phrase("the table holds %s, but not one view that a sampler can draw.", size.text);
    else
        return;
    append_wait(&detail, &waiters, "sampler");
    *add_finding(diagnosis, urgency(&waiters), "too few rows") = detail;
}

static void find_pacing(const json_t *stats, struct diagnosis *diagnosis)
{
    const json_t *pacing = member(stats, "pacing");
    struct group writers = waiting_for(stats, "writers", "pacing");
    struct group waiters = writers.count ? writers : waiting_for(stats, "readers", "pacing");
    if (!waiters.count)
        return;
    double balance = real_at(pacing, "balance");
    struct phrase *detail = add_finding(diagnosis, urgency(&waiters), "pacing");
    *detail = phrase("%s are %s samples ahead, and error_buffer is %s.",
                     writers.count ? "writers" : "samplers",
                     rounded(balance < 0 ? -balance : balance).text,
                     rounded(real_at(pacing, "error_buffer")).text);
    append_wait(detail, &waiters, writers.count ? "writer" : "sampler");
    if (!writers.count)
        extend_phrase(detail, " Only more %ss release them.", unit_of(stats));
    else if (samplers(stats, is_running).count)
        extend_phrase(detail, " Only more sampling releases them.");
    else
        extend_phrase(detail, " No sampler is running: start one.");
}

void diagnose(const json_t *stats, struct diagnosis *diagnosis)
{
    static void (*const rules[])(const json_t *, struct diagnosis *) = {
        find_shutdown,        find_consumer,     find_stopped_reader, find_slow_reader,
        find_missing_writers, find_too_few_rows, find_pacing,
    };
    _Static_assert(COUNT_OF(rules) <= MAX_FINDINGS, "each rule needs room for a finding");

    diagnosis->count = 0;
    if (member(stats, "error")) {
        *add_finding(diagnosis, BAD, "unreadable") = phrase("%s", text_at(stats, "error"));
        return;
    }
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        rules[i](stats, diagnosis);
}

const char *state_of(const json_t *stats, enum tone *tone)
{
    struct diagnosis diagnosis;
    diagnose(stats, &diagnosis);
    const char *title = "ok";
    *tone = PLAIN;
    for (size_t i = 0; i < diagnosis.count; i++) {
        if (diagnosis.findings[i].tone > *tone) {
            *tone = diagnosis.findings[i].tone;
            title = diagnosis.findings[i].title;
        }
    }
    return title;
}
