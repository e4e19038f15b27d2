/* Lists every metric, with where in the stats its value is, and prints them. */
#include "monitor/prometheus.h"

#include "base/process.h"

#include <stdio.h>
#include <string.h>

/* Where in a table's stats a metric's values are: in an object, or in each element of an array. */
struct source {
    const char *path[2];
    struct {
        const char *name, *key;
    } labels[3];
    const char *inside; /* the member of each element that has the values, and may have labels */
};

static const struct source table = {.path = {NULL}};
static const struct source findings = {{"findings"},
                                       .labels = {{"kind", "kind"}, {"severity", "severity"}}};
static const struct source endings = {.path = {"endings"}};
static const struct source recent_episodes = {.path = {"recent_episodes"}};
static const struct source pacing = {.path = {"pacing"}};
static const struct source priorities = {.path = {"priorities"}};
static const struct source updater = {.path = {"updater"}};
static const struct source updater_process = {{"updater"}, .labels = {{"process", "process"}}};
static const struct source checkpoint = {.path = {"checkpoint"}};
static const struct source leases = {.path = {"leases"}};
static const struct source heap = {.path = {"memory"}};
static const struct source placement = {.path = {"placement"}};
static const struct source nodes = {{"placement", "pages"}, .labels = {{"node", "node"}}};
static const struct source writers = {{"writers"}, .labels = {{"writer", "index"}}};
static const struct source readers = {{"readers"}, .labels = {{"slot", "slot"}, {"kind", "kind"}}};
static const struct source writer_processes = {
    {"writers"}, .labels = {{"writer", "index"}, {"process", "process"}}};
static const struct source reader_processes = {
    {"readers"}, .labels = {{"slot", "slot"}, {"kind", "kind"}, {"process", "process"}}};
static const struct source consumers = {{"consumers"}, .labels = {{"consumer", "name"}}};
static const struct source remote_seats = {{"writers"}, {{"writer", "index"}}, "source"};
static const struct source remote_hosts = {
    {"writers"}, {{"writer", "index"}, {"host", "host"}}, "source"};

struct metric {
    const char *name; /* one that ends in _total is a counter */
    const struct source *source;
    /* NULL: 1, or 0 for a table that cannot be read. "state": how many elements are in each state.
     */
    const char *key;
    const char *help;
};

static const struct metric metrics[] = {
    {"up", &table, NULL, "Whether the table could be read."},
    {"finding", &findings, NULL, "1 for each thing that is wrong with the table."},
    {"size", &table, "size", "Rows held; for episodes, steps."},
    {"capacity", &table, "capacity", "Rows that the table can hold."},
    {"min_size", &table, "min_size", "The size at which sampling starts."},
    {"memory_bytes", &table, "bytes", "Shared memory reserved."},
    {"node_memory_bytes", &nodes, "bytes", "Shared memory on a NUMA node, estimated."},
    {"huge_page_bytes", &placement, "huge_bytes", "Shared memory that was made huge pages."},
    {"heap_bytes", &heap, "bytes", "Memory for compressed and variable-length values."},
    {"heap_used_bytes", &heap, "used", "The part of that which is in use."},
    {"heap_needed_bytes", &heap, "needed", "What would reach the capacity; 0 unless it is short."},
    {"compression_ratio", &heap, "ratio", "The size of those values over what they take."},
    {"created_timestamp_seconds", &table, "created", "When the table was created."},
    {"shutdown", &table, "shutdown", "Whether the table was shut down."},
    {"inserted_total", &table, "inserted", "Rows added; for episodes, steps."},
    {"evicted_total", &table, "evicted", "Rows evicted; for episodes, steps."},
    {"sampled_total", &table, "sampled", "Views drawn."},
    {"episodes_total", &endings, "episodes", "Episodes that are over, however they ended."},
    {"episodes_terminated_total", &endings, "terminated", "Episodes that terminated."},
    {"episodes_truncated_total", &endings, "truncated", "Episodes that were truncated."},
    {"episodes_cut_total", &endings, "cut", "Episodes that were left without a flag."},
    {"episode_mean_length", &recent_episodes, "mean_length", "Of the newest whole episodes."},
    {"episode_mean_return", &recent_episodes, "mean_return", "Of the newest whole episodes."},
    {"episodes_both_flags_total", &endings, "both_flags",
     "Terminated ones that were truncated too."},
    {"epochs_total", &table, "epoch", "The epoch, which advances as chunks are retired."},
    {"revocations_total", &table, "revocations", "Pins that writers revoked."},
    {"redrawn_total", &table, "redrawn", "Views drawn again after a revocation."},
    {"takeovers_total", &table, "takeovers", "Seats taken over from dead writers."},
    {"leases", &leases, "held", "Leases held."},
    {"lease_cap", &leases, "cap", "Leases that may be held at once."},
    {"priority_max", &priorities, "max", "The priority of a row that is given none."},
    {"priority_updates_total", &priorities, "updated", "Priorities updated."},
    {"priority_late_updates_total", &priorities, "late", "Updates that came after the eviction."},
    {"updates_total", &updater, "updated", "Rows whose mutable fields were updated."},
    {"late_updates_total", &updater, "late", "Updates of fields that came after the eviction."},
    {"updater", &updater, "state", "1 for the state that the updater is in."},
    {"updater_pid", &updater_process, "pid", "The process that is the updater."},
    {"updater_takeovers_total", &updater, "takeovers", "Updaters that followed a dead one."},
    {"pacing_balance", &pacing, "balance", "Samples by which writers are ahead of samplers."},
    {"pacing_error_buffer", &pacing, "error_buffer", "How far either side may get ahead."},
    {"checkpoints_total", &checkpoint, "saves", "Checkpoints saved."},
    {"checkpoint_timestamp_seconds", &checkpoint, "time", "When the last checkpoint was begun."},
    {"checkpoint_rows", &checkpoint, "rows", "Rows in the last checkpoint."},
    {"checkpoint_missed", &checkpoint, "missed", "Rows that writers overtook during it."},
    {"writers", &writers, "state", "Seats in each state."},
    {"writer_pid", &writer_processes, "pid", "The process that holds a seat."},
    {"writer_size", &writers, "size", "Rows or steps that a seat holds."},
    {"writer_inserted_total", &writers, "inserted", "Rows or steps added from a seat."},
    {"writer_waiting_seconds", &writers, "waiting_seconds", "How long a writer has been waiting."},
    {"source_present", &remote_hosts, "present", "Whether a seat is kept for this host."},
    {"source_silent_seconds", &remote_seats, "silent_seconds", "The time since its last parcel."},
    {"source_lag", &remote_seats, "lag", "Rows that a seat's source had yet to pack then."},
    {"source_gaps_total", &remote_seats, "gaps", "Gaps in the rows from a seat's sources."},
    {"source_lost_total", &remote_seats, "lost", "Rows known to be lost in those gaps."},
    {"source_parcels_total", &remote_seats, "parcels", "Parcels that a seat took."},
    {"source_bytes_total", &remote_seats, "bytes", "The size of those parcels."},
    {"source_refused_total", &remote_seats, "refused", "Parcels that a seat refused."},
    {"reader_slots", &table, "reader_slots", "Slots for readers."},
    {"readers", &readers, "state", "Slots in each state."},
    {"reader_pid", &reader_processes, "pid", "The process that holds a slot."},
    {"reader_taken_total", &readers, "taken", "Views drawn or rows read by a slot's holder."},
    {"reader_lost_total", &readers, "lost", "Rows evicted before a follower read them."},
    {"reader_lag", &readers, "lag", "Rows that a follower has yet to read."},
    {"reader_waiting_seconds", &readers, "waiting_seconds", "How long a reader has been waiting."},
    {"consumers", &consumers, "state", "Named consumers in each state."},
    {"consumer_lag", &consumers, "lag", "Rows that a named consumer has yet to acknowledge."},
    {"consumer_dropped", &consumers, "dropped", "Whether a named consumer was dropped."},
};

