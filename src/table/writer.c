/* Taking and leaving a seat. */
#include "table/writer.h"

#include "os/text.h"
#include "table/census.h"
#include "table/pace.h"
#include "table/placement.h"
#include "table/store.h"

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

/* A seat that has a pid and can be locked is a dead writer's. */
static struct candidate size_up(const rr_table *table, uint32_t seat, int here)
{
    const rr_create_opts *opts = rri_opts_of(table);
    uint64_t held = rri_count_rings(table, rri_seat_rings(table, seat), opts->streams).held;
    return (struct candidate){seat, RRI_PEEK(&table->seats[seat].holder.pid) != 0,
                              (double)held / (double)opts->capacities[seat],
                              rr_writer_node(table, seat) == here};
}

/* 1 if the writer now holds the lock of a seat, else 0 or an error. */
static int lock_best_seat(rr_writer *writer)
{
    uint32_t count = rri_opts_of(writer->table)->writers;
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

static void explain_seats(const struct rri_wait *wait, char *text, size_t size)
{
    const rr_table *table = wait->table;
    int32_t index = *(const int32_t *)wait->context;
    if (index == RR_ANY_SEAT) {
        rri_append(text, size, "a seat in table \"%s\", which was created with `writers` = %u; ",
                   table->name, rri_opts_of(table)->writers);
        rri_append_writers(text, size, table);
        return;
    }
    struct rri_sighting sighting = rri_holder_sight(&table->seats[index].holder, table->commons.fd,
                                                    RRI_SEAT_BYTE((uint32_t)index));
    rri_append(text, size, "seat %d of table \"%s\", which is held by ", index, table->name);
    rri_append_sighting(text, size, &sighting);
}

static int lock_seat(rr_writer *writer, const rr_writer_opts *opts)
{
    struct rri_wait wait = {.table = writer->table,
                            .timeout_ns = opts->timeout_ns,
                            .explain = explain_seats,
                            .context = &opts->index};
    RRI_TRY(rri_lock_open(&writer->lock, writer->table->commons.fd));
    for (;;) {
        writer->index = (uint32_t)opts->index;
        int status = opts->index == RR_ANY_SEAT
                         ? lock_best_seat(writer)
                         : rri_lock_try(writer->lock.fd, RRI_SEAT_BYTE(writer->index));
        if (status > 0)
            return RR_OK;
        if (status == 0)
            status = rri_nap(&wait, RRI_NOT_WAITING);
        if (status < 0)
            return status == RR_TIMEOUT ? RR_BUSY : status;
    }
}

static bool take_ring(rr_writer *writer, uint32_t index)
{
    const rr_table *table = writer->table;
    const struct rri_ring *first = rri_seat_rings(table, writer->index);
    const struct rri_ring *ring = first + index;
    struct rri_stream *stream = &writer->streams[index];
    if (!rri_fill_start(&stream->fill, ring, writer->rows.at + (ring->rows - first->rows),
                        writer->retired + (size_t)index * ring->chunks, &writer->reclaimer) ||
        stream->fill.head > (uint64_t)INT64_MAX >> table->ring_bits)
        return false;
    rri_fill_cut(&stream->fill);
    stream->next_flags = RRI_FIRST;
    if (writer->episodes) {
        stream->steps = rri_count_rings(table, ring, 1).inserted;
        RRI_POKE(&ring->shared->steps, stream->steps);
    }
    return true;
}

static int take_seat(rr_writer *writer)
{
    rr_table *table = writer->table;
    struct rri_seat *seat = &table->seats[writer->index];
    struct rri_extent extent = rri_seat_extent(table, writer->index);
    size_t chunks = rri_seat_rings(table, writer->index)->chunks;
    RRI_CRASH_POINT("seat.locked");
    writer->streams = calloc(writer->stream_count, sizeof *writer->streams);
    writer->retired = calloc(writer->stream_count * chunks, sizeof *writer->retired);
    writer->listed = calloc(writer->stream_count, sizeof *writer->listed);
    if (!writer->streams || !writer->listed || !writer->retired)
        return rri_fail_memory();
    RRI_TRY(rri_map(table->commons.fd, extent.offset, extent.bytes, true, &writer->rows));
    writer->reclaimer =
        (struct rri_reclaimer){.commons = &table->commons, .revocations = &seat->revocations};
    for (uint32_t i = 0; i < writer->stream_count; i++) {
        if (!take_ring(writer, i))
            return rri_fail_damaged(table);
    }
    if (table->heaps)
        RRI_TRY(rri_store_open(writer));
    RRI_CRASH_POINT("seat.cut");
    rri_tally(&seat->takeovers, RRI_PEEK(&seat->holder.pid) != 0);
    rri_holder_enter(&seat->holder);
    writer->seat = seat;
    rri_announce_rows(writer);
    return RR_OK;
}

static int check_options(const rr_table *table, const rr_writer_opts *opts)
{
    uint32_t seats = rri_opts_of(table)->writers;
    RRI_CHECK_RESERVED(opts);
    if (opts->index != RR_ANY_SEAT && (uint32_t)opts->index >= seats)
        return rri_fail(RR_INVALID,
                        "table \"%s\" has seats for writers 0 to %u, and none with index %d",
                        table->name, seats - 1, opts->index);
    if ((unsigned)opts->autoreset > RR_AUTORESET_DISABLED)
        return rri_fail(RR_INVALID, "%d is no autoreset mode", (int)opts->autoreset);
    return rri_check_timeout(opts->timeout_ns);
}

int rr_writer_open(rr_table *table, const rr_writer_opts *opts, rr_writer **writer)
{
    RRI_REQUIRE(writer);
    *writer = NULL;
    RRI_TRY(rri_check_usable(table));
    RRI_TAKE_OPTS(opts, rr_writer_opts, RR_WRITER_OPTS_INIT);
    RRI_TRY(check_options(table, opts));
    rr_writer *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return rri_fail_memory();
    const rr_create_opts *made = rri_opts_of(table);
    bool paced = opts->paced && rri_is_paced(table);
    *fresh = (rr_writer){
        .table = rr_retain(table),
        .schema = rri_schema_of(table),
        .stream_count = made->streams,
        .episodes = made->episodes,
        .prioritized = made->prioritized,
        .paced = paced,
        .autoreset = opts->autoreset,
    };
    int status = lock_seat(fresh, opts);
    if (status == RR_OK)
        status = take_seat(fresh);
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
            rri_fill_cut(&writer->streams[i].fill);
        RRI_CRASH_POINT("seat.closing");
        rri_holder_leave(&writer->seat->holder);
        rri_announce_rows(writer);
    }
    rri_lock_close(&writer->lock);
    rri_store_close(writer);
    rri_unmap(&writer->rows);
    rr_close(writer->table);
    free(writer->streams);
    free(writer->listed);
    free(writer->retired);
    free(writer);
}

uint32_t rr_writer_index(const rr_writer *writer)
{
    return writer ? writer->index : 0;
}
