/* The rules that find why a table is stuck. Each looks for one cause, and says what to do. */
#include "inspect/findings.h"

#include "base/text.h"
#include "flow/consumer.h"
#include "flow/pace.h"
#include "inspect/lag.h"
#include "table/counts.h"
#include "table/heap.h"
#include "table/idle.h"
#include "table/remote.h"

#include <math.h>

/* Shorter waits are part of a healthy run. */
#define STUCK_SECONDS 1.0

/* A writer may only be slow, so it gets longer: before it is called idle, and before that is an
 * error. The second is also the time that it gets to start up. */
#define IDLE_SECONDS 3.0
#define HUNG_SECONDS 10.0

/* A relay sends parcels even if it has no rows, and far more often than this. */
#define SILENT_SECONDS 10.0

enum severity {
    NOTE,
    WARNING,
    ERROR,
};

struct finding {
    const char *kind; /* NULL if the rule found nothing; at most 16 characters, for `top` */
    enum severity severity;
    char message[2048];
};

#define SAY(finding, ...) rri_append((finding)->message, sizeof(finding)->message, __VA_ARGS__)

static void found(struct finding *finding, const char *kind, enum severity severity)
{
    finding->kind = kind;
    finding->severity = severity;
}

/* Some of a table's clients. A finding counts them, and names the example. */
struct group {
    uint32_t count;
    uint32_t example; /* its index */
    double longest_wait;
};

static void add_to_group(struct group *group, const struct rri_owners *owners, uint32_t index)
{
    if (group->count++ == 0)
        group->example = index;
    if (owners->each[index].waited > group->longest_wait)
        group->longest_wait = owners->each[index].waited;
}

static struct group in_state(const struct rri_owners *owners, enum rri_state state)
{
    struct group group = {0};
    for (uint32_t i = 0; i < owners->count; i++)
        if (owners->each[i].state == state)
            add_to_group(&group, owners, i);
    return group;
}

/* Those that wait inside a call, and those that poll. RRI_REASONS stands for any reason. */
static struct group waiting_for(const struct rri_owners *owners, enum rri_reason reason)
{
    struct group group = {0};
    for (uint32_t i = 0; i < owners->count; i++)
        if (reason == RRI_REASONS ? owners->each[i].reason != RRI_NOT_WAITING
                                  : owners->each[i].reason == reason)
            add_to_group(&group, owners, i);
    return group;
}

static bool is_running(const struct rri_owner_status *owner)
{
    return owner->state == RRI_ALIVE || owner->state == RRI_WAITING;
}

static struct group readers(const struct rri_clients *clients,
                            bool (*chosen)(const struct rri_slot *,
                                           const struct rri_owner_status *))
{
    struct group group = {0};
    for (uint32_t i = 0; i < clients->readers.count; i++)
        if (chosen(&clients->table->shared.slots[i], &clients->readers.each[i]))
            add_to_group(&group, &clients->readers, i);
    return group;
}

static bool is_sampling(const struct rri_slot *slot, const struct rri_owner_status *owner)
{
    return RRI_PEEK(&slot->kind) == RRI_SAMPLER_SLOT && is_running(owner);
}

static bool waits_for_a_view(const struct rri_slot *slot, const struct rri_owner_status *owner)
{
    return RRI_PEEK(&slot->kind) == RRI_SAMPLER_SLOT && owner->reason == RRI_FOR_ROWS;
}

static bool is_pinned(const struct rri_slot *slot, const struct rri_owner_status *owner)
{
    return RRI_PEEK(&slot->pin) && owner->state != RRI_FREE;
}

static bool is_stopped_in_a_read(const struct rri_slot *slot, const struct rri_owner_status *owner)
{
    return RRI_PEEK(&slot->pin) && owner->state == RRI_STOPPED;
}

static enum severity urgency(const struct group *waiters)
{
    return waiters->longest_wait >= STUCK_SECONDS ? ERROR : WARNING;
}

static const char *unit_of(const rr_table *table)
{
    return rri_settings_of(table)->episodes ? "step" : "row";
}

const char *rri_reader_kind(const struct rri_slot *slot)
{
    static const char *const kinds[RRI_SLOT_KINDS] = {"table", "sampler", "follower"};
    return kinds[RRI_PEEK(&slot->kind) % RRI_SLOT_KINDS];
}

