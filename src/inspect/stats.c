/* rr_stats(). The manual's page on monitoring says what each member means. */
#include "base/json.h"
#include "flow/consumer.h"
#include "flow/pace.h"
#include "flow/priority.h"
#include "format/features.h"
#include "inspect/episodes.h"
#include "inspect/findings.h"
#include "inspect/lag.h"
#include "inspect/placement.h"
#include "os/sleep.h"
#include "ring/lease.h"
#include "table/counts.h"
#include "table/heap.h"
#include "table/marks.h"
#include "table/names.h"
#include "table/remote.h"

#include <inttypes.h>
#include <stdio.h>

static void put_owner(struct rri_json *json, struct rri_owner_status owner)
{
    static const char *const reasons[RRI_REASONS] = {NULL,     "rows",     "min_size",
                                                     "pacing", "consumer", "reader"};
    bool held = owner.state != RRI_FREE;
    rri_json_text(json, "state", rri_state_name(owner.state));
    rri_json_count_if(json, "pid", held, owner.pid);
    rri_json_text(json, "process", held ? owner.name : NULL);
    rri_json_text(json, "waiting_for", owner.polls ? NULL : reasons[owner.reason]);
    rri_json_text(json, "polling_for", owner.polls ? reasons[owner.reason] : NULL);
    rri_json_real(json, "waiting_seconds", owner.waited);
}

static void put_identity(struct rri_json *json, const rr_table *table)
{
    char text[24];
    rri_json_text(json, "name", table->name);
    (void)snprintf(text, sizeof text, "%016" PRIx64, table->config.id);
    rri_json_text(json, "id", text);
    rri_json_bool(json, "named", !rri_is_unnamed(table->name));
    rri_json_bool(json, "removed", rr_removed(table));
    rri_json_text(json, "version", RR_VERSION);
    rri_json_count(json, "layout", rri_version_for(rri_settings_of(table)->features));
    rri_json_real(json, "created", (double)table->config.created / 1e9);
    (void)snprintf(text, sizeof text, "%04o", table->mode);
    rri_json_text(json, "mode", text);
}

static void put_options(struct rri_json *json, const rr_table *table)
{
    const struct rri_settings *settings = rri_settings_of(table);
    rri_json_bool(json, "episodes", settings->episodes);
    rri_json_bool(json, "prioritized", settings->prioritized);
    rri_json_bool(json, "remote", settings->remote);
    rri_json_count(json, "min_size", settings->min_size);
    rri_json_count(json, "streams", settings->streams);
    rri_json_count(json, "rings", rri_ring_count(table));
    rri_json_count(json, "reader_slots", settings->readers);
    if (settings->stall_timeout_ns == RR_FOREVER)
        rri_json_null(json, "stall_timeout");
    else
        rri_json_real(json, "stall_timeout", (double)settings->stall_timeout_ns / 1e9);
}

/* Over every slot that was ever used, of the counter at this offset. */
static uint64_t sum_slots(const rr_table *table, size_t offset)
{
    uint64_t sum = 0;
    for (uint32_t i = 0; i < rri_slots_used(&table->shared); i++)
        sum += RRI_PEEK((_Atomic uint64_t *)((char *)&table->shared.slots[i] + offset));
    return sum;
}

static void put_totals(struct rri_json *json, const rr_table *table)
{
    rr_counters counters = {.size = sizeof counters};
    (void)rr_count(table, &counters);
    uint64_t takeovers = 0;
    for (uint32_t i = 0; i < rri_settings_of(table)->writers; i++)
        takeovers += RRI_PEEK(&table->seats[i].takeovers);
    const struct {
        const char *key;
        uint64_t value;
    } totals[] = {
        {"size", counters.held},
        {"capacity", rr_table_capacity(table)},
        {"bytes", counters.bytes},
        {"row_bytes", rri_schema_of(table)->row.bytes + rri_schema_of(table)->row.box_bytes},
        {"inserted", counters.inserted},
        {"sampled", counters.sampled},
        {"evicted", counters.evicted},
        {"epoch", RRI_PEEK(&table->shared.control->epoch)},
        {"revocations", counters.revocations},
        {"redrawn", sum_slots(table, offsetof(struct rri_slot, redrawn))},
        {"takeovers", takeovers},
    };
    for (size_t i = 0; i < RRI_COUNT_OF(totals); i++)
        rri_json_count(json, totals[i].key, totals[i].value);
    rri_json_bool(json, "shutdown", RRI_PEEK(&table->shared.control->shutdown));
}

