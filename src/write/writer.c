/* Taking, clearing and leaving a seat. */
#include "write/writer.h"

#include "base/sized.h"
#include "flow/consumer.h"
#include "flow/pace.h"
#include "os/disk.h"
#include "table/arguments.h"
#include "table/counts.h"
#include "table/marks.h"
#include "write/heap.h"
#include "write/publish.h"
#include "write/seat.h"

#include <stdlib.h>

void rri_cut_stream(const rr_writer *writer, struct rri_stream *stream)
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

void rri_announce_cuts(rr_writer *writer)
{
    if (writer->duties & RRI_KEEP_DIGEST)
        rri_digest_begin_era(writer->table);
    rri_announce_rows(writer, 0);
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
    if (!writer->claim.source)
        rri_cut_stream(writer, stream);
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
    writer->slices = calloc(2 * writer->schema->count, sizeof *writer->slices);
    if (!writer->streams || !writer->retired || !writer->targets || !writer->last_listed ||
        !writer->copiers || !writer->slices)
        return rri_fail_memory();
    for (size_t i = 0; i < writer->schema->count; i++)
        writer->copiers[i] = rri_copier_for(writer->schema->columns[i].stored, rri_simd());
    RRI_TRY(rri_map(table->shared.fd, extent.offset, extent.bytes, true, &writer->rows));
    if (table->shared.on_disk) {
        rri_disk_read_no_more(writer->rows.at, writer->rows.bytes);
        RRI_TRY(rri_disk_unshare(table->shared.fd, extent.offset, extent.bytes));
    }
    RRI_TRY(rri_set_mark(table, writer->index));
    if (prefault) {
        rri_prefault(&table->words, true);
        rri_prefault(&writer->rows, true);
    }
    writer->ringer = rri_ringer_for(&table->shared, writer->index);
    writer->reclaimer = (struct rri_reclaimer){.shared = &table->shared,
                                               .revocations = &seat->revocations,
                                               .vouches = writer->duties & RRI_KEEP_DIGEST};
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
    rri_announce_cuts(writer);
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
    RRI_TRY(rri_check_fits_disk(opts->prefault && table->shared.on_disk ? "prefault" : NULL));
    return rri_check_timeout(opts->timeout_ns);
}

static unsigned duties_of(const rr_table *table, const rr_writer_opts *opts)
{
    const struct rri_schema *schema = rri_schema_of(table);
    bool checks = schema->row.any_variable || schema->discount;
    for (size_t i = 0; i < schema->count; i++)
        checks |= schema->fields[i].finite;
    return (rri_settings_of(table)->episodes ? RRI_KEEP_EPISODES : 0) |
           (opts->paced && rri_is_paced(table) ? RRI_HEED_PACING : 0) |
           (rri_settings_of(table)->prioritized ? RRI_SET_PRIORITIES : 0) |
           (checks ? RRI_CHECK_VALUES : 0) | (table->heaps ? RRI_FILL_HEAP : 0) |
           (rri_has_digest(table) ? RRI_KEEP_DIGEST : 0) | (table->updater ? RRI_FILL_BOXES : 0);
}

int rri_writer_open(rr_table *table, const rr_writer_opts *opts, struct rri_seat_claim claim,
                    rr_writer **writer)
{
    RRI_TRY(check_options(table, opts));
    rr_writer *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return rri_fail_memory();
    *fresh = (rr_writer){
        .table = rr_retain(table),
        .schema = rri_schema_of(table),
        .stream_count = rri_settings_of(table)->streams,
        .duties = duties_of(table, opts),
        .claim = claim,
        .autoreset = opts->autoreset,
    };
    int status = rri_lock_seat(fresh, opts);
    if (status == RR_OK)
        status = take_seat(fresh, opts->prefault || table->prefault);
    if (status == RR_OK)
        *writer = fresh;
    else
        rr_writer_close(fresh);
    return status;
}

int rr_writer_open(rr_table *table, const rr_writer_opts *opts, rr_writer **writer)
{
    RRI_REQUIRE(writer);
    *writer = NULL;
    RRI_TRY(rri_check_usable(table));
    RRI_TAKE_OPTS(opts, rr_writer_opts);
    return rri_writer_open(table, opts, (struct rri_seat_claim){0}, writer);
}

/* The row after the last that a consumer is given. Those of a reset that no step has followed are
 * given to nobody. */
static uint64_t end_of_steps(const rr_writer *writer, const struct rri_stream *stream)
{
    const struct rri_ring *ring = &stream->fill.ring;
    uint64_t oldest = rri_ring_bounds(ring).oldest;
    uint64_t end = stream->fill.head;
    bool damaged = false;
    while (writer->duties & RRI_KEEP_EPISODES && end > oldest &&
           rri_row_step(rri_ring_row(ring, end - 1, &damaged)) == 0)
        end--;
    return end > oldest ? end : 0;
}

int rr_clear(rr_writer *writer)
{
    RRI_REQUIRE(writer);
    if (!rri_lock_is_ours(&writer->lock))
        return rri_fail_inherited("writer");
    struct rri_stream *end = writer->streams + writer->stream_count;
    for (const struct rri_stream *stream = writer->streams; stream < end; stream++)
        RRI_TRY(
            rri_check_consumed(writer->table, &stream->fill.ring, end_of_steps(writer, stream)));
    for (struct rri_stream *stream = writer->streams; stream < end; stream++) {
        rri_cut_stream(writer, stream);
        RRI_CRASH_POINT("clear.cut");
        rri_fill_evict_all(&stream->fill);
        stream->next_flags = RRI_FIRST;
        stream->reserved_at = 0;
        if (stream->phase == RRI_IN_EPISODE)
            stream->phase = RRI_NO_EPISODE;
    }
    rri_announce_cuts(writer);
    return RR_OK;
}

void rr_writer_close(rr_writer *writer)
{
    if (!writer)
        return;
    if (writer->seat && rri_lock_is_ours(&writer->lock)) {
        for (uint32_t i = 0; !writer->claim.source && i < writer->stream_count; i++)
            rri_cut_stream(writer, &writer->streams[i]);
        RRI_CRASH_POINT("seat.closing");
        rri_owner_leave(&writer->seat->owner);
        rri_announce_cuts(writer);
        rri_clear_mark(writer->table, writer->index);
    }
    rri_lock_close(&writer->lock);
    rri_heaps_close(writer);
    rri_unmap(&writer->rows);
    rr_close(writer->table);
    free(writer->streams);
    free(writer->targets);
    free(writer->last_listed);
    free(writer->copiers);
    free(writer->slices);
    free(writer->retired);
    free(writer);
}

uint32_t rr_writer_index(const rr_writer *writer)
{
    return writer ? writer->index : 0;
}