/* "writer 0 (pid 71, python)" */
static void say_who(struct finding *finding, const char *noun, const struct rri_owners *owners,
                    uint32_t index)
{
    SAY(finding, "%s %u (pid %u, %s)", noun, index, owners->each[index].pid,
        owners->each[index].name);
}

/* `host "robot"`. That host chose its own name. */
static void say_host(struct finding *finding, const rr_table *table, uint32_t seat)
{
    struct rri_remote_status status = rri_remote_status(table, seat);
    rri_make_printable(status.host);
    SAY(finding, "host \"%s\"", status.host);
}

static void say_writer(struct finding *finding, const struct rri_clients *clients, uint32_t seat)
{
    say_who(finding, "writer", &clients->writers, seat);
    if (!rri_source_of(clients->table, seat))
        return;
    SAY(finding, ", the unpacker for ");
    say_host(finding, clients->table, seat);
    SAY(finding, ",");
}

/* Ends a sentence about a group's example. */
static void say_others(struct finding *finding, const struct group *group)
{
    if (group->count > 1)
        SAY(finding, ", like %s", rri_counted(group->count - 1, "other").text);
    SAY(finding, ".");
}

static void say_wait(struct finding *finding, const struct group *waiters, const char *noun)
{
    if (waiters->count)
        SAY(finding, " %s %s waited %s.", rri_counted(waiters->count, noun).text,
            waiters->count == 1 ? "has" : "have", rri_duration(waiters->longest_wait).text);
}

static void say_how_to_resume(struct finding *finding, const struct rri_owner_status *owner)
{
    SAY(finding, " Resume it with `kill -CONT %u`, or kill it.", owner->pid);
}

static void say_how_to_drop(struct finding *finding, const char *table, const char *consumer)
{
    SAY(finding, " Start it, or run `replayring drop %s",
        *table == '-' || *consumer == '-' ? "-- " : "");
    rri_append_shell_word(finding->message, sizeof finding->message, table);
    SAY(finding, " ");
    rri_append_shell_word(finding->message, sizeof finding->message, consumer);
    SAY(finding, "`.");
}

static bool is_shut_down(const rr_table *table)
{
    return RRI_PEEK(&table->shared.control->shutdown);
}

static void find_shutdown(const struct rri_clients *clients, struct finding *finding)
{
    if (!is_shut_down(clients->table))
        return;
    found(finding, "shut_down", WARNING);
    SAY(finding, "every wait ends at once. What the table holds can still be read.");
}

/* The consumer that leaves a running writer no room for another row, or -1. This needs no sign
 * from the writer, which may try only now and then. */
static int64_t blocking_consumer(const struct rri_clients *clients)
{
    const rr_table *table = clients->table;
    for (uint32_t i = 0; clients->consumers.count && i < rri_ring_count(table); i++) {
        uint32_t slowest = 0;
        uint64_t head = rri_ring_head(&table->rings[i]);
        if (is_running(&clients->writers.each[i / rri_settings_of(table)->streams]) &&
            rri_consumer_limit(table, &table->rings[i], &slowest) <= head)
            return slowest;
    }
    return -1;
}

/* The consumer most to blame, or -1. One that is not running comes first, then the one that is
 * blocking, and then the furthest behind. */
static int64_t worst_consumer(const struct rri_clients *clients, int64_t blocking)
{
    int64_t worst = -1;
    int worst_rank = -1;
    uint64_t worst_lag = 0;
    for (uint32_t i = 0; i < clients->consumers.count; i++) {
        const struct rri_owner_status *owner = &clients->consumers.each[i];
        uint64_t lag = rri_consumer_lag(clients->table, i);
        if (RRI_PEEK(&clients->table->consumers[i].dropped) || (!lag && owner->state != RRI_DEAD))
            continue;
        int rank = !is_running(owner) ? 2 : i == blocking;
        if (rank > worst_rank || (rank == worst_rank && lag > worst_lag)) {
            worst = i;
            worst_rank = rank;
            worst_lag = lag;
        }
    }
    return worst;
}

