/* A packer: a follower that sends rows as they are stored, and acknowledges what has arrived.
 *
 * The follower gives it a slot, a consumer's name and its waits. Where it is in each ring, it keeps
 * itself, since it also sends resets, and goes back when a receipt asks. */
#include "base/sized.h"
#include "base/text.h"
#include "flow/consumer.h"
#include "flow/priority.h"
#include "follow/call.h"
#include "parcel/encode.h"
#include "parcel/envelope.h"
#include "ring/bell.h"
#include "ring/read.h"

#include <stdlib.h>

/* After so many, a ring whose writer keeps overtaking the copy waits for the next parcel. */
#define TRIES 8

/* How far one stream has got. A cut counts once it is sent, or has arrived, as a row does. */
struct progress {
    uint64_t row; /* the first that has not */
    bool cut;     /* there */
};

struct outgoing {
    const struct rri_ring *ring;
    struct progress packed;
    struct progress arrived;
};

struct rr_packer {
    rr_follower *follower;
    const rr_table *table;
    struct rri_parcel_header header; /* all that is the same in each parcel, and the attempt */
    struct outgoing *streams;
    struct rri_draft draft;
    uint64_t max_bytes;
    uint64_t largest_row;
    uint32_t first_served; /* the stream that gets room first, so that none starves */
    bool newest;
};

static uint64_t count_beyond(const struct rri_ring *ring, struct progress progress)
{
    struct rri_bounds bounds = rri_ring_bounds(ring);
    bool cut_is_news =
        bounds.head && bounds.cut == bounds.head && !(progress.cut && progress.row == bounds.head);
    return rri_sub_sat(bounds.head, rri_max(progress.row, bounds.oldest)) + cut_is_news;
}

uint64_t rr_packer_unpacked(const rr_packer *packer)
{
    uint64_t count = 0;
    for (uint32_t i = 0; packer && i < packer->header.envelope.streams; i++)
        count += count_beyond(packer->streams[i].ring, packer->streams[i].packed);
    return count;
}

uint64_t rr_packer_unacknowledged(const rr_packer *packer)
{
    uint64_t count = 0;
    for (uint32_t i = 0; packer && i < packer->header.envelope.streams; i++)
        count += count_beyond(packer->streams[i].ring, packer->streams[i].arrived);
    return count;
}

/* Appends rows from the run's first on, until the parcel has `end` bytes. The first run of a parcel
 * takes one row in any case. */
static int encode_run(rr_packer *packer, const struct rri_ring *ring, uint64_t head, uint64_t end,
                      struct rri_parcel_run *run)
{
    struct rri_draft *draft = &packer->draft;
    bool takes_one = draft->used == sizeof packer->header;
    RRI_TRY(rri_draft_reserve(draft, sizeof *run));
    draft->used += sizeof *run;
    draft->damaged = false;
    memset(draft->keys, 0, rri_schema_of(packer->table)->count * sizeof *draft->keys);
    for (run->rows = 0; run->first + run->rows < head && !draft->damaged; run->rows++) {
        size_t before = draft->used;
        RRI_TRY(rri_draft_reserve(draft, packer->largest_row));
        rri_encode_row(draft, packer->table, ring, run->first + run->rows);
        if (draft->used > end && (run->rows || !takes_one)) {
            draft->used = before;
            break;
        }
    }
    RRI_CRASH_POINT("parcel.copied");
    return RR_OK;
}

/* Where to try again, after the writer has overtaken a copy from `first`. A lead keeps it from
 * doing so each time, but a named consumer skips no row that it holds writers back for. */
static uint64_t start_after_overtaking(const rr_packer *packer, const struct rri_ring *ring)
{
    struct rri_bounds bounds = rri_ring_bounds(ring);
    int consumer = packer->follower->consumer;
    return consumer >= 0 ? RRI_PEEK(rri_cursor(packer->table, (uint32_t)consumer, ring->index))
                         : bounds.oldest + (bounds.head - bounds.oldest) / 2;
}

