/* Carrying rows to a table on another host. Include <replayring.h>, which has the rules that all
 * calls share.
 *
 * A packer turns the new rows of one seat into parcels, which are plain bytes. An unpacker adds
 * them to one seat of another table, and answers each with a receipt, which goes back to the
 * packer. You carry both, over any channel. The seat that the rows come from is their source.
 *
 * The channel may lose, repeat or damage a parcel or a receipt, and either end may be killed and
 * opened again. No row is then added twice or out of order, and no step joins two episodes.
 *
 * Rows are lost only if the source evicts them before they have arrived, or is itself lost. That is
 * a gap. Stats count it, and the episode is cut there. The first row after a gap becomes a reset,
 * and with `stacked` fields so do as many as the deepest stack has. */
#ifndef REPLAYRING_PARCEL_H
#define REPLAYRING_PARCEL_H

#include "write.h"

RR_BEGIN

#define RR_MAX_PARCEL_BYTES UINT64_C(4294967295)

typedef struct rr_packer rr_packer;

typedef struct rr_packer_opts {
    size_t size;
    /* One of the table's named consumers, so that writers wait until their rows have arrived. The
     * table must then have one seat. With NULL they never wait, and may cause a gap. */
    const char *consumer;
    const char *host;    /* what the other table's stats call this end; NULL for the host's name */
    int64_t timeout_ns;  /* how long to wait for the consumer's holder to go; then RR_BUSY */
    uint64_t max_bytes;  /* of a parcel, unless a single row needs more */
    uint32_t writer;     /* the seat whose rows it packs */
    bool newest;         /* packs only each stream's newest plain row, as for weights */
    uint8_t reserved[3]; /* zero */
} rr_packer_opts;

/* clang-format off */
#define RR_PACKER_OPTS_INIT {sizeof(rr_packer_opts), NULL, NULL, RR_SECOND, 8 << 20, 0, false, {0}}
/* clang-format on */
RR_API void rr_packer_opts_init(rr_packer_opts *opts, size_t size);

/* A packer takes a reader slot, as a follower does. */
RR_API int rr_packer_open(rr_table *table, const rr_packer_opts *opts, rr_packer **packer);
RR_API void rr_packer_close(rr_packer *packer);

/* Packs the rows that follow those of the last parcel, and waits for some if there are none.
 * Several parcels may be on their way at once. The bytes last until the packer's next call.
 *
 * If the timeout passes, it gives RR_OK and a parcel with no rows. Send that too, since it tells
 * the other end that this one is alive, and its receipt shows whether the last rows went missing.
 */
RR_API int rr_pack(rr_packer *packer, int64_t timeout_ns, rr_buf *parcel);

/* Takes a receipt. Writers may then evict the rows that have arrived. If the receipt shows that a
 * parcel went missing, the next one starts again with the first row that has not arrived.
 *
 * It gives RR_CORRUPT for a damaged receipt, and RR_INVALID for another source's. */
RR_API int rr_acknowledge(rr_packer *packer, rr_buf receipt);

/* Return how many of the rows that the seat holds are yet to be packed, and yet to be acknowledged.
 * Each reset's row counts, and so does the cut that a writer makes when it closes. */
RR_API uint64_t rr_packer_lag(const rr_packer *packer);
RR_API uint64_t rr_packer_unacknowledged(const rr_packer *packer);

typedef struct rr_unpacker rr_unpacker;

typedef struct rr_unpacker_opts {
    size_t size;
    int64_t timeout_ns; /* how long to wait for a seat; then RR_BUSY */
    /* The seat to take. RR_ANY_SEAT takes the source's own, or else a free one that has no source.
     */
    int32_t index;
    /* Takes the seat `index` even if it has another source, which is then refused if it comes back.
     * That counts as a gap. */
    bool replace;
    bool paced;          /* as for a writer */
    uint8_t reserved[2]; /* zero */
} rr_unpacker_opts;

/* clang-format off */
#define RR_UNPACKER_OPTS_INIT \
    {sizeof(rr_unpacker_opts), 5 * RR_SECOND, RR_ANY_SEAT, false, true, {0}}
/* clang-format on */
RR_API void rr_unpacker_opts_init(rr_unpacker_opts *opts, size_t size);

/* Takes a seat for the source of this parcel, and adds none of its rows. The table must have been
 * created with `remote`, and with the source's fields and number of streams.
 *
 * The seat stays the source's when the unpacker closes or dies, and across a save and a load. No
 * writer can take it, and its episodes stay open. */
RR_API int rr_unpacker_open(rr_table *table, rr_buf parcel, const rr_unpacker_opts *opts,
                            rr_unpacker **unpacker);
RR_API void rr_unpacker_close(rr_unpacker *unpacker);

/* Returns the seat that the unpacker took. */
RR_API uint32_t rr_unpacker_index(const rr_unpacker *unpacker);

/* Adds those of a parcel's rows that are the next to come, and gives a receipt. Its bytes last
 * until the unpacker's next call. Nobody may change the parcel during the call.
 *
 * It gives RR_CORRUPT for a damaged parcel, and RR_INVALID for one of another source or with a
 * value that the table refuses. Nothing is added then.
 *
 * It waits as a writer does. If a wait fails, the rows so far stay. Pass the same parcel again. */
RR_API int rr_unpack(rr_unpacker *unpacker, rr_buf parcel, int64_t timeout_ns, rr_buf *receipt);

/* Gives a receipt that makes the packer start again with the first row that has not arrived. Send
 * one after a new connection, so that the packer need not first find out what was lost. */
RR_API int rr_receipt(rr_unpacker *unpacker, rr_buf *receipt);

/* Frees a seat of its source, and cuts its open episodes. That source is then refused, until the
 * seat has changed its source 14 more times; a drop counts as one. It gives RR_BUSY if an unpacker
 * or a writer still holds the seat after half a second. */
RR_API int rr_drop_source(rr_table *table, uint32_t writer);

RR_END

#endif
