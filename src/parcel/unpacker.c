/* Taking a seat for a source, and freeing it. */
#include "parcel/unpacker.h"

#include "base/sized.h"
#include "base/text.h"
#include "parcel/envelope.h"
#include "ring/wait.h"
#include "table/remote.h"

#include <stdlib.h>

static int check_remote(const rr_table *table)
{
    RRI_TRY(rri_check_usable(table));
    if (!rri_settings_of(table)->remote)
        return rri_fail(RR_INVALID, "table \"%s\" takes no parcels; create it with `remote`",
                        table->name);
    return RR_OK;
}

/* Sets `seat` to the source's, if it has one. It refuses a source that has lost its seat, since
 * rows of it that have arrived could then come again. */
static int find_seat(const rr_table *table, uint64_t source, int32_t *seat)
{
    *seat = RR_ANY_SEAT;
    for (uint32_t i = 0; i < rri_settings_of(table)->writers; i++) {
        struct rri_sources sources = rri_read_sources(table, i);
        bool is_present = rri_present_source(&sources) == source;
        *seat = is_present ? (int32_t)i : *seat;
        for (size_t age = 0; !is_present && age < RRI_RECENT_SOURCES; age++) {
            if (sources.recent[age] == source)
                return rri_fail(RR_INVALID,
                                "this source had seat %u of table \"%s\", and was dropped or "
                                "replaced there; let its writer go on in a new table",
                                i, table->name);
        }
    }
    return RR_OK;
}

static int try_source(void *argument)
{
    const rr_unpacker *unpacker = argument;
    return rri_lock_try(unpacker->source_lock.fd, RRI_SOURCE_BYTE(unpacker->source));
}

static void explain_source(const struct rri_wait *wait, char *text, size_t size)
{
    rri_append(text, size, "another unpacker of the same source to close, in table \"%s\"",
               wait->shared->name);
}

static void cut_seat(rr_writer *writer)
{
    for (uint32_t i = 0; i < writer->stream_count; i++)
        rri_cut_stream(writer, &writer->streams[i]);
    rri_announce_cuts(writer);
}

static int take_seat(rr_unpacker *unpacker, rr_table *table, const rr_unpacker_opts *opts,
                     const char *host)
{
    struct rri_wait wait = {
        .shared = &table->shared, .timeout_ns = opts->timeout_ns, .explain = explain_source};
    RRI_TRY(rri_lock_open(&unpacker->source_lock, table->shared.fd));
    RRI_TRY(rri_await_lock(&wait, try_source, unpacker));
    int32_t own;
    RRI_TRY(find_seat(table, unpacker->source, &own));
    if (own != RR_ANY_SEAT && opts->index != RR_ANY_SEAT && opts->index != own)
        return rri_fail(RR_INVALID, "this source has seat %d of table \"%s\", and not seat %d", own,
                        table->name, opts->index);
    rr_writer_opts seat = RR_WRITER_OPTS_INIT;
    seat.index = own == RR_ANY_SEAT ? opts->index : own;
    seat.timeout_ns = opts->timeout_ns;
    seat.paced = opts->paced;
    RRI_TRY(rri_writer_open(table, &seat, (struct rri_seat_claim){unpacker->source, opts->replace},
                            &unpacker->writer));
    /* It may have lost its seat during that wait. */
    RRI_TRY(find_seat(table, unpacker->source, &own));
    uint32_t index = unpacker->writer->index;
    if (own == RR_ANY_SEAT) {
        cut_seat(unpacker->writer);
        rri_change_source(table, index, unpacker->source);
    }
    rri_name_source(table, index, host);
    unpacker->change = rri_read_sources(table, index).changes;
    return RR_OK;
}

static int set_up(rr_unpacker *unpacker, rr_table *table, rr_buf parcel,
                  const rr_unpacker_opts *opts)
{
    RRI_CHECK_RESERVED(opts);
    RRI_TRY(rri_check_timeout(opts->timeout_ns));
    if (opts->replace && opts->index == RR_ANY_SEAT)
        return rri_fail(RR_INVALID, "`replace` needs the `index` of the seat to take");
    struct rri_parcel_header header;
    unpacker->fields = rri_hash_fields(table);
    RRI_TRY(rri_read_parcel_header(table, unpacker->fields, parcel, &header));
    unpacker->source = header.envelope.source;
    size_t fields = rri_schema_of(table)->count;
    struct rri_decoder *decoder = &unpacker->decoder;
    decoder->table = table;
    decoder->keys = calloc(fields, sizeof *decoder->keys);
    decoder->values = calloc(fields, sizeof *decoder->values);
    unpacker->receipt.size =
        sizeof(struct rri_receipt_header) + header.envelope.streams * sizeof(uint64_t);
    unpacker->receipt.data = malloc(unpacker->receipt.size);
    if (!decoder->keys || !decoder->values || !unpacker->receipt.data)
        return rri_fail_memory();
    return take_seat(unpacker, table, opts, header.host);
}

int rr_unpacker_open(rr_table *table, rr_buf parcel, const rr_unpacker_opts *opts,
                     rr_unpacker **unpacker)
{
    RRI_REQUIRE(unpacker);
    *unpacker = NULL;
    RRI_TRY(check_remote(table));
    RRI_TAKE_OPTS(opts, rr_unpacker_opts);
    rr_unpacker *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return rri_fail_memory();
    int status = set_up(fresh, table, parcel, opts);
    if (status < 0)
        rr_unpacker_close(fresh);
    else
        *unpacker = fresh;
    return status;
}

void rr_unpacker_close(rr_unpacker *unpacker)
{
    if (!unpacker)
        return;
    rr_writer_close(unpacker->writer);
    rri_lock_close(&unpacker->source_lock);
    free(unpacker->decoder.keys);
    free(unpacker->decoder.values);
    free(unpacker->receipt.data);
    free(unpacker);
}

uint32_t rr_unpacker_index(const rr_unpacker *unpacker)
{
    return unpacker ? unpacker->writer->index : 0;
}

int rr_drop_source(rr_table *table, uint32_t writer)
{
    RRI_TRY(check_remote(table));
    RRI_TRY(rri_check_seat(table, writer));
    if (!rri_source_of(table, writer))
        return RR_OK;
    rr_writer_opts opts = RR_WRITER_OPTS_INIT;
    opts.index = (int32_t)writer;
    /* A process that was just killed keeps its lock while the kernel unmaps its memory. */
    opts.timeout_ns = RR_SECOND / 2;
    /* An ordinary writer, which cuts the episodes as it takes the seat. */
    rr_writer *holder;
    RRI_TRY(rri_writer_open(table, &opts, (struct rri_seat_claim){.takes_any = true}, &holder));
    if (rri_source_of(table, writer))
        rri_change_source(table, writer, 0);
    rr_writer_close(holder);
    return RR_OK;
}