static void find_consumer(const struct rri_clients *clients, struct finding *finding)
{
    static const char *const kinds[] = {[RRI_FREE] = "absent_consumer",
                                        [RRI_ALIVE] = "slow_consumer",
                                        [RRI_WAITING] = "slow_consumer",
                                        [RRI_STOPPED] = "stopped_consumer",
                                        [RRI_DEAD] = "dead_consumer"};
    const rr_table *table = clients->table;
    int64_t blocking = blocking_consumer(clients);
    int64_t worst = worst_consumer(clients, blocking);
    if (worst < 0)
        return;
    const struct rri_owner_status *owner = &clients->consumers.each[worst];
    const char *name = table->config.consumers[worst];
    struct group waiters = waiting_for(&clients->writers, RRI_FOR_CONSUMER);
    if (is_running(owner) && !waiters.count && blocking < 0)
        return;
    found(finding, kinds[owner->state], owner->state == RRI_DEAD ? ERROR : urgency(&waiters));
    if (owner->state == RRI_FREE)
        SAY(finding, "\"%s\" (no process)", name);
    else
        SAY(finding, "\"%s\" (pid %u, %s)", name, owner->pid, owner->name);
    SAY(finding, " is %s behind.",
        rri_counted(rri_consumer_lag(table, (uint32_t)worst), "row").text);
    say_wait(finding, &waiters, "writer");
    if (is_running(owner))
        SAY(finding, " A writer has no room until it reads on; see whether it hangs.");
    else if (owner->state == RRI_STOPPED)
        say_how_to_resume(finding, owner);
    else
        say_how_to_drop(finding, table->name, name);
}

static void find_stopped_reader(const struct rri_clients *clients, struct finding *finding)
{
    struct group stopped = in_state(&clients->readers, RRI_STOPPED);
    if (!stopped.count)
        return;
    struct group in_a_read = readers(clients, is_stopped_in_a_read);
    uint32_t example = in_a_read.count ? in_a_read.example : stopped.example;
    struct group waiters = waiting_for(&clients->writers, RRI_FOR_READER);
    found(finding, "stopped_reader", urgency(&waiters));
    say_who(finding, rri_reader_kind(&clients->table->shared.slots[example]), &clients->readers,
            example);
    SAY(finding, " is stopped%s", in_a_read.count ? " inside a read" : "");
    say_others(finding, &stopped);
    say_wait(finding, &waiters, "writer");
    say_how_to_resume(finding, &clients->readers.each[example]);
}

/* A reader under a debugger, or stopped in another pid namespace, may not show as stopped. */
static void find_stalled_reader(const struct rri_clients *clients, struct finding *finding)
{
    struct group waiters = waiting_for(&clients->writers, RRI_FOR_READER);
    if (waiters.longest_wait < STUCK_SECONDS || readers(clients, is_stopped_in_a_read).count)
        return;
    struct group pinned = readers(clients, is_pinned);
    found(finding, "stalled_reader", ERROR);
    if (pinned.count == 1)
        say_who(finding, rri_reader_kind(&clients->table->shared.slots[pinned.example]),
                &clients->readers, pinned.example);
    else
        SAY(finding, "one of the pinned readers");
    SAY(finding, " has not finished its read.");
    say_wait(finding, &waiters, "writer");
    SAY(finding, " A shorter stall_timeout lets writers pass it.");
}

/* The seats that are kept for a source. */
static struct group reserved_seats(const struct rri_clients *clients)
{
    struct group group = {0};
    for (uint32_t i = 0; i < clients->writers.count; i++)
        if (rri_source_of(clients->table, i))
            add_to_group(&group, &clients->writers, i);
    return group;
}

/* An unpacker that waits takes no parcel meanwhile, and one that is dead or stopped has a finding
 * of its own. */
static bool is_silent(const struct rri_clients *clients, uint32_t seat)
{
    const struct rri_owner_status *owner = &clients->writers.each[seat];
    return (owner->state == RRI_FREE || (owner->state == RRI_ALIVE && !owner->polls)) &&
           rri_source_of(clients->table, seat) &&
           rri_silent_seconds(clients->table, seat) > SILENT_SECONDS;
}

