/* Adding a parcel's rows. It goes through them twice: to check them all, and then to write them. */
#include "parcel/unpacker.h"

#include "base/sized.h"
#include "os/sleep.h"
#include "parcel/envelope.h"
#include "parcel/standing.h"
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
            rri_store_in_heap(writer, stream, i,
                              (char *)&(rr_buf){(void *)value->bytes, value->length});
        else
            rri_store(writer, stream, i, (const char *)value->bytes);
    }
}

/* Writes the decoder's row with these flags, and this number of its step. */
static int write_row(struct rri_write *write, const struct rri_decoder *decoder, uint8_t flags,
                     uint32_t step)
{
    rr_writer *writer = write->writer;
    struct rri_target *target = write->targets;
    struct rri_stream *stream = target->stream;
    size_t fields = rri_fields_sent(writer->table, flags);
    bool is_reset = fields < writer->schema->count;
    target->rows = 1;
    target->heap_bytes = heap_bytes_of(decoder, fields);
    RRI_TRY(rri_write_admit(write, !is_reset, NULL));
    /* A parcel that pacing holds up for long is no sign that its source has gone silent. */
    if (write->wait.sleeps)
        RRI_POKE(&writer->table->sources[writer->index].heard_at, rri_coarse_wall_now());
    store_values(writer, stream, decoder, fields);
    stream->next_flags = flags;
    stream->step = step;
    stream->steps += step > 0;
    rri_publish(writer, writer->duties, write->opts, stream, is_reset ? RRI_RESET_ROW : 0, 1);
    rri_announce_rows(writer, writer->duties);
    return RR_OK;
}

static void cut(const struct rri_write *write)
{
    rri_cut_stream(write->writer, write->targets->stream);
    rri_announce_cuts(write->writer);
}

static void write_link(const struct rri_write *write, const struct rri_link *link)
{
    rri_write_link(write->writer->table, &write->targets->stream->fill.ring, link);
}

/* With no `write`, this and those below only check. */
static void go_on_from(const rr_unpacker *unpacker, const struct rri_write *write,
                       struct rri_standing *now, uint64_t first)
{
    if (rri_relink(unpacker->writer->table, now, unpacker->change, first) && write) {
        cut(write);
        write_link(write, &now->link);
    }
}

/* Takes the decoder's row, which is the one that the ring expects. */
static int take_row(const rr_unpacker *unpacker, struct rri_write *write, struct rri_standing *now)
{
    const rr_table *table = unpacker->writer->table;
    const struct rri_decoder *decoder = &unpacker->decoder;
    uint8_t flags = rri_must_restart(table, now) ? RRI_FIRST : decoder->flags;
    if (rri_settings_of(table)->episodes && flags != decoder->flags && rri_lose_step(now) && write)
        write_link(write, &now->link);
    bool cuts_episode = flags == RRI_FIRST && now->step && !now->ended;
    RRI_TRY(rri_pass_row(table, now, flags));
    if (!write)
        return check_row(unpacker->writer, decoder);
    RRI_TRY(write_row(write, decoder, flags, now->step));
    struct rri_control *control = table->shared.control;
    if (now->ended)
        atomic_fetch_add(flags == RRI_TERMINATED ? &control->terminated : &control->truncated, 1);
    if (cuts_episode)
        atomic_fetch_add(&control->cut, 1);
    return RR_OK;
}

/* Returns whether the run came in its turn. */
static int take_run(rr_unpacker *unpacker, struct rri_write *write, struct rri_parcel_run run)
{
    const rr_writer *writer = unpacker->writer;
    struct rri_stream *stream = &writer->streams[run.stream];
    struct rri_standing now = rri_standing_of(writer->table, &stream->fill.ring, unpacker->change);
    bool in_turn = run.first <= now.expected || run.flags & RRI_RUN_SKIPS;
    uint64_t end = run.first + run.rows;
    if (write)
        write->targets->stream = stream;
    for (uint64_t seq = run.first; seq < end; seq++) {
        RRI_TRY(rri_decode_row(&unpacker->decoder));
        if (!in_turn || seq < now.expected)
            continue;
        if (seq > now.expected || !now.open)
            go_on_from(unpacker, write, &now, seq);
        RRI_TRY(take_row(unpacker, write, &now));
    }
    /* The source has evicted all that was missing, and has only its cut left to tell. */
    if (in_turn && end > now.expected)
        go_on_from(unpacker, write, &now, end);
    else if (write && run.flags & RRI_RUN_CUT && end == now.expected && now.open)
        cut(write);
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
        struct rri_standing now =
            rri_standing_of(writer->table, &writer->streams[i].fill.ring, unpacker->change);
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
