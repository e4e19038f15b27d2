/* Adding a parcel's rows. It goes through them twice: to check them all, and then to write them.
 *
 * Rows keep their order one for one, also at a gap. A step there would take the row before it for
 * its `obs`, so the first rows after a gap are written as the rows of a reset. Steps are numbered
 * by the rows before them here, and not by the source. */
#include "parcel/unpacker.h"

#include "base/sized.h"
#include "os/sleep.h"
#include "parcel/envelope.h"
#include "table/remote.h"
#include "write/admit.h"
#include "write/heap.h"
#include "write/publish.h"

int rri_read_parcel_header(const rr_table *table, uint64_t fields, rr_buf parcel,
                           struct rri_parcel_header *header)
{
    RRI_TRY(rri_unseal(parcel, RRI_PARCEL_MAGIC, header, sizeof *header));
    if (header->fields != fields)
        return rri_fail(
            RR_INVALID,
            "the parcel's rows have other fields than those of table \"%s\"; both tables "
            "need the same, in the same order, with the same `stacked` and `compress`",
            table->name);
    if (header->envelope.streams != rri_settings_of(table)->streams)
        return rri_fail(RR_INVALID, "the parcel's source has %u streams, and table \"%s\" has %u",
                        header->envelope.streams, table->name, rri_settings_of(table)->streams);
    if (!header->envelope.source || !header->envelope.attempt || header->has_priorities > 1)
        return rri_fail_parcel("its header is impossible");
    return RR_OK;
}

/* Where one of the seat's rings stands. */
struct standing {
    struct rri_link link;
    bool linked; /* to this source */
    bool open;   /* the source's next row can continue the newest one */
    uint64_t head;
    uint64_t expected;   /* the source's first row that has not arrived */
    uint32_t step;       /* the number of the newest row's */
    uint32_t resets_due; /* the reset's rows that must come before another step */
    bool ended;          /* the newest row ends its episode */
};

static struct standing standing_of(const rr_unpacker *unpacker, const struct rri_ring *ring)
{
    const rr_table *table = unpacker->writer->table;
    struct rri_bounds bounds;
    struct standing now = {.link = rri_read_link(table, ring, &bounds)};
    now.head = bounds.head;
    now.linked = now.link.change == unpacker->change;
    now.open = now.linked && bounds.head > rri_max(bounds.cut, bounds.oldest);
    now.expected = now.linked ? (now.link.first + (bounds.head - now.link.since)) & INT64_MAX : 0;
    if (!now.open || !rri_settings_of(table)->episodes)
        return now;
    bool damaged = false;
    const char *newest = rri_ring_row(ring, bounds.head - 1, &damaged);
    now.step = rri_row_step(newest);
    now.ended = rri_row_flags(newest) & (RRI_TERMINATED | RRI_TRUNCATED);
    now.resets_due = now.step && !now.ended ? 0 : rri_rows_behind(&table->config);
    for (uint64_t seq = bounds.head; !now.step && now.resets_due; now.resets_due--) {
        /* A reset's rows may outnumber those that the ring still holds. */
        if (seq > bounds.oldest && rri_row_step(rri_ring_row(ring, --seq, &damaged)))
            break;
    }
    return now;
}

/* Moves a standing past one row of episodes, with the flags that it is written with. */
static int pass_row(const rr_table *table, struct standing *now, unsigned flags)
{
    if (flags == RRI_FIRST) {
        uint32_t due = now->step ? rri_rows_behind(&table->config) : now->resets_due;
        now->resets_due = due - (due > 0);
        now->step = 0;
    } else if (now->resets_due || now->step++ == UINT32_MAX) {
        return rri_fail_parcel("a step belongs to no episode");
    }
    now->ended = flags & (RRI_TERMINATED | RRI_TRUNCATED);
    now->resets_due = now->ended ? rri_rows_behind(&table->config) : now->resets_due;
    return RR_OK;
}

