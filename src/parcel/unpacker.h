/* An unpacker: a writer whose rows come from parcels.
 *
 * unpacker.c takes a seat for a source, and unpack.c adds the rows. All that an unpacker knows
 * follows from the table, so a successor goes on where a killed one stopped. */
#ifndef RR_PARCEL_UNPACKER_H
#define RR_PARCEL_UNPACKER_H

#include "parcel/decode.h"
#include "write/writer.h"

struct rr_unpacker {
    rr_writer *writer;
    struct rri_lock source_lock;
    uint64_t source;
    uint64_t change; /* the seat's `changes`, which its links must have */
    uint64_t fields; /* their hash */
    struct rri_decoder decoder;
    rr_buf receipt;
};

/* Checks a parcel's envelope, and that its rows are of the kind that the table holds. */
int rri_read_parcel_header(const rr_table *table, uint64_t fields, rr_buf parcel,
                           struct rri_parcel_header *header);

#endif
