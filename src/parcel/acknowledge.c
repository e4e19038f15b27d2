/* Taking a receipt. It may be late or repeated, so a consumer's cursor only ever moves on. */
#include "parcel/packer.h"

#include "base/sized.h"
#include "flow/consumer.h"
#include "flow/priority.h"
#include "parcel/envelope.h"
#include "ring/bell.h"

static struct rri_progress progress_in(rr_buf receipt, uint32_t stream)
{
    uint64_t word;
    memcpy(&word, (char *)receipt.data + sizeof(struct rri_receipt_header) + stream * sizeof word,
           sizeof word);
    return (struct rri_progress){word & ~RRI_RECEIPT_CUT, word & RRI_RECEIPT_CUT};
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
        struct rri_outgoing *stream = &packer->streams[i];
        struct rri_progress arrived = progress_in(receipt, i);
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