static uint64_t heap_bytes_of(const struct rri_decoder *decoder, size_t fields)
{
    const struct rri_schema *schema = rri_schema_of(decoder->table);
    uint64_t bytes = schema->row.encoding_room;
    for (size_t i = 0; schema->row.any_variable && i < fields; i++)
        bytes += schema->columns[i].storage == RRI_VARIABLE ? decoder->values[i].length : 0;
    return bytes;
}

static int check_row(const rr_writer *writer, const struct rri_decoder *decoder)
{
    const struct rri_schema *schema = writer->schema;
    if (writer->duties & RRI_SET_PRIORITIES)
        RRI_TRY(rri_check_priorities(writer->table, &decoder->priority, 1));
    if (!(writer->duties & (RRI_CHECK_VALUES | RRI_FILL_HEAP)))
        return RR_OK;
    for (size_t i = 0; i < decoder->field_count; i++) {
        struct rri_encoded value = decoder->values[i];
        if (schema->columns[i].storage == RRI_COMPRESSED) {
            const struct rri_encoder_scratch *scratch = &writer->scratch;
            if (!rri_decode(scratch->patcher, &value, scratch->value, schema->columns[i].frame))
                return rri_fail_parcel("a compressed value cannot be decoded");
            value = (struct rri_encoded){scratch->value, schema->columns[i].frame, NULL};
        }
        RRI_TRY(rri_check_frame(schema, i, (const char *)value.bytes, value.length));
    }
    return schema->row.any_variable
               ? rri_check_fits_block(writer, heap_bytes_of(decoder, decoder->field_count))
               : RR_OK;
}

static void store_values(const rr_writer *writer, struct rri_stream *stream,
                         const struct rri_decoder *decoder, size_t fields)
{
    for (size_t i = 0; i < writer->schema->count; i++) {
        const struct rri_encoded *value = &decoder->values[i];
        enum rri_storage storage = writer->schema->columns[i].storage;
        if (i >= fields)
            rri_store(writer, stream, i, NULL);
        else if (storage == RRI_COMPRESSED)
            rri_store_encoded(writer, stream, i, value);
        else if (storage == RRI_VARIABLE)
            rri_store(writer, stream, i, (char *)&(rr_buf){(void *)value->bytes, value->length});
        else
            rri_store(writer, stream, i, (const char *)value->bytes);
    }
}

/* Writes the decoder's row with these flags. `before` and `after` are the ring's standing. */
static int write_row(struct rri_write *write, const struct rri_decoder *decoder, uint8_t flags,
                     const struct standing *before, const struct standing *after)
{
    rr_writer *writer = write->writer;
    struct rri_target *target = write->targets;
    struct rri_stream *stream = target->stream;
    struct rri_control *control = writer->table->shared.control;
    size_t fields = rri_fields_sent(writer->table, flags);
    bool is_reset = fields < writer->schema->count;
    target->rows = 1;
    target->heap_bytes = heap_bytes_of(decoder, fields);
    RRI_TRY(rri_write_admit(write, !is_reset, NULL));
    store_values(writer, stream, decoder, fields);
    stream->next_flags = flags;
    stream->step = after->step;
    stream->steps += after->step > 0;
    rri_publish(writer, writer->duties, write->opts, stream, is_reset ? RRI_RESET_ROW : 0, 1);
    rri_announce_rows(writer, writer->duties);
    if (after->ended)
        atomic_fetch_add(flags == RRI_TERMINATED ? &control->terminated : &control->truncated, 1);
    if (is_reset && before->step && !before->ended)
        atomic_fetch_add(&control->cut, 1);
    return RR_OK;
}