static void find_silent_source(const struct rri_clients *clients, struct finding *finding)
{
    const rr_table *table = clients->table;
    struct group silent = {0};
    for (uint32_t i = 0; i < clients->writers.count; i++)
        if (is_silent(clients, i))
            add_to_group(&silent, &clients->writers, i);
    if (!silent.count || is_shut_down(table))
        return;
    struct group waiters = waiting_for(&clients->readers, RRI_REASONS);
    found(finding, "silent_source", urgency(&waiters));
    say_host(finding, table, silent.example);
    SAY(finding, " has sent seat %u no parcel for %s", silent.example,
        rri_duration(rri_silent_seconds(table, silent.example)).text);
    say_others(finding, &silent);
    say_wait(finding, &waiters, "reader");
    if (clients->writers.each[silent.example].state != RRI_FREE) {
        SAY(finding, " See whether that host, its relay and the network are up.");
        return;
    }
    SAY(finding, " The seat has no unpacker. Start one, or run `replayring drop --source %u %s",
        silent.example, *table->name == '-' ? "-- " : "");
    rri_append_shell_word(finding->message, sizeof finding->message, table->name);
    SAY(finding, "`.");
}

/* The counts are kept for good, so they are a warning only while a source that lost rows stays. */
static void find_gaps(const struct rri_clients *clients, struct finding *finding)
{
    const rr_table *table = clients->table;
    struct group seats = {0};
    struct rri_remote_status worst = {0};
    for (uint32_t i = 0; table->sources && i < clients->writers.count; i++) {
        struct rri_remote_status status = rri_remote_status(table, i);
        seats.count += status.gaps > 0;
        if (status.loses_rows == worst.loses_rows ? status.gaps > worst.gaps : status.loses_rows) {
            worst = status;
            seats.example = i;
        }
    }
    if (!seats.count)
        return;
    found(finding, "gaps", worst.loses_rows ? WARNING : NOTE);
    SAY(finding, "seat %u, whose latest rows are from ", seats.example);
    say_host(finding, table, seats.example);
    SAY(finding, ", has had %s", rri_counted(worst.gaps, "gap").text);
    if (worst.lost)
        SAY(finding, " and lost at least %s", rri_counted(worst.lost, "row").text);
    say_others(finding, &seats);
    SAY(finding, worst.loses_rows ? " Its source evicted them before they arrived: give that more "
                                    "capacity, or let its writer wait for the relay."
                                  : " Its present source, if any, has lost none.");
}

static void find_missing_writers(const struct rri_clients *clients, struct finding *finding)
{
    const struct rri_owners *writers = &clients->writers;
    bool running = in_state(writers, RRI_ALIVE).count || in_state(writers, RRI_WAITING).count;
    struct group dead = in_state(writers, RRI_DEAD);
    struct group lost = dead.count ? dead : in_state(writers, RRI_STOPPED);
    if (!lost.count && (running || is_shut_down(clients->table)))
        return;
    struct group waiters = waiting_for(&clients->readers, RRI_REASONS);
    if (running)
        found(finding, dead.count ? "dead_writer" : "stopped_writer", WARNING);
    else
        found(finding, "no_live_writer", lost.count ? ERROR : urgency(&waiters));
    struct group reserved = reserved_seats(clients);
    if (lost.count) {
        say_writer(finding, clients, lost.example);
        SAY(finding, " is %s", dead.count ? "dead" : "stopped");
        say_others(finding, &lost);
    } else if (reserved.count) {
        SAY(finding, "no seat has a writer. Seat %u is kept for ", reserved.example);
        say_host(finding, clients->table, reserved.example);
        SAY(finding, " and has no unpacker");
        say_others(finding, &reserved);
    } else {
        SAY(finding, "every seat is free.");
    }
    if (!running)
        say_wait(finding, &waiters, "reader");
    if (lost.count && !dead.count)
        say_how_to_resume(finding, &writers->each[lost.example]);
    else if (dead.count)
        SAY(finding, " A new %s takes its seat over.",
            rri_source_of(clients->table, dead.example) ? "unpacker for that host" : "writer");
    else
        SAY(finding, " Start one.");
}

static bool lacks_min_size(const rr_table *table)
{
    return rri_settings_of(table)->min_size > 1 && !rri_shows_min_size(table);
}

