/* Taking and leaving a seat. */
#include "write/writer.h"

#include "base/sized.h"
#include "base/text.h"
#include "flow/pace.h"
#include "ring/wait.h"
#include "table/counts.h"
#include "table/nodes.h"
#include "write/heap.h"
#include "write/publish.h"

#include <stdlib.h>

struct candidate {
    uint32_t seat;
    bool abandoned;
    double fullness;
    bool near;
};

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->abandoned != b->abandoned)
        return a->abandoned ? -1 : 1;
    if (a->fullness != b->fullness)
        return a->fullness < b->fullness ? -1 : 1;
    if (a->near != b->near)
        return a->near ? -1 : 1;
    return a->seat < b->seat ? -1 : 1;
}

/* A seat that has a pid is a dead writer's, if it can be locked at all. */
static struct candidate size_up(const rr_table *table, uint32_t seat, int here)
{
    const struct rri_settings *settings = rri_settings_of(table);
    uint64_t held = rri_count_rings(table, rri_seat_rings(table, seat), settings->streams).held;
    return (struct candidate){seat, RRI_PEEK(&table->seats[seat].owner.pid) != 0,
                              (double)held / (double)rri_seat_capacity(&table->config, seat),
                              rr_writer_node(table, seat) == here};
}

/* 1 if the writer now holds the lock of a seat, else 0 or an error. */
static int lock_best_seat(rr_writer *writer)
{
    uint32_t count = rri_settings_of(writer->table)->writers;
    struct candidate *candidates = malloc(count * sizeof *candidates);
    if (!candidates)
        return rri_fail_memory();
    int here = rri_callers_node(writer->table);
    for (uint32_t seat = 0; seat < count; seat++)
        candidates[seat] = size_up(writer->table, seat, here);
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    int locked = 0;
    for (uint32_t i = 0; i < count && locked == 0; i++) {
        writer->index = candidates[i].seat;
        locked = rri_lock_try(writer->lock.fd, RRI_SEAT_BYTE(writer->index));
    }
    free(candidates);
    return locked;
}

/* One try to take a seat. */
struct attempt {
    rr_writer *writer;
    int32_t index;
};

static int try_seat(void *argument)
{
    const struct attempt *attempt = argument;
    if (attempt->index == RR_ANY_SEAT)
        return lock_best_seat(attempt->writer);
    attempt->writer->index = (uint32_t)attempt->index;
    return rri_lock_try(attempt->writer->lock.fd, RRI_SEAT_BYTE(attempt->writer->index));
}

static void explain_seats(const struct rri_wait *wait, char *text, size_t size)
{
    const struct attempt *attempt = wait->context;
    const rr_table *table = attempt->writer->table;
    bool held_by_caller;
    if (attempt->index == RR_ANY_SEAT) {
        rri_append(text, size, "a seat in table \"%s\", which was created with `writers` = %u; ",
                   table->name, rri_settings_of(table)->writers);
        held_by_caller = rri_append_writers(text, size, table);
    } else {
        struct rri_owner_status owner = rri_seat_owner(table, (uint32_t)attempt->index);
        rri_append(text, size, "seat %d of table \"%s\", which is held by ", attempt->index,
                   table->name);
        rri_append_owner(text, size, &owner);
        held_by_caller = owner.is_caller;
    }
    if (held_by_caller)
        rri_append(text, size,
                   "; this process has a writer open already: close it first, or go on using it");
}

static int lock_seat(rr_writer *writer, const rr_writer_opts *opts)
{
    struct attempt attempt = {writer, opts->index};
    struct rri_wait wait = {.shared = &writer->table->shared,
                            .timeout_ns = opts->timeout_ns,
                            .explain = explain_seats,
                            .context = &attempt};
    RRI_TRY(rri_lock_open(&writer->lock, writer->table->shared.fd));
    return rri_await_lock(&wait, try_seat, &attempt);
}

/* Ends the stream's episode, if one is open, and counts that. */
static void cut_stream(const rr_writer *writer, struct rri_stream *stream)
{
    const struct rri_ring *ring = &stream->fill.ring;
    struct rri_bounds bounds = rri_ring_bounds(ring);
    if (writer->duties & RRI_KEEP_EPISODES && bounds.head > rri_max(bounds.cut, bounds.oldest)) {
        bool damaged = false;
        const char *last = rri_ring_row(ring, bounds.head - 1, &damaged);
        /* Only a step in the middle of an episode has no flag. */
        if (rri_row_flags(last) == 0)
            atomic_fetch_add(&writer->table->shared.control->cut, 1);
    }
    rri_fill_cut(&stream->fill);
}

static bool take_ring(rr_writer *writer, uint32_t index)
{
    const rr_table *table = writer->table;
    const struct rri_ring *ring = rri_seat_rings(table, writer->index) + index;
    struct rri_stream *stream = &writer->streams[index];
    if (!rri_fill_start(&stream->fill, ring, rri_own_rows(writer, ring),
                        writer->retired + (size_t)index * ring->chunks, &writer->reclaimer) ||
        stream->fill.head > (uint64_t)INT64_MAX >> table->ring_bits)
        return false;
    cut_stream(writer, stream);
    stream->next_flags = RRI_FIRST;
    if (writer->duties & RRI_KEEP_EPISODES) {
        /* A kill can leave the ring's own count one short, so count by the newest row. */
        stream->steps = rri_count_rings(table, ring, 1).inserted;
        RRI_POKE(&ring->words->steps, stream->steps);
    }
    return true;
}

