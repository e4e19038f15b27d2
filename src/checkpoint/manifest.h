/* The manifest in memory, and its way to and from a file. */
#ifndef RR_CHECKPOINT_MANIFEST_H
#define RR_CHECKPOINT_MANIFEST_H

#include "checkpoint/format.h"
#include "os/error.h"
#include "os/file.h"

struct rri_manifest {
    struct rri_manifest_header header;
    union {
        void *parts[RRI_PARTS];
        struct {
            struct rri_saved_field *fields;
            uint64_t *capacities; /* of each ring of each writer */
            struct rri_saved_ring *rings;
            uint64_t *dropped; /* of each consumer */
            uint64_t *cursors; /* of each consumer, in each ring */
            struct rri_segment *segments;
            uint64_t *checksums;
            struct rri_piece *pieces;
            char *names; /* of the fields and the consumers, each with its NUL */
        };
    };
};

RRI_INLINE uint64_t rri_count_of(const struct rri_manifest *manifest, enum rri_part part)
{
    return manifest->header.counts[part];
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
    return manifest->header.flags & RRI_SAVED_PRIORITIZED ? sizeof(float) : 0;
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
    return (struct rri_stretch){rri_times(ring->oldest, unit), rri_times(ring->head, unit)};
}

uint64_t rri_checksum(const void *data, size_t bytes);

/* Whether the bytes have this checksum. */
bool rri_is_intact(const void *data, size_t bytes, uint64_t checksum);

/* Adds `count` records to a part, which may move it. They are zeroed if `records` is NULL. */
int rri_manifest_append(struct rri_manifest *manifest, enum rri_part part, const void *records,
                        uint64_t count);
void rri_manifest_free(struct rri_manifest *manifest);

uint64_t rri_manifest_rows(const struct rri_manifest *manifest);
uint64_t rri_manifest_segment_bytes(const struct rri_manifest *manifest);

/* Writes and syncs a file that is empty. */
int rri_manifest_write(struct rri_manifest *manifest, struct rri_file *file);

/* Trusts nothing: afterwards every index and range in the manifest is sound. The manifest starts
 * zeroed, and is to be freed also after a failure.
 * RR_CORRUPT: it is damaged. RR_EXISTS: it is not ours, or is of a later format. */
int rri_manifest_read(struct rri_manifest *manifest, struct rri_file *file);

#endif
