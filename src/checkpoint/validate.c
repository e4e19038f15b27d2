#include "checkpoint/validate.h"

#include "format/features.h"
#include "table/remote.h"

#include <inttypes.h>
#include <stdlib.h>

#define EXPECT(condition, ...)                                                                     \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return rri_fail(RR_CORRUPT, __VA_ARGS__);                                              \
    } while (0)

static int check_counts(const struct rri_manifest *manifest)
{
    const struct rri_manifest_header *header = &manifest->header;
    const uint64_t *counts = header->counts;
    uint64_t rings = counts[RRI_ARRAY_RINGS];
    EXPECT(counts[RRI_ARRAY_FIELDS] <= RR_MAX_FIELDS && rings >= 1 && rings <= RR_MAX_RINGS &&
               rings == rri_mul_sat(counts[RRI_ARRAY_CAPACITIES], header->streams) &&
               counts[RRI_ARRAY_DROPPED] <= RR_MAX_CONSUMERS &&
               counts[RRI_ARRAY_CURSORS] == counts[RRI_ARRAY_DROPPED] * rings,
           "its counts of fields, rings and consumers are impossible");
    EXPECT(rri_count_of(manifest, RRI_ARRAY_LINKS) == (header->remote ? rings : 0) &&
               rri_count_of(manifest, RRI_ARRAY_SOURCES) ==
                   (header->remote ? counts[RRI_ARRAY_CAPACITIES] : 0),
           "its counts of sources and links are impossible");
    uint64_t names = 0;
    for (uint64_t i = 0; i < counts[RRI_ARRAY_NAMES]; i++)
        names += manifest->names[i] == '\0';
    EXPECT(names == counts[RRI_ARRAY_FIELDS] + counts[RRI_ARRAY_DROPPED],
           "it lacks a name for each field and consumer");
    return RR_OK;
}

static int check_header(const struct rri_manifest *manifest)
{
    const struct rri_manifest_header *header = &manifest->header;
    EXPECT(!header->unused_flags && !header->unused_word &&
               rri_is_zero(header->unused, sizeof header->unused) &&
               header->format == rri_version_for(header->features),
           "it uses features of a newer release");
    EXPECT(header->stripe_bytes >= RRI_SEGMENT_UNIT &&
               header->stripe_bytes <= RRI_MAX_STRIPE_BYTES &&
               header->stripe_bytes % RRI_SEGMENT_UNIT == 0 && header->row_bytes > 0,
           "its size of a stripe or of a row is impossible");
    EXPECT(header->max_priority < 0x7f800000, "its largest priority is impossible");
    return check_counts(manifest);
}

static int check_rings(const struct rri_manifest *manifest)
{
    uint64_t count = rri_count_of(manifest, RRI_ARRAY_RINGS);
    /* Beyond it, ids would overflow. */
    uint64_t last_head = (uint64_t)INT64_MAX >> rri_log2_up(count);
    for (uint64_t i = 0; i < count; i++) {
        const struct rri_saved_ring *ring = &manifest->rings[i];
        bool sound =
            ring->oldest <= ring->head && ring->head < last_head &&
            ring->head - ring->oldest <= manifest->capacities[i / manifest->header.streams];
        sound &= ring->steps <= ring->head && ring->heap_start <= ring->heap_end &&
                 (manifest->header.memory || ring->heap_end == 0);
        for (int lane = 0; lane < RRI_LANES; lane++)
            sound &= rri_stretch_of(manifest, ring, lane).end <= RRI_MAX_POSITION;
        for (uint64_t at = i; at < rri_count_of(manifest, RRI_ARRAY_CURSORS); at += count)
            sound &= manifest->cursors[at] <= ring->head;
        sound &= !manifest->header.remote ||
                 rri_link_is_possible(&manifest->links[i], ring->head,
                                      manifest->sources[i / manifest->header.streams].changes);
        EXPECT(sound, "the bounds of ring %" PRIu64 " are impossible", i);
    }
    return RR_OK;
}