static void put_field(struct rri_json *json, const struct rri_clients *clients, uint32_t index)
{
    const rr_table *table = clients->table;
    const rr_field *field = &rri_schema_of(table)->fields[index];
    rri_json_open(json, NULL, "{");
    rri_json_text(json, "name", field->name);
    rri_json_text(json, "dtype", rr_dtype_name(field->dtype));
    rri_json_open(json, "shape", "[");
    for (uint32_t i = 0; i < field->ndim; i++)
        rri_json_count_if(json, NULL, field->shape[i] != RR_VARIABLE, (uint64_t)field->shape[i]);
    rri_json_close(json, "]");
    rri_json_count(json, "stacked", field->stacked);
    rri_json_bool(json, "finite", field->finite);
    rri_json_bool(json, "compress", field->compress);
    rri_json_bool(json, "text", field->text);
    rri_json_count(json, "align", field->align);
    rri_json_bool(json, "mutable", field->is_mutable);
    rri_json_close(json, "}");
}

/* A seat keeps its counts when its source has gone. */
static void put_source(struct rri_json *json, const rr_table *table, uint32_t seat)
{
    if (!rri_json_open_if(json, "source", table->sources && rri_read_sources(table, seat).changes))
        return;
    const struct rri_seat_sources *words = &table->sources[seat];
    struct rri_remote_status status = rri_remote_status(table, seat);
    rri_json_bool(json, "present", rri_source_of(table, seat));
    rri_json_text(json, "host", status.host);
    rri_json_real(json, "silent_seconds", status.silent);
    rri_json_count(json, "lag", RRI_PEEK(&words->lag));
    rri_json_count(json, "gaps", status.gaps);
    rri_json_count(json, "lost", status.lost);
    rri_json_count(json, "parcels", RRI_PEEK(&words->parcels));
    rri_json_count(json, "bytes", RRI_PEEK(&words->bytes));
    rri_json_count(json, "refused", RRI_PEEK(&words->refused));
    rri_json_close(json, "}");
}

static void put_writer(struct rri_json *json, const struct rri_clients *clients, uint32_t index)
{
    const rr_table *table = clients->table;
    const struct rri_seat *seat = &table->seats[index];
    const struct rri_ring *rings = rri_seat_rings(table, index);
    struct rri_counts counts = rri_count_rings(table, rings, rri_settings_of(table)->streams);
    rri_json_open(json, NULL, "{");
    rri_json_count(json, "index", index);
    put_owner(json, clients->writers.each[index]);
    rri_json_count(json, "size", counts.held);
    rri_json_count(json, "capacity", rri_seat_capacity(&table->config, index));
    rri_json_count(json, "chunk_rows", rri_chunk_rows(rings));
    rri_json_count(json, "inserted", counts.inserted);
    rri_json_count(json, "revocations", RRI_PEEK(&seat->revocations));
    rri_json_count(json, "takeovers", RRI_PEEK(&seat->takeovers));
    int node = rr_writer_node(table, index);
    rri_json_count_if(json, "node", node != RR_NO_NODE, (uint64_t)node);
    put_source(json, table, index);
    rri_json_close(json, "}");
}