static void print_label(const char *before, const char *name, const json_t *value)
{
    printf("%s%s=\"", before, name);
    if (json_is_integer(value))
        printf("%lld", json_integer_value(value));
    for (const char *at = json_string_value(value); at && *at; at++) {
        if (*at == '\\' || *at == '"' || *at == '\n')
            putchar('\\');
        putchar(*at == '\n' ? 'n' : *at);
    }
    putchar('"');
}

/* Prints a sample up to its second label, after the metric's heading if it is the first. */
static void begin_sample(const struct metric *metric, const json_t *stats, bool *has_heading)
{
    const char *suffix = strrchr(metric->name, '_');
    if (!*has_heading)
        printf("# HELP replayring_%s %s\n# TYPE replayring_%s %s\n", metric->name, metric->help,
               metric->name, suffix && strcmp(suffix, "_total") == 0 ? "counter" : "gauge");
    *has_heading = true;
    printf("replayring_%s", metric->name);
    print_label("{", "table", member(stats, "name"));
}

static void print_sample(const struct metric *metric, const json_t *stats, const json_t *object,
                         bool *has_heading)
{
    const struct source *source = metric->source;
    const json_t *values = source->inside ? member(object, source->inside) : object;
    const json_t *value =
        metric->key ? member(values, metric->key) : json_boolean(!member(object, "error"));
    if (!value)
        return;
    begin_sample(metric, stats, has_heading);
    for (size_t i = 0; i < COUNT_OF(source->labels) && source->labels[i].name; i++) {
        const char *key = source->labels[i].key;
        print_label(",", source->labels[i].name,
                    member(member(object, key) ? object : values, key));
    }
    if (json_is_real(value))
        printf("} %.15g\n", json_real_value(value));
    else if (json_is_integer(value))
        printf("} %lld\n", json_integer_value(value));
    else
        printf("} %zu\n", json_is_array(value) ? json_array_size(value) : json_is_true(value));
}

/* `clients` is an array of them, or just one. */
static void print_states(const struct metric *metric, const json_t *stats, const json_t *clients,
                         bool *has_heading)
{
    static const char *const states[] = {"free", "alive", "waiting", "stopped", "dead"};
    /* Stats leave free slots out. */
    for (size_t i = metric->source == &readers; i < COUNT_OF(states); i++) {
        size_t count = text_is(clients, "state", states[i]);
        FOR_EACH (client, clients)
            count += text_is(client, "state", states[i]);
        begin_sample(metric, stats, has_heading);
        printf(",state=\"%s\"} %zu\n", states[i], count);
    }
}

static void print_metric_of_table(const struct metric *metric, const json_t *stats,
                                  bool *has_heading)
{
    const json_t *found = stats;
    for (size_t i = 0; i < COUNT_OF(metric->source->path) && metric->source->path[i]; i++)
        found = member(found, metric->source->path[i]);
    if (found && metric->key && strcmp(metric->key, "state") == 0)
        print_states(metric, stats, found, has_heading);
    else if (!json_is_array(found))
        print_sample(metric, stats, found, has_heading);
    else
        FOR_EACH (element, found)
            print_sample(metric, stats, element, has_heading);
}

void print_metrics(const json_t *snapshots)
{
    /* The format wants all of a metric's samples together. */
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        bool has_heading = false;
        FOR_EACH (stats, snapshots)
            if (metrics[i].source == &table || !member(stats, "error"))
                print_metric_of_table(&metrics[i], stats, &has_heading);
    }
}
