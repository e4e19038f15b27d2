#include "parcel/packer.h"

#include "base/sized.h"
#include "base/text.h"
#include "flow/consumer.h"
#include "parcel/envelope.h"

#include <stdlib.h>

uint64_t rri_count_beyond(const struct rri_ring *ring, struct rri_progress progress)
{
    struct rri_bounds bounds = rri_ring_bounds(ring);
    bool cut_is_news =
        bounds.head && bounds.cut == bounds.head && !(progress.cut && progress.row == bounds.head);
    return rri_sub_sat(bounds.head, rri_max(progress.row, bounds.oldest)) + cut_is_news;
}

uint64_t rr_packer_lag(const rr_packer *packer)
{
    uint64_t count = 0;
    for (uint32_t i = 0; packer && i < packer->header.envelope.streams; i++)
        count += rri_count_beyond(packer->streams[i].ring, packer->streams[i].packed);
    return count;
}

uint64_t rr_packer_unacknowledged(const rr_packer *packer)
{
    uint64_t count = 0;
    for (uint32_t i = 0; packer && i < packer->header.envelope.streams; i++)
        count += rri_count_beyond(packer->streams[i].ring, packer->streams[i].arrived);
    return count;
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
        struct rri_outgoing *stream = &packer->streams[i];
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