static void put_reader(struct rri_json *json, const struct rri_clients *clients, uint32_t index)
{
    const rr_table *table = clients->table;
    const struct rri_settings *settings = rri_settings_of(table);
    const struct rri_slot *slot = &table->shared.slots[index];
    struct rri_owner_status owner = clients->readers.each[index];
    if (owner.state == RRI_FREE)
        return;
    rri_json_open(json, NULL, "{");
    rri_json_count(json, "slot", index);
    rri_json_text(json, "kind", rri_reader_kind(slot));
    put_owner(json, owner);
    rri_json_bool(json, "pinned", RRI_PEEK(&slot->pin) != 0);
    rri_json_count(json, "taken", RRI_PEEK(&slot->taken));
    rri_json_count(json, "revoked", RRI_PEEK(&slot->revoked));
    struct rri_lag lag = rri_lag_of(table, index);
    rri_json_count(json, "lost", lag.lost);
    rri_json_count_if(json, "lag", lag.known, lag.rows);
    uint32_t consumer = RRI_PEEK(&slot->consumer) - 1;
    rri_json_text(json, "consumer",
                  consumer < settings->consumer_count ? table->config.consumers[consumer] : NULL);
    rri_json_close(json, "}");
}

static void put_consumer(struct rri_json *json, const struct rri_clients *clients, uint32_t index)
{
    const rr_table *table = clients->table;
    rri_json_open(json, NULL, "{");
    rri_json_text(json, "name", table->config.consumers[index]);
    put_owner(json, clients->consumers.each[index]);
    rri_json_bool(json, "dropped", RRI_PEEK(&table->consumers[index].dropped));
    rri_json_count(json, "lag", rri_consumer_lag(table, index));
    rri_json_close(json, "}");
}

static void put_lease(struct rri_json *json, const struct rri_clients *clients, uint32_t index)
{
    const rr_table *table = clients->table;
    uint64_t word = RRI_PEEK(&table->shared.leases[index].word);
    if (word == 0)
        return;
    rri_json_open(json, NULL, "{");
    rri_json_count(json, "slot", rri_lease_slot(word));
    put_owner(json, rri_slot_owner(&table->shared, rri_lease_slot(word)));
    rri_json_count(json, "writer", rri_lease_ring(word) / rri_settings_of(table)->streams);
    rri_json_count(json, "stream", rri_lease_ring(word) % rri_settings_of(table)->streams);
    rri_json_close(json, "}");
}

static void put_array(struct rri_json *json, const char *key, const struct rri_clients *clients,
                      size_t count,
                      void (*put)(struct rri_json *, const struct rri_clients *, uint32_t))
{
    rri_json_open(json, key, "[");
    for (uint32_t i = 0; i < count; i++)
        put(json, clients, i);
    rri_json_close(json, "]");
}

static void put_endings(struct rri_json *json, const rr_table *table)
{
    const struct rri_control *control = table->shared.control;
    if (!rri_json_open_if(json, "endings", rri_settings_of(table)->episodes))
        return;
    uint64_t terminated = RRI_PEEK(&control->terminated);
    uint64_t truncated = RRI_PEEK(&control->truncated);
    uint64_t cut = RRI_PEEK(&control->cut);
    rri_json_count(json, "episodes", terminated + truncated + cut);
    rri_json_count(json, "terminated", terminated);
    rri_json_count(json, "truncated", truncated);
    rri_json_count(json, "cut", cut);
    rri_json_count(json, "both_flags", RRI_PEEK(&control->both_flags));
    rri_json_close(json, "}");
}

static void put_priorities(struct rri_json *json, const rr_table *table)
{
    if (!rri_json_open_if(json, "priorities", rri_settings_of(table)->prioritized))
        return;
    rri_json_real(json, "max", rri_priority_in(rri_default_priority(table)));
    rri_json_count(json, "updated", sum_slots(table, offsetof(struct rri_slot, updated)));
    rri_json_count(json, "late", sum_slots(table, offsetof(struct rri_slot, late)));
    rri_json_close(json, "}");
}

static void put_updater(struct rri_json *json, const rr_table *table)
{
    if (!rri_json_open_if(json, "updater", table->updater))
        return;
    put_owner(json, rri_updater_owner(table));
    rri_json_count(json, "updated", RRI_PEEK(&table->updater->updated));
    rri_json_count(json, "late", RRI_PEEK(&table->updater->late));
    rri_json_count(json, "takeovers", RRI_PEEK(&table->updater->takeovers));
    rri_json_close(json, "}");
}

