/* A checkpoint's records, as they lie on disk. docs/checkpoint-format.md says what they mean. */
#ifndef RR_FORMAT_CHECKPOINT_H
#define RR_FORMAT_CHECKPOINT_H

#include "format/remote.h"

#include <assert.h>

#define RRI_MANIFEST_NAME "manifest"
#define RRI_MAGIC_BYTES 16
#define RRI_MANIFEST_MAGIC "replayring index"
#define RRI_SEGMENT_MAGIC "replayring bytes"

#define RRI_SEGMENT_UNIT 4096 /* the size of a segment, and of a stripe, is a multiple of it */
#define RRI_MAX_STRIPE_BYTES (UINT32_C(4) << 20)
#define RRI_MAX_SEGMENT_BYTES (UINT64_C(1) << 30)
#define RRI_MAX_POSITION (UINT64_C(1) << 62)

/* The manifest's arrays, in the order in which they follow its header. */
enum rri_array {
    RRI_ARRAY_FIELDS,
    RRI_ARRAY_CAPACITIES,
    RRI_ARRAY_RINGS,
    RRI_ARRAY_DROPPED,
    RRI_ARRAY_CURSORS,
    RRI_ARRAY_SEGMENTS,
    RRI_ARRAY_CHECKSUMS,
    RRI_ARRAY_PIECES,
    RRI_ARRAY_NAMES,
    RRI_FIRST_ARRAYS,
    /* These two need RRI_FEATURE_REMOTE. */
    RRI_ARRAY_SOURCES = RRI_FIRST_ARRAYS,
    RRI_ARRAY_LINKS,
    RRI_ARRAYS,
};

struct rri_manifest_header {
    char magic[RRI_MAGIC_BYTES];
    uint32_t format;
    uint32_t episodes : 1;
    uint32_t prioritized : 1;
    uint32_t remote : 1; /* needs RRI_FEATURE_REMOTE */
    uint32_t unused_flags : 29;
    uint64_t bytes; /* of the file, whose last 8 are the checksum of all before them */
    uint64_t table_id;
    int64_t saved_at;
    uint64_t row_bytes;
    uint32_t stripe_bytes;
    uint32_t streams;
    uint32_t readers;
    uint32_t leases;
    uint64_t min_size;
    int64_t stall_timeout_ns;
    double samples_per_insert;
    double error_buffer;
    uint64_t paced_samples;
    uint64_t sampled;
    uint32_t max_priority; /* the bits of a float */
    uint32_t unused_word;
    uint64_t counts[RRI_FIRST_ARRAYS];
    uint64_t memory;
    uint64_t block_bytes;
    uint64_t features; /* see features.h */
    uint64_t later_counts[RRI_ARRAYS - RRI_FIRST_ARRAYS];
    uint64_t box_bytes; /* needs RRI_FEATURE_MUTABLE */
    uint8_t unused[8];
};

struct rri_saved_field {
    uint32_t dtype;
    uint32_t ndim;
    uint32_t stacked;
    uint32_t flags;
    uint64_t offset; /* in a row, or in a box */
    int64_t shape[12];
    uint8_t align; /* needs RRI_FEATURE_ALIGN */
    uint8_t unused[7];
};

enum {
    RRI_SAVED_FINITE = 1,
    RRI_SAVED_COMPRESS = 2,
    RRI_SAVED_TEXT = 4,    /* needs RRI_FEATURE_TEXT */
    RRI_SAVED_MUTABLE = 8, /* needs RRI_FEATURE_MUTABLE */
};

/* The checkpoint holds rows [oldest, head), and bytes [heap_start, heap_end) of their heap. */
struct rri_saved_ring {
    uint64_t oldest;
    uint64_t head;
    uint64_t steps;
    uint64_t heap_start;
    uint64_t heap_end;
    uint64_t raw_bytes;
};

/* A file, which is read and written in stripes of one size. The last may be shorter. */
struct rri_segment {
    uint64_t tag; /* with the table's id, its name */
    uint64_t bytes;
    uint64_t first_checksum; /* one per stripe */
};

struct rri_segment_header {
    char magic[RRI_MAGIC_BYTES];
    uint64_t table_id;
    uint64_t tag;
};

static_assert(sizeof(struct rri_segment_header) == 32, "checkpoint format");

/* Each ring has an endless run of bytes in each lane, of which a checkpoint holds one stretch. */
enum rri_lane {
    RRI_LANE_PRIORITIES, /* row n's is the float at 4n */
    RRI_LANE_ROWS,       /* row n starts at n * row_bytes */
    RRI_LANE_HEAP,
    RRI_LANE_BOXES, /* row n's starts at n * box_bytes */
    RRI_LANES,
};

/* Where some bytes of a lane lie. */
struct rri_piece {
    uint64_t position;
    uint64_t bytes;
    uint64_t offset;
    uint32_t segment;
    uint32_t ring;
    uint32_t lane;
    uint32_t unused;
};

static_assert(sizeof(struct rri_manifest_header) == 256, "checkpoint format");
static_assert(sizeof(struct rri_saved_field) == 128, "checkpoint format");
static_assert(sizeof(struct rri_saved_ring) == 48, "checkpoint format");
static_assert(sizeof(struct rri_segment) == 24, "checkpoint format");
static_assert(sizeof(struct rri_piece) == 40, "checkpoint format");

#endif
