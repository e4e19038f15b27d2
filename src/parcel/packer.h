/* A packer: a follower that sends rows as they are stored, and acknowledges what has arrived.
 *
 * The follower gives it a slot, a consumer's name and its waits. Where it is in each ring, it keeps
 * itself, since it also sends resets, and goes back when a receipt asks.
 *
 * packer.c opens it, pack.c makes parcels, and acknowledge.c takes receipts. */
#ifndef RR_PARCEL_PACKER_H
#define RR_PARCEL_PACKER_H

#include "follow/call.h"
#include "format/parcel.h"
#include "parcel/encode.h"

/* How far one stream has got. A cut counts once it is sent, or has arrived, as a row does. */
struct rri_progress {
    uint64_t row; /* the first that has not */
    bool cut;     /* there */
};

struct rri_outgoing {
    const struct rri_ring *ring;
    struct rri_progress packed;
    struct rri_progress arrived;
};

struct rr_packer {
    rr_follower *follower;
    const rr_table *table;
    struct rri_parcel_header header; /* all that is the same in each parcel, and the attempt */
    struct rri_outgoing *streams;
    struct rri_draft draft;
    uint64_t max_bytes;
    uint64_t largest_row;
    uint32_t first_served; /* the stream that gets room first, so that none starves */
    bool newest;
};

/* The rows that a ring holds beyond this progress, and 1 more for a cut at its head. */
uint64_t rri_count_beyond(const struct rri_ring *ring, struct rri_progress progress);

#endif
