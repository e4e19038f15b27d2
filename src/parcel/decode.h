/* Reading the runs and rows of a parcel whose checksum was right. Anyone can compute a checksum, so
 * nothing in it is trusted yet. */
#ifndef RR_PARCEL_DECODE_H
#define RR_PARCEL_DECODE_H

#include "codec/codec.h"
#include "format/parcel.h"
#include "table/table.h"

struct rri_decoder {
    const rr_table *table;
    const uint8_t *at;
    const uint8_t *end;
    bool has_priorities;
    const uint8_t **keys; /* by field: the last of the present run */

    /* The row that was read last. */
    uint8_t flags;
    double priority;
    size_t field_count;
    struct rri_encoded *values; /* by field; only a compressed one has a key */
};

/* These give RR_CORRUPT unless what they read has the right form. */
int rri_decode_run(struct rri_decoder *decoder, struct rri_parcel_run *run);
int rri_decode_row(struct rri_decoder *decoder);

#define rri_fail_parcel(what) rri_fail(RR_CORRUPT, "the parcel is damaged: " what)

#endif