/* 1 if it has appended a run, 0 if not, or an error. */
static int pack_stream(rr_packer *packer, uint32_t index, uint64_t end)
{
    struct outgoing *stream = &packer->streams[index];
    const struct rri_ring *ring = stream->ring;
    struct rri_draft *draft = &packer->draft;
    size_t start = draft->used;
    uint64_t skip_to = 0;
    for (int tries = 0; tries < TRIES; tries++, skip_to = start_after_overtaking(packer, ring)) {
        struct rri_bounds bounds = rri_ring_bounds(ring);
        uint64_t floor = rri_max(rri_max(bounds.oldest, rri_min(skip_to, bounds.head)),
                                 packer->newest ? rri_sub_sat(bounds.head, 1) : 0);
        struct rri_parcel_run run = {rri_min(rri_max(stream->packed.row, floor), bounds.head),
                                     .stream = (uint16_t)index};
        RRI_TRY(encode_run(packer, ring, bounds.head, end, &run));
        if (run.rows && !rri_row_survived(ring, run.first)) {
            draft->used = start;
            continue;
        }
        if (draft->damaged)
            return rri_fail_damaged(packer->table);
        struct progress packed = {run.first + run.rows, run.first + run.rows == bounds.cut};
        if (!run.rows && (!packed.cut || run.first < bounds.head))
            break;
        run.flags = (run.first == floor ? RRI_RUN_SKIPS : 0) | (packed.cut ? RRI_RUN_CUT : 0);
        memcpy(draft->bytes + start, &run, sizeof run);
        stream->packed = packed;
        return 1;
    }
    draft->used = start;
    return 0;
}

/* Each stream that has news gets an equal share of the room that is left. */
static int pack_streams(rr_follower *follower, struct rri_wait *wait, void *context)
{
    (void)follower;
    rr_packer *packer = context;
    uint32_t streams = packer->header.envelope.streams;
    uint32_t sharers = 0;
    for (uint32_t i = 0; i < streams; i++)
        sharers += count_beyond(packer->streams[i].ring, packer->streams[i].packed) > 0;
    bool has_news = sharers > 0;
    for (uint32_t i = 0, first = packer->first_served; i < streams && sharers; i++) {
        uint32_t index = (first + i) % streams;
        uint64_t left = rri_sub_sat(packer->max_bytes, packer->draft.used);
        if (!count_beyond(packer->streams[index].ring, packer->streams[index].packed))
            continue;
        if (packer->header.runs && left < sizeof(struct rri_parcel_run))
            break;
        uint64_t share = rri_min(rri_max(left / sharers--, 2 * packer->largest_row), left);
        int runs = pack_stream(packer, index, packer->draft.used + share);
        RRI_TRY(runs);
        packer->header.runs += (uint32_t)runs;
        packer->first_served = runs ? (index + 1) % streams : packer->first_served;
    }
    if (has_news && !packer->header.runs)
        RRI_TRY(rri_check_outcome(wait, RRI_OVERTAKEN));
    return packer->header.runs > 0;
}

/* Lets the table's stats show how far behind the packer is. */
static void show_progress(const rr_packer *packer)
{
    rr_follower *follower = packer->follower;
    for (uint32_t i = 0; i < follower->position_count; i++)
        (void)rri_put_near(follower, &follower->positions[i], packer->streams[i].packed.row);
    rri_show_positions(follower);
}