static int take_seat(rr_writer *writer, bool prefault)
{
    rr_table *table = writer->table;
    struct rri_seat *seat = &table->seats[writer->index];
    struct rri_extent extent = rri_seat_extent(table, writer->index);
    size_t chunks = rri_seat_rings(table, writer->index)->chunks;
    RRI_CRASH_POINT("seat.locked");
    writer->streams = calloc(writer->stream_count, sizeof *writer->streams);
    writer->retired = calloc(writer->stream_count * chunks, sizeof *writer->retired);
    writer->targets = calloc(writer->stream_count, sizeof *writer->targets);
    writer->last_listed = calloc(writer->stream_count, sizeof *writer->last_listed);
    writer->copiers = calloc(writer->schema->count, sizeof *writer->copiers);
    if (!writer->streams || !writer->retired || !writer->targets || !writer->last_listed ||
        !writer->copiers)
        return rri_fail_memory();
    for (size_t i = 0; i < writer->schema->count; i++)
        writer->copiers[i] = rri_copier_for(writer->schema->columns[i].stored, rri_simd());
    RRI_TRY(rri_map(table->shared.fd, extent.offset, extent.bytes, true, &writer->rows));
    if (prefault) {
        rri_prefault(&table->words, true);
        rri_prefault(&writer->rows, true);
    }
    writer->ringer = rri_ringer_for(&table->shared, writer->index);
    writer->reclaimer =
        (struct rri_reclaimer){.shared = &table->shared, .revocations = &seat->revocations};
    for (uint32_t i = 0; i < writer->stream_count; i++) {
        if (!take_ring(writer, i))
            return rri_fail_damaged(table);
    }
    if (writer->duties & RRI_FILL_HEAP)
        RRI_TRY(rri_heaps_open(writer));
    RRI_CRASH_POINT("seat.cut");
    rri_tally(&seat->takeovers, RRI_PEEK(&seat->owner.pid) != 0);
    rri_owner_enter(&seat->owner);
    writer->seat = seat;
    rri_announce_rows(writer);
    return RR_OK;
}

static int check_options(const rr_table *table, const rr_writer_opts *opts)
{
    uint32_t seats = rri_settings_of(table)->writers;
    RRI_CHECK_RESERVED(opts);
    if (opts->index != RR_ANY_SEAT && (uint32_t)opts->index >= seats)
        return rri_fail(RR_INVALID,
                        "table \"%s\" has seats for writers 0 to %u, and none with index %d",
                        table->name, seats - 1, opts->index);
    if ((unsigned)opts->autoreset > RR_AUTORESET_DISABLED)
        return rri_fail(RR_INVALID, "%d is no autoreset mode", (int)opts->autoreset);
    return rri_check_timeout(opts->timeout_ns);
}

static unsigned duties_of(const rr_table *table, const rr_writer_opts *opts)
{
    const struct rri_schema *schema = rri_schema_of(table);
    bool checks = schema->row.any_variable;
    for (size_t i = 0; i < schema->count; i++)
        checks |= schema->fields[i].finite;
    return (rri_settings_of(table)->episodes ? RRI_KEEP_EPISODES : 0) |
           (opts->paced && rri_is_paced(table) ? RRI_HEED_PACING : 0) |
           (rri_settings_of(table)->prioritized ? RRI_SET_PRIORITIES : 0) |
           (checks ? RRI_CHECK_VALUES : 0) | (table->heaps ? RRI_FILL_HEAP : 0);
}

int rr_writer_open(rr_table *table, const rr_writer_opts *opts, rr_writer **writer)
{
    RRI_REQUIRE(writer);
    *writer = NULL;
    RRI_TRY(rri_check_usable(table));
    RRI_TAKE_OPTS(opts, rr_writer_opts);
    RRI_TRY(check_options(table, opts));
    rr_writer *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return rri_fail_memory();
    *fresh = (rr_writer){
        .table = rr_retain(table),
        .schema = rri_schema_of(table),
        .stream_count = rri_settings_of(table)->streams,
        .duties = duties_of(table, opts),
        .autoreset = opts->autoreset,
    };
    int status = lock_seat(fresh, opts);
    if (status > 0)
        status = take_seat(fresh, opts->prefault || table->prefault);
    if (status == RR_OK)
        *writer = fresh;
    else
        rr_writer_close(fresh);
    return status;
}

void rr_writer_close(rr_writer *writer)
{
    if (!writer)
        return;
    if (writer->seat && rri_lock_is_ours(&writer->lock)) {
        for (uint32_t i = 0; i < writer->stream_count; i++)
            cut_stream(writer, &writer->streams[i]);
        RRI_CRASH_POINT("seat.closing");
        rri_owner_leave(&writer->seat->owner);
        rri_announce_rows(writer);
    }
    rri_lock_close(&writer->lock);
    rri_heaps_close(writer);
    rri_unmap(&writer->rows);
    rr_close(writer->table);
    free(writer->streams);
    free(writer->targets);
    free(writer->last_listed);
    free(writer->copiers);
    free(writer->retired);
    free(writer);
}

uint32_t rr_writer_index(const rr_writer *writer)
{
    return writer ? writer->index : 0;
}