static void put_pacing(struct rri_json *json, const rr_table *table)
{
    const struct rri_settings *settings = rri_settings_of(table);
    if (!rri_json_open_if(json, "pacing", rri_is_paced(table)))
        return;
    double balance = rri_balance(table, rri_inserted(table));
    const char *ahead = balance > 0 ? "writers" : "samplers";
    bool waits = balance > settings->error_buffer || balance < -settings->error_buffer;
    rri_json_real(json, "samples_per_insert", settings->samples_per_insert);
    rri_json_real(json, "error_buffer", settings->error_buffer);
    rri_json_count(json, "samples", RRI_PEEK(&table->shared.control->paced_samples));
    rri_json_real(json, "balance", balance);
    rri_json_text(json, "ahead", waits ? ahead : NULL);
    rri_json_close(json, "}");
}

static void put_memory(struct rri_json *json, const rr_table *table)
{
    if (!rri_json_open_if(json, "memory", table->heaps))
        return;
    struct rri_heap_counts counts = rri_count_heaps(table);
    const char *evicting = counts.rows_evict ? "capacity" : NULL;
    rri_json_count(json, "bytes", rri_settings_of(table)->memory);
    rri_json_count(json, "block_bytes", rri_settings_of(table)->block_bytes);
    rri_json_count(json, "used", counts.used);
    rri_json_count(json, "raw", counts.raw);
    rri_json_count(json, "stored", counts.stored);
    rri_json_real(json, "ratio", counts.stored ? (double)counts.raw / (double)counts.stored : 1);
    rri_json_text(json, "evicting", counts.needed ? "memory" : evicting);
    rri_json_count(json, "needed", counts.needed);
    rri_json_close(json, "}");
}

static void put_disk(struct rri_json *json, const rr_table *table)
{
    if (!rri_json_open_if(json, "disk", table->shared.on_disk))
        return;
    rri_json_text(json, "file", table->path);
    rri_json_count(json, "unsynced", rri_count_marks(table));
    rri_json_close(json, "}");
}

static void put_checkpoint(struct rri_json *json, const rr_table *table)
{
    const struct rri_control *control = table->shared.control;
    uint64_t saves = atomic_load(&control->saves);
    uint64_t saved_at = (uint64_t)RRI_PEEK(&control->saved_at);
    if (!rri_json_open_if(json, "checkpoint", saves))
        return;
    rri_json_real(json, "time", (double)saved_at / 1e9);
    rri_json_real(json, "age_seconds",
                  (double)rri_sub_sat((uint64_t)rri_wall_now(), saved_at) / 1e9);
    rri_json_count(json, "rows", RRI_PEEK(&control->saved_rows));
    rri_json_count(json, "missed", RRI_PEEK(&control->missed_rows));
    rri_json_count(json, "saves", saves);
    rri_json_close(json, "}");
}

int rr_stats(const rr_table *table, char **json)
{
    RRI_REQUIRE(json);
    *json = NULL;
    RRI_REQUIRE(table);
    const struct rri_settings *settings = rri_settings_of(table);
    struct rri_clients clients;
    RRI_TRY(rri_look_at_clients(table, &clients));
    struct rri_json out = {0};
    rri_json_open(&out, NULL, "{");
    put_identity(&out, table);
    rri_put_findings(&out, &clients);
    put_totals(&out, table);
    put_options(&out, table);
    put_array(&out, "fields", &clients, rri_schema_of(table)->count, put_field);
    put_array(&out, "writers", &clients, settings->writers, put_writer);
    put_array(&out, "readers", &clients, clients.readers.count, put_reader);
    put_endings(&out, table);
    rri_put_recent_episodes(&out, table);
    put_priorities(&out, table);
    put_updater(&out, table);
    put_pacing(&out, table);
    put_checkpoint(&out, table);
    put_memory(&out, table);
    put_disk(&out, table);
    rri_put_placement(&out, table);
    put_array(&out, "consumers", &clients, settings->consumer_count, put_consumer);
    rri_json_open(&out, "leases", "{");
    rri_json_count(&out, "cap", settings->leases);
    put_array(&out, "held", &clients, settings->leases, put_lease);
    rri_json_close(&out, "}");
    rri_json_close(&out, "}");
    rri_clients_free(&clients);
    return rri_json_finish(&out, json);
}