/* Lets the ring go on from the source's row `first`, which does not continue its newest. */
static void relink(const rr_unpacker *unpacker, struct rri_write *write, struct standing *now,
                   uint64_t first)
{
    const rr_table *table = unpacker->writer->table;
    /* A predecessor may have made this very link, and counted its gap. */
    if (!now->linked || now->link.since != now->head || now->link.first != first) {
        uint64_t lost = first - now->expected;
        now->link = (struct rri_link){.change = unpacker->change,
                                      .since = now->head,
                                      .first = first,
                                      .gaps = now->link.gaps + (lost > 0),
                                      .lost = now->link.lost + lost,
                                      .lost_to = lost ? first : 0};
        if (write) {
            struct rri_stream *stream = write->targets->stream;
            rri_cut_stream(write->writer, stream);
            rri_announce_cuts(write->writer);
            rri_write_link(table, &stream->fill.ring, &now->link);
        }
    }
    *now = (struct standing){.link = now->link,
                             .linked = true,
                             .open = true,
                             .head = now->head,
                             .expected = first,
                             .resets_due = rri_rows_behind(&table->config)};
}

/* Counts the step that comes next, which is about to be written as a reset's row. */
static void lose_step(const struct rri_write *write, struct standing *now)
{
    if (now->link.lost_to > now->expected)
        return;
    now->link.gaps += now->link.lost_to == 0;
    now->link.lost++;
    now->link.lost_to = now->expected + 1;
    rri_write_link(write->writer->table, &write->targets->stream->fill.ring, &now->link);
}

/* Goes through one run. With no `write`, it only checks. Returns whether the run came in its turn.
 */
static int take_run(rr_unpacker *unpacker, struct rri_write *write, struct rri_parcel_run run)
{
    rr_writer *writer = unpacker->writer;
    const rr_table *table = writer->table;
    struct rri_decoder *decoder = &unpacker->decoder;
    struct rri_stream *stream = &writer->streams[run.stream];
    struct standing now = standing_of(unpacker, &stream->fill.ring);
    bool episodes = rri_settings_of(table)->episodes;
    bool in_turn = run.first <= now.expected || run.flags & RRI_RUN_SKIPS;
    uint64_t end = run.first + run.rows;
    if (write)
        write->targets->stream = stream;
    for (uint64_t seq = run.first; seq < end; seq++) {
        RRI_TRY(rri_decode_row(decoder));
        if (!write)
            RRI_TRY(check_row(writer, decoder));
        if (!in_turn || seq < now.expected)
            continue;
        if (seq > now.expected || !now.open)
            relink(unpacker, write, &now, seq);
        bool restarts = now.head - now.link.since < rri_max(rri_rows_behind(&table->config), 1);
        uint8_t flags = restarts ? RRI_FIRST : decoder->flags;
        if (write && episodes && flags != decoder->flags)
            lose_step(write, &now);
        struct standing before = now;
        if (episodes)
            RRI_TRY(pass_row(table, &now, flags));
        if (write)
            RRI_TRY(write_row(write, decoder, flags, &before, &now));
        now.head++;
        now.expected++;
    }
    /* The source has evicted all that was missing, and has only its cut left to tell. */
    if (in_turn && end > now.expected)
        relink(unpacker, write, &now, end);
    if (write && run.flags & RRI_RUN_CUT && end == now.expected) {
        rri_cut_stream(writer, stream);
        rri_announce_cuts(writer);
    }
    return in_turn;
}

/* Returns whether all the runs came in their turn. */
static int take_runs(rr_unpacker *unpacker, struct rri_write *write, rr_buf parcel,
                     const struct rri_parcel_header *header)
{
    rr_writer *writer = unpacker->writer;
    struct rri_decoder *decoder = &unpacker->decoder;
    decoder->at = (const uint8_t *)parcel.data + sizeof *header;
    decoder->end = (const uint8_t *)parcel.data + parcel.size;
    decoder->has_priorities = header->has_priorities;
    bool all_in_turn = true;
    writer->calls++;
    for (uint32_t i = 0; i < header->runs; i++) {
        struct rri_parcel_run run;
        RRI_TRY(rri_decode_run(decoder, &run));
        /* The check of a second run would not know what the first one adds. */
        if (writer->last_listed[run.stream] == writer->calls)
            return rri_fail_parcel("it has two runs of one stream");
        writer->last_listed[run.stream] = writer->calls;
        int in_turn = take_run(unpacker, write, run);
        RRI_TRY(in_turn);
        all_in_turn &= in_turn;
    }
    return decoder->at == decoder->end ? all_in_turn : rri_fail_parcel("it has bytes left over");
}

