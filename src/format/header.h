/* The start of a table's file, which never changes once it is written.
 *
 * It is a struct rri_stored_header, then an rri_geometry for each seat, an rri_stored_field for
 * each field, and the names of the fields and of the consumers, each with its NUL. */
#ifndef RR_FORMAT_HEADER_H
#define RR_FORMAT_HEADER_H

#include "base/base.h"

#include <assert.h>

#define RRI_TABLE_MAGIC "replayring table"
#define RRI_MAX_HEADER_BYTES (4 << 20)
#define RRI_MAX_SECTIONS 32

/* The options that a table keeps for life. Each means what it does in rr_create_opts.
 * A new one takes its bytes from `unused`, and a table that sets it needs a feature bit. */
struct rri_settings {
    uint64_t min_size;
    int64_t stall_timeout_ns;
    double samples_per_insert;
    double error_buffer;
    uint64_t memory;
    uint64_t block_bytes;
    uint32_t episodes : 1;
    uint32_t prioritized : 1;
    uint32_t remote : 1;  /* needs RRI_FEATURE_REMOTE */
    uint32_t on_disk : 1; /* needs RRI_FEATURE_DISK; it is set if the table has a `file` */
    uint32_t unused_flags : 28;
    uint32_t field_count;
    uint32_t writers;
    uint32_t streams;
    uint32_t readers;
    uint32_t leases;
    uint32_t consumer_count;
    uint32_t chunk_rows;
    uint64_t features; /* see features.h */
    uint8_t unused[120];
};

/* A range of the file. */
struct rri_extent {
    uint64_t offset;
    uint64_t bytes;
};

struct rri_stored_header {
    char magic[16];
    uint32_t version;
    uint32_t bytes;    /* from the magic to the end of the names */
    uint64_t checksum; /* XXH64 of all that follows it */
    uint64_t id;
    int64_t created; /* nanoseconds since 1970 */
    struct rri_settings settings;
    struct rri_extent sections[RRI_MAX_SECTIONS];
};

/* How each ring of one seat is cut into chunks. */
struct rri_geometry {
    uint64_t capacity;
    uint32_t chunk_shift;
    uint32_t chunks;
};

struct rri_stored_field {
    uint32_t dtype;
    uint32_t ndim;
    uint32_t stacked;
    uint16_t finite;
    uint16_t compress;
    int64_t shape[12];
    uint8_t text;       /* needs RRI_FEATURE_TEXT */
    uint8_t align;      /* needs RRI_FEATURE_ALIGN */
    uint8_t is_mutable; /* needs RRI_FEATURE_MUTABLE */
    uint8_t unused[13];
};

static_assert(sizeof(struct rri_stored_header) == 768, "table format");
static_assert(offsetof(struct rri_stored_header, settings.features) == 128, "table format");
static_assert(sizeof(struct rri_geometry) == 16, "table format");
static_assert(sizeof(struct rri_stored_field) == 128, "table format");

RRI_INLINE uint64_t rri_bytes_before_names(const struct rri_settings *settings)
{
    return sizeof(struct rri_stored_header) + settings->writers * sizeof(struct rri_geometry) +
           settings->field_count * sizeof(struct rri_stored_field);
}

#endif