/* Each seat has its own share of the capacity, which no other can use. */
static void find_idle_seats(const struct rri_clients *clients, struct finding *finding)
{
    const rr_table *table = clients->table;
    const struct rri_settings *settings = rri_settings_of(table);
    uint32_t idle = 0;
    uint64_t reachable = 0;
    bool evicts = false;
    for (uint32_t i = 0; i < settings->writers; i++) {
        struct rri_counts counts =
            rri_count_rings(table, rri_seat_rings(table, i), settings->streams);
        bool is_idle = clients->writers.each[i].state == RRI_FREE && !rri_source_of(table, i) &&
                       counts.inserted == counts.held &&
                       counts.held < rri_seat_capacity(&table->config, i);
        bool is_full = counts.inserted > counts.held;
        idle += is_idle;
        evicts |= is_full;
        /* Resets and `memory` can fill a seat short of its capacity. */
        reachable += is_idle || is_full ? counts.held : rri_seat_capacity(&table->config, i);
    }
    bool blocks = reachable < settings->min_size && lacks_min_size(table);
    if (idle == 0 || idle == settings->writers || !(blocks || evicts) || is_shut_down(table))
        return;
    struct group waiters = waiting_for(&clients->readers, RRI_FOR_MIN_SIZE);
    found(finding, "idle_seats", blocks ? urgency(&waiters) : NOTE);
    SAY(finding, "%s of %s %s idle, and each keeps its share of the capacity. So the table ",
        rri_number(idle).text, rri_counted(settings->writers, "seat").text,
        idle == 1 ? "is" : "are");
    SAY(finding, "stops at %s", rri_counted(reachable, unit_of(table)).text);
    if (blocks)
        SAY(finding, ", short of min_size %s", rri_number(settings->min_size).text);
    SAY(finding, ". Start more writers, or create it with writers=%u.", settings->writers - idle);
}

static void find_too_few_rows(const struct rri_clients *clients, struct finding *finding)
{
    const rr_table *table = clients->table;
    bool below = lacks_min_size(table);
    struct group waiters = below ? waiting_for(&clients->readers, RRI_FOR_MIN_SIZE)
                                 : readers(clients, waits_for_a_view);
    if (!below && !waiters.count)
        return;
    found(finding, "too_few_rows", urgency(&waiters));
    SAY(finding, "the table holds %s, ", rri_counted(rr_size(table), unit_of(table)).text);
    if (below)
        SAY(finding, "and sampling starts at min_size %s.",
            rri_number(rri_settings_of(table)->min_size).text);
    else
        SAY(finding, "but not one view that a sampler can draw.");
    say_wait(finding, &waiters, "sampler");
    if (rri_count_heaps(table).needed)
        SAY(finding, " It already evicts for lack of `memory`, so create it with more.");
}

static void find_pacing(const struct rri_clients *clients, struct finding *finding)
{
    const rr_table *table = clients->table;
    double balance = rri_balance(table, rri_inserted(table));
    bool writers_ahead = balance > 0;
    struct group waiters =
        waiting_for(writers_ahead ? &clients->writers : &clients->readers, RRI_FOR_PACING);
    /* One that polls still shows as waiting after the other side has caught up. */
    if (!waiters.count || fabs(balance) <= rri_settings_of(table)->error_buffer)
        return;
    found(finding, "pacing", urgency(&waiters));
    SAY(finding, "%s are %.10g samples ahead, and error_buffer is %.10g.",
        writers_ahead ? "writers" : "samplers", fabs(balance),
        rri_settings_of(table)->error_buffer);
    say_wait(finding, &waiters, writers_ahead ? "writer" : "sampler");
    if (!writers_ahead)
        SAY(finding, " Only more %ss release them.", unit_of(table));
    else if (readers(clients, is_sampling).count)
        SAY(finding, " Only more sampling releases them.");
    else
        SAY(finding, " No sampler is running: start one.");
}