static int check_segments(const struct rri_manifest *manifest)
{
    uint64_t checksums = 0;
    for (uint64_t i = 0; i < rri_count_of(manifest, RRI_ARRAY_SEGMENTS); i++) {
        const struct rri_segment *segment = &manifest->segments[i];
        EXPECT(segment->bytes > 0 && segment->bytes <= RRI_MAX_SEGMENT_BYTES &&
                   segment->bytes % RRI_SEGMENT_UNIT == 0 && segment->first_checksum == checksums,
               "the size of segment %" PRIu64 " is impossible", i);
        checksums += rri_stripes_of(manifest, segment->bytes);
    }
    EXPECT(checksums == rri_count_of(manifest, RRI_ARRAY_CHECKSUMS),
           "it lacks a checksum for each stripe");
    return RR_OK;
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_position(const void *left, const void *right)
{
    const struct rri_piece *a = left;
    const struct rri_piece *b = right;
    int order = compare((uint64_t)a->ring << 32 | a->lane, (uint64_t)b->ring << 32 | b->lane);
    return order ? order : compare(a->position, b->position);
}

static int by_offset(const void *left, const void *right)
{
    const struct rri_piece *a = left;
    const struct rri_piece *b = right;
    return a->segment != b->segment ? compare(a->segment, b->segment)
                                    : compare(a->offset, b->offset);
}

/* The pieces are each lane's stretch, with no gap and nothing over. */
static int check_coverage(struct rri_manifest *manifest)
{
    const struct rri_piece *piece = manifest->pieces;
    const struct rri_piece *end = piece + rri_count_of(manifest, RRI_ARRAY_PIECES);
    qsort(manifest->pieces, (size_t)(end - piece), sizeof *piece, by_position);
    for (uint32_t ring = 0; ring < rri_count_of(manifest, RRI_ARRAY_RINGS); ring++) {
        for (uint32_t lane = 0; lane < RRI_LANES; lane++) {
            struct rri_stretch left = rri_stretch_of(manifest, &manifest->rings[ring], lane);
            for (; piece < end && piece->ring == ring && piece->lane == lane &&
                   piece->position == left.start;
                 piece++)
                left.start = rri_add_sat(left.start, piece->bytes);
            EXPECT(left.start == left.end, "its pieces do not add up to ring %u", ring);
        }
    }
    EXPECT(piece == end, "it has a piece that belongs to no ring");
    return RR_OK;
}

/* The pieces lie inside their segments, and apart. */
static int check_offsets(struct rri_manifest *manifest)
{
    uint64_t count = rri_count_of(manifest, RRI_ARRAY_PIECES);
    qsort(manifest->pieces, count, sizeof *manifest->pieces, by_offset);
    for (uint64_t i = 0; i < count; i++) {
        const struct rri_piece *piece = &manifest->pieces[i];
        uint64_t first_free = i > 0 && piece[-1].segment == piece->segment
                                  ? piece[-1].offset + piece[-1].bytes
                                  : sizeof(struct rri_segment_header);
        EXPECT(piece->segment < rri_count_of(manifest, RRI_ARRAY_SEGMENTS) && piece->bytes > 0 &&
                   piece->offset >= first_free && piece->unused == 0 &&
                   rri_add_sat(piece->offset, piece->bytes) <=
                       manifest->segments[piece->segment].bytes,
               "a piece of ring %u has an impossible place", piece->ring);
        EXPECT(piece->lane != RRI_LANE_PRIORITIES ||
                   (piece->offset | piece->bytes) % sizeof(float) == 0,
               "a piece of ring %u splits a priority", piece->ring);
    }
    return RR_OK;
}

int rri_manifest_validate(struct rri_manifest *manifest)
{
    RRI_TRY(check_header(manifest));
    RRI_TRY(check_rings(manifest));
    RRI_TRY(check_segments(manifest));
    RRI_TRY(check_coverage(manifest));
    return check_offsets(manifest);
}