static int check_parcel(rr_unpacker *unpacker, rr_buf parcel, struct rri_parcel_header *header)
{
    const rr_writer *writer = unpacker->writer;
    RRI_TRY(rri_read_parcel_header(writer->table, unpacker->fields, parcel, header));
    if (header->envelope.source != unpacker->source)
        return rri_fail(RR_INVALID,
                        "the parcel is of another source than seat %u of table \"%s\" takes; open "
                        "an unpacker for each source",
                        writer->index, writer->table->name);
    return take_runs(unpacker, NULL, parcel, header);
}

static rr_buf make_receipt(const rr_unpacker *unpacker, uint32_t attempt, bool start_again)
{
    const rr_writer *writer = unpacker->writer;
    struct rri_receipt_header header = {
        {.source = unpacker->source, .streams = writer->stream_count, .attempt = attempt},
        (uint32_t)rri_min(rri_default_priority(writer->table), 0x7f7fffff),
        start_again};
    char *to = mempcpy(unpacker->receipt.data, &header, sizeof header);
    for (uint32_t i = 0; i < writer->stream_count; i++) {
        struct standing now = standing_of(unpacker, &writer->streams[i].fill.ring);
        uint64_t word = now.expected | (now.open ? 0 : RRI_RECEIPT_CUT);
        to = mempcpy(to, &word, sizeof word);
    }
    rri_seal(unpacker->receipt, RRI_RECEIPT_MAGIC);
    return unpacker->receipt;
}

int rr_unpack(rr_unpacker *unpacker, rr_buf parcel, int64_t timeout_ns, rr_buf *receipt)
{
    RRI_REQUIRE(receipt);
    *receipt = (rr_buf){0};
    RRI_REQUIRE(unpacker);
    rr_writer *writer = unpacker->writer;
    struct rri_seat_sources *shown = &writer->table->sources[writer->index];
    rr_write_opts opts = RR_WRITE_OPTS_INIT;
    opts.timeout_ns = timeout_ns;
    struct rri_write write;
    RRI_TRY(
        rri_write_begin(&write, writer, &opts, rri_settings_of(writer->table)->episodes, false));
    struct rri_parcel_header header;
    int status = check_parcel(unpacker, parcel, &header);
    rri_tally(&shown->refused, status < 0);
    RRI_TRY(status);

    RRI_POKE(&shown->lag, header.lag);
    opts.priorities = &unpacker->decoder.priority;
    opts.priority_count = header.has_priorities;
    int in_turn = take_runs(unpacker, &write, parcel, &header);
    RRI_POKE(&shown->heard_at, rri_wall_now());
    RRI_TRY(in_turn);
    RRI_CRASH_POINT("parcel.unpacked");
    rri_tally(&shown->parcels, 1);
    rri_tally(&shown->bytes, parcel.size);
    *receipt = make_receipt(unpacker, header.envelope.attempt, !in_turn);
    return RR_OK;
}

int rr_receipt(rr_unpacker *unpacker, rr_buf *receipt)
{
    RRI_REQUIRE(receipt);
    *receipt = (rr_buf){0};
    RRI_REQUIRE(unpacker);
    if (!rri_lock_is_ours(&unpacker->writer->lock))
        return rri_fail_inherited("unpacker");
    *receipt = make_receipt(unpacker, 0, true);
    return RR_OK;
}
