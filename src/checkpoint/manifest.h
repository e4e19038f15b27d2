/* A manifest in memory. */
#ifndef RR_CHECKPOINT_MANIFEST_H
#define RR_CHECKPOINT_MANIFEST_H

#include "base/error.h"
#include "format/checkpoint.h"

struct rri_manifest {
    struct rri_manifest_header header;
    union {
        void *arrays[RRI_ARRAYS];
        struct {
            struct rri_saved_field *fields;
            uint64_t *capacities; /* of each ring of each writer */
            struct rri_saved_ring *rings;
            uint64_t *dropped; /* of each consumer */
            uint64_t *cursors; /* of each consumer, in each ring */
            struct rri_segment *segments;
            uint64_t *checksums;
            struct rri_piece *pieces;
            char *names;                 /* of the fields and the consumers, each with its NUL */
            struct rri_sources *sources; /* of each seat, if the table is `remote` */
            struct rri_link *links;      /* of each ring, likewise */
        };
    };
};

RRI_INLINE uint64_t *rri_count_in(struct rri_manifest_header *header, enum rri_array array)
{
    return array < RRI_FIRST_ARRAYS ? &header->counts[array]
                                    : &header->later_counts[array - RRI_FIRST_ARRAYS];
}

RRI_INLINE uint64_t rri_count_of(const struct rri_manifest *manifest, enum rri_array array)
{
    return *rri_count_in((struct rri_manifest_header *)&manifest->header, array);
}

RRI_INLINE uint64_t rri_stripes_of(const struct rri_manifest *manifest, uint64_t segment_bytes)
{
    return rri_divide_up(segment_bytes, manifest->header.stripe_bytes);
}

/* The bytes that a row takes in a lane other than the heap. */
RRI_INLINE uint64_t rri_lane_unit(const struct rri_manifest *manifest, enum rri_lane lane)
{
    if (lane == RRI_LANE_ROWS)
        return manifest->header.row_bytes;
    if (lane == RRI_LANE_BOXES)
        return manifest->header.box_bytes;
    return manifest->header.prioritized ? sizeof(float) : 0;
}

/* Whether a lane's bytes change after their row is written. Each save then writes them all. */
RRI_INLINE bool rri_lane_changes(enum rri_lane lane)
{
    return lane == RRI_LANE_PRIORITIES || lane == RRI_LANE_BOXES;
}

/* Positions [start, end) of a lane. */
struct rri_stretch {
    uint64_t start;
    uint64_t end;
};

RRI_INLINE struct rri_stretch rri_stretch_of(const struct rri_manifest *manifest,
                                             const struct rri_saved_ring *ring, enum rri_lane lane)
{
    if (lane == RRI_LANE_HEAP)
        return (struct rri_stretch){ring->heap_start, ring->heap_end};
    uint64_t unit = rri_lane_unit(manifest, lane);
    return (struct rri_stretch){rri_mul_sat(ring->oldest, unit), rri_mul_sat(ring->head, unit)};
}

uint64_t rri_checksum(const void *data, size_t bytes);

/* Whether the bytes have this checksum. */
bool rri_is_intact(const void *data, size_t bytes, uint64_t checksum);

/* Adds `count` records to an array, which may move it. They are zeroed if `records` is NULL. */
int rri_manifest_append(struct rri_manifest *manifest, enum rri_array array, const void *records,
                        uint64_t count);
void rri_manifest_free(struct rri_manifest *manifest);

uint64_t rri_manifest_rows(const struct rri_manifest *manifest);
uint64_t rri_manifest_segment_bytes(const struct rri_manifest *manifest);

/* Cuts the pieces to the rings' bounds, and drops the segments that are left with none. */
int rri_manifest_trim(struct rri_manifest *manifest);

/* The size of one record of each array. */
extern const size_t rri_record_bytes[RRI_ARRAYS];

#endif