static void find_losing_follower(const struct rri_clients *clients, struct finding *finding)
{
    struct group losing = {0};
    uint64_t most = 0;
    for (uint32_t i = 0; i < clients->readers.count; i++) {
        enum rri_state state = clients->readers.each[i].state;
        uint64_t lost =
            state == RRI_FREE || state == RRI_DEAD ? 0 : rri_lag_of(clients->table, i).lost;
        losing.count += lost > 0;
        losing.example = lost > most ? i : losing.example;
        most = rri_max(most, lost);
    }
    if (!losing.count)
        return;
    found(finding, "lost_rows", WARNING);
    say_who(finding, "the follower in slot", &clients->readers, losing.example);
    SAY(finding, " has lost %s and read %s", rri_counted(most, unit_of(clients->table)).text,
        rri_number(RRI_PEEK(&clients->table->shared.slots[losing.example].taken)).text);
    say_others(finding, &losing);
    SAY(finding, " Let it read faster, give the table more capacity, or make it a named consumer.");
}

/* The longest wait of a follower that has read all there is, in every seat. */
static double longest_wait_for_any_row(const struct rri_clients *clients)
{
    const rr_table *table = clients->table;
    uint64_t heads = 0;
    for (uint32_t i = 0; i < rri_ring_count(table); i++)
        heads += rri_ring_head(&table->rings[i]);
    struct group group = {0};
    for (uint32_t i = 0; i < clients->readers.count; i++)
        if (RRI_PEEK(&table->shared.slots[i].position) == heads + 1)
            add_to_group(&group, &clients->readers, i);
    return group.longest_wait;
}

/* Whether it may be the table that keeps the writers from adding. */
static bool holds_writers_back(const struct rri_clients *clients)
{
    const rr_table *table = clients->table;
    return is_shut_down(table) || waiting_for(&clients->writers, RRI_REASONS).count ||
           blocking_consumer(clients) >= 0 ||
           (rri_is_paced(table) &&
            rri_balance(table, rri_inserted(table)) > rri_settings_of(table)->error_buffer);
}

/* A writer that hangs outside the library looks alive. Only its readers can tell. */
static void find_idle_writer(const struct rri_clients *clients, struct finding *finding)
{
    const rr_table *table = clients->table;
    struct group alive = {0};
    for (uint32_t i = 0; i < clients->writers.count; i++)
        if (clients->writers.each[i].state == RRI_ALIVE && !is_silent(clients, i))
            add_to_group(&alive, &clients->writers, i);
    double seen = rri_idle_seconds(table);
    double followed = longest_wait_for_any_row(clients);
    double idle = seen > followed ? seen : followed;
    if (!alive.count || idle < (rri_inserted(table) ? IDLE_SECONDS : HUNG_SECONDS) ||
        holds_writers_back(clients))
        return;
    struct group waiters = waiting_for(&clients->readers, RRI_REASONS);
    found(finding, "idle_writer", waiters.count && idle >= HUNG_SECONDS ? ERROR : WARNING);
    say_writer(finding, clients, alive.example);
    SAY(finding, " is alive, but has added nothing for %s", rri_duration(idle).text);
    say_others(finding, &alive);
    say_wait(finding, &waiters, "reader");
    SAY(finding, " See whether %s hangs.",
        rri_source_of(table, alive.example) ? "the writer on that host" : "it");
}

void rri_put_findings(struct rri_json *json, const struct rri_clients *clients)
{
    static const char *const severities[] = {"note", "warning", "error"};
    /* Causes come before their effects. An idle writer is only a suspicion, so it comes last. */
    static void (*const rules[])(const struct rri_clients *, struct finding *) = {
        find_shutdown,      find_consumer,        find_stopped_reader, find_stalled_reader,
        find_silent_source, find_missing_writers, find_idle_seats,     find_too_few_rows,
        find_pacing,        find_losing_follower, find_gaps,           find_idle_writer,
    };
    rri_json_open(json, "findings", "[");
    for (size_t i = 0; i < RRI_COUNT_OF(rules); i++) {
        struct finding finding = {0};
        rules[i](clients, &finding);
        if (!finding.kind)
            continue;
        rri_json_open(json, NULL, "{");
        rri_json_text(json, "kind", finding.kind);
        rri_json_text(json, "severity", severities[finding.severity]);
        rri_json_text(json, "message", finding.message);
        rri_json_close(json, "}");
    }
    rri_json_close(json, "]");
}
