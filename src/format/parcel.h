/* Parcels and receipts, as they travel. docs/parcel-format.md says what they mean. */
#ifndef RR_FORMAT_PARCEL_H
#define RR_FORMAT_PARCEL_H

#include "format/remote.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "parcels are little-endian");

#define RRI_PARCEL_MAGIC "rrparcel"
#define RRI_RECEIPT_MAGIC "rrrecept"
#define RRI_PARCEL_VERSION 1

/* What both start with. */
struct rri_envelope {
    char magic[8];
    uint32_t version;
    uint32_t bytes;    /* of the whole */
    uint64_t checksum; /* XXH3 of all that follows it */
    uint64_t source;
    uint32_t streams;
    /* How often the packer has started again, from 1. A receipt has that of the parcel which it
     * answers, or 0 if it answers none. */
    uint32_t attempt;
};

/* Runs follow, at most one for each stream. Each is a struct rri_parcel_run and then its rows. */
struct rri_parcel_header {
    struct rri_envelope envelope;
    uint64_t fields; /* a hash of them */
    uint64_t lag;
    uint32_t runs;
    uint32_t has_priorities;
    char host[RRI_HOST_BYTES];
};

enum rri_run_flag {
    RRI_RUN_SKIPS = 1, /* rows before it that have not arrived will not be sent */
    RRI_RUN_CUT = 2,   /* no row will continue its last */
};

struct rri_parcel_run {
    uint64_t first;
    uint32_t rows;
    uint16_t stream;
    uint16_t flags;
};

/* A row is its byte of flags, its priority as a float if the parcel has those, and its values. A
 * reset's has no priority, and only the observation. A value of a fixed size is its bytes, and any
 * other starts with their length, in 32 bits. A compressed one then has one of these, in a byte. */
enum rri_key_use {
    RRI_NO_KEY,
    RRI_SAME_KEY, /* as the last of this field in this run */
    RRI_NEW_KEY,  /* which comes before the value's bytes */
};

/* A word for each stream follows: the source's first row that has not arrived. */
struct rri_receipt_header {
    struct rri_envelope envelope;
    uint32_t max_priority; /* the bits of a float */
    uint32_t start_again;
};

/* In such a word: the stream is cut there. */
#define RRI_RECEIPT_CUT (UINT64_C(1) << 63)

static_assert(sizeof(struct rri_envelope) == 40, "parcel format");
static_assert(sizeof(struct rri_parcel_header) == 128, "parcel format");
static_assert(sizeof(struct rri_parcel_run) == 16, "parcel format");
static_assert(sizeof(struct rri_receipt_header) == 48, "parcel format");

#endif