int rr_pack(rr_packer *packer, int64_t timeout_ns, rr_buf *parcel)
{
    RRI_REQUIRE(parcel);
    *parcel = (rr_buf){0};
    RRI_REQUIRE(packer);
    RRI_TRY(rri_check_follower(packer->follower));
    struct rri_draft *draft = &packer->draft;
    draft->used = sizeof packer->header;
    packer->header.runs = 0;
    int status = rri_await_rows(packer->follower, timeout_ns, pack_streams, packer);
    /* The runs so far count as packed, so they must go. The error will come again. */
    if (status < 0 && !packer->header.runs)
        return status;
    packer->header.lag = rr_packer_unpacked(packer);
    memcpy(draft->bytes, &packer->header, sizeof packer->header);
    show_progress(packer);
    *parcel = (rr_buf){draft->bytes, packer->header.runs ? draft->used : sizeof packer->header};
    rri_seal(*parcel, RRI_PARCEL_MAGIC);
    return RR_OK;
}

static struct progress progress_in(rr_buf receipt, uint32_t stream)
{
    uint64_t word;
    memcpy(&word, (char *)receipt.data + sizeof(struct rri_receipt_header) + stream * sizeof word,
           sizeof word);
    return (struct progress){word & ~RRI_RECEIPT_CUT, word & RRI_RECEIPT_CUT};
}

static int check_receipt(const rr_packer *packer, rr_buf receipt, struct rri_receipt_header *header)
{
    const struct rri_envelope *own = &packer->header.envelope;
    RRI_TRY(rri_unseal(receipt, RRI_RECEIPT_MAGIC, header, sizeof *header));
    if (header->envelope.source != own->source)
        return rri_fail(RR_INVALID, "the receipt is for another table's rows, or another seat's");
    bool sound = header->envelope.streams == own->streams && header->max_priority < 0x7f800000 &&
                 receipt.size == sizeof *header + own->streams * sizeof(uint64_t);
    for (uint32_t i = 0; sound && i < own->streams; i++)
        sound = progress_in(receipt, i).row <= rri_ring_head(packer->streams[i].ring);
    return sound ? RR_OK
                 : rri_fail(RR_CORRUPT, "the receipt is for rows that table \"%s\" never had",
                            packer->table->name);
}

int rr_acknowledge(rr_packer *packer, rr_buf receipt)
{
    RRI_REQUIRE(packer);
    RRI_TRY(rri_check_follower(packer->follower));
    const rr_table *table = packer->table;
    struct rri_receipt_header header;
    RRI_TRY(check_receipt(packer, receipt, &header));
    /* All the parcels behind a missing one ask to start again, and once is enough. */
    uint32_t *attempt = &packer->header.envelope.attempt;
    bool starts_again =
        header.start_again && (header.envelope.attempt == *attempt || !header.envelope.attempt);
    if (starts_again)
        *attempt = *attempt == UINT32_MAX ? 1 : *attempt + 1;
    int consumer = packer->follower->consumer;
    for (uint32_t i = 0; i < header.envelope.streams; i++) {
        struct outgoing *stream = &packer->streams[i];
        struct progress arrived = progress_in(receipt, i);
        if (starts_again || arrived.row > stream->packed.row)
            stream->packed = arrived;
        if (starts_again || arrived.row >= stream->arrived.row)
            stream->arrived = arrived;
        if (consumer >= 0)
            rri_consumer_advance(table, (uint32_t)consumer, stream->ring, arrived.row);
    }
    if (consumer >= 0)
        rri_bell_ring(&table->shared.control->room_bell);
    /* So a row that is written with no priority gets the largest at the other end. */
    if (rri_settings_of(table)->prioritized && !table->monitor)
        rri_raise_default_priority(table, header.max_priority);
    return RR_OK;
}

static int check_options(const rr_table *table, const rr_packer_opts *opts)
{
    const struct rri_settings *settings = rri_settings_of(table);
    uint64_t least = sizeof(struct rri_parcel_header) + sizeof(struct rri_parcel_run) +
                     rri_largest_sent_row(table);
    RRI_CHECK_RESERVED(opts);
    RRI_TRY(rri_check_seat(table, opts->writer));
    if (opts->max_bytes == 0 || opts->max_bytes > RR_MAX_PARCEL_BYTES)
        return rri_fail(RR_INVALID, "`max_bytes` must be from 1 to %s, not %s",
                        rri_number(RR_MAX_PARCEL_BYTES).text, rri_number(opts->max_bytes).text);
    if (least > RR_MAX_PARCEL_BYTES)
        return rri_fail(RR_INVALID,
                        "a row of table \"%s\" can take %s, and a parcel holds under 4 GiB",
                        table->name, rri_bytes(least).text);
    if (opts->consumer && settings->writers > 1)
        return rri_fail(
            RR_INVALID,
            "a packer sends one seat, but a consumer holds back all %u of table \"%s\"; "
            "give each writer a table of its own",
            settings->writers, table->name);
    if (opts->newest && (opts->consumer || settings->episodes))
        return rri_fail(RR_INVALID, "`newest` skips rows, so it is not for %s",
                        opts->consumer ? "a named consumer" : "a table of episodes");
    return RR_OK;
}

static int set_up(rr_packer *packer, rr_table *table, const rr_packer_opts *opts)
{
    uint32_t streams = rri_settings_of(table)->streams;
    rr_follower_opts following = RR_FOLLOWER_OPTS_INIT;
    following.consumer = opts->consumer;
    following.timeout_ns = opts->timeout_ns;
    following.manual_ack = opts->consumer;
    following.writers = opts->consumer ? NULL : &opts->writer;
    following.writer_count = !opts->consumer;
    RRI_TRY(rr_follower_open(table, &following, &packer->follower));
    packer->streams = calloc(streams, sizeof *packer->streams);
    packer->draft.keys = calloc(rri_schema_of(table)->count, sizeof *packer->draft.keys);
    packer->draft.box = malloc(table->boxes.bytes + 1);
    if (!packer->streams || !packer->draft.keys || !packer->draft.box)
        return rri_fail_memory();
    for (uint32_t i = 0; i < streams; i++) {
        struct outgoing *stream = &packer->streams[i];
        stream->ring = rri_seat_rings(table, opts->writer) + i;
        if (opts->consumer)
            stream->packed.row = stream->arrived.row = RRI_PEEK(
                rri_cursor(table, (uint32_t)packer->follower->consumer, stream->ring->index));
    }
    /* Ids are random, so no other table's seat has this number. 0 would mean no source. */
    uint64_t source = rri_max(table->config.id + ((uint64_t)opts->writer << 32), 1);
    packer->header =
        (struct rri_parcel_header){.envelope = {.source = source, .streams = streams, .attempt = 1},
                                   .fields = rri_hash_fields(table),
                                   .has_priorities = rri_settings_of(table)->prioritized};
    if (opts->host)
        memcpy(packer->header.host, opts->host, strnlen(opts->host, RRI_HOST_BYTES));
    else
        rri_name_host(packer->header.host, RRI_HOST_BYTES);
    return rri_draft_reserve(&packer->draft, sizeof packer->header);
}

int rr_packer_open(rr_table *table, const rr_packer_opts *opts, rr_packer **packer)
{
    RRI_REQUIRE(packer);
    *packer = NULL;
    RRI_REQUIRE(table);
    RRI_TAKE_OPTS(opts, rr_packer_opts);
    RRI_TRY(check_options(table, opts));
    rr_packer *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return rri_fail_memory();
    *fresh = (rr_packer){.table = table,
                         .max_bytes = opts->max_bytes,
                         .largest_row = rri_largest_sent_row(table),
                         .newest = opts->newest};
    int status = set_up(fresh, table, opts);
    if (status < 0)
        rr_packer_close(fresh);
    else
        *packer = fresh;
    return status;
}

void rr_packer_close(rr_packer *packer)
{
    if (!packer)
        return;
    rr_follower_close(packer->follower);
    free(packer->streams);
    free(packer->draft.keys);
    free(packer->draft.box);
    free(packer->draft.bytes);
    free(packer);
}
