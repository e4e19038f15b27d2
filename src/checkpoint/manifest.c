#include "checkpoint/manifest.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

const size_t rri_record_bytes[RRI_ARRAYS] = {
    [RRI_ARRAY_FIELDS] = sizeof(struct rri_saved_field),
    [RRI_ARRAY_CAPACITIES] = sizeof(uint64_t),
    [RRI_ARRAY_RINGS] = sizeof(struct rri_saved_ring),
    [RRI_ARRAY_DROPPED] = sizeof(uint64_t),
    [RRI_ARRAY_CURSORS] = sizeof(uint64_t),
    [RRI_ARRAY_SEGMENTS] = sizeof(struct rri_segment),
    [RRI_ARRAY_CHECKSUMS] = sizeof(uint64_t),
    [RRI_ARRAY_PIECES] = sizeof(struct rri_piece),
    [RRI_ARRAY_NAMES] = 1,
    [RRI_ARRAY_SOURCES] = sizeof(struct rri_sources),
    [RRI_ARRAY_LINKS] = sizeof(struct rri_link),
};

uint64_t rri_checksum(const void *data, size_t bytes)
{
    return XXH3_64bits(data, bytes);
}

bool rri_is_intact(const void *data, size_t bytes, uint64_t checksum)
{
    return rri_checksum(data, bytes) == checksum;
}

int rri_manifest_append(struct rri_manifest *manifest, enum rri_array array, const void *records,
                        uint64_t count)
{
    uint64_t used = rri_count_of(manifest, array) * rri_record_bytes[array];
    uint64_t added = count * rri_record_bytes[array];
    /* The room is the next power of two, so it need not be stored. */
    if (!manifest->arrays[array] || rri_log2_up(used + added) > rri_log2_up(used)) {
        void *larger = realloc(manifest->arrays[array], UINT64_C(1) << rri_log2_up(used + added));
        if (!larger)
            return rri_fail_memory();
        manifest->arrays[array] = larger;
    }
    char *end = (char *)manifest->arrays[array] + used;
    if (records)
        memcpy(end, records, added);
    else
        memset(end, 0, added);
    *rri_count_in(&manifest->header, array) += count;
    return RR_OK;
}

void rri_manifest_free(struct rri_manifest *manifest)
{
    for (size_t array = 0; array < RRI_ARRAYS; array++)
        free(manifest->arrays[array]);
    *manifest = (struct rri_manifest){0};
}

uint64_t rri_manifest_rows(const struct rri_manifest *manifest)
{
    uint64_t rows = 0;
    for (uint64_t i = 0; i < rri_count_of(manifest, RRI_ARRAY_RINGS); i++)
        rows += manifest->rings[i].head - manifest->rings[i].oldest;
    return rows;
}

uint64_t rri_manifest_segment_bytes(const struct rri_manifest *manifest)
{
    uint64_t bytes = 0;
    for (uint64_t i = 0; i < rri_count_of(manifest, RRI_ARRAY_SEGMENTS); i++)
        bytes += manifest->segments[i].bytes;
    return bytes;
}

static void trim_pieces(struct rri_manifest *manifest)
{
    uint64_t count = 0;
    for (uint64_t i = 0; i < rri_count_of(manifest, RRI_ARRAY_PIECES); i++) {
        struct rri_piece piece = manifest->pieces[i];
        struct rri_stretch held =
            rri_stretch_of(manifest, &manifest->rings[piece.ring], piece.lane);
        uint64_t start = rri_max(piece.position, held.start);
        uint64_t end = rri_min(piece.position + piece.bytes, held.end);
        if (start >= end)
            continue;
        piece.offset += start - piece.position;
        piece.position = start;
        piece.bytes = end - start;
        manifest->pieces[count++] = piece;
    }
    manifest->header.counts[RRI_ARRAY_PIECES] = count;
}

/* `new_index` is 1 for each segment to keep, and becomes its new index. */
static void drop_segments(struct rri_manifest *manifest, uint32_t *new_index)
{
    uint32_t count = 0;
    uint64_t checksums = 0;
    for (uint64_t i = 0; i < rri_count_of(manifest, RRI_ARRAY_SEGMENTS); i++) {
        if (!new_index[i])
            continue;
        struct rri_segment segment = manifest->segments[i];
        uint64_t stripes = rri_stripes_of(manifest, segment.bytes);
        memmove(manifest->checksums + checksums, manifest->checksums + segment.first_checksum,
                stripes * sizeof *manifest->checksums);
        segment.first_checksum = checksums;
        checksums += stripes;
        new_index[i] = count;
        manifest->segments[count++] = segment;
    }
    manifest->header.counts[RRI_ARRAY_SEGMENTS] = count;
    manifest->header.counts[RRI_ARRAY_CHECKSUMS] = checksums;
}

int rri_manifest_trim(struct rri_manifest *manifest)
{
    uint32_t *new_index = calloc(rri_count_of(manifest, RRI_ARRAY_SEGMENTS) + 1, sizeof *new_index);
    if (!new_index)
        return rri_fail_memory();
    trim_pieces(manifest);
    uint64_t pieces = rri_count_of(manifest, RRI_ARRAY_PIECES);
    for (uint64_t i = 0; i < pieces; i++)
        new_index[manifest->pieces[i].segment] = 1;
    drop_segments(manifest, new_index);
    for (uint64_t i = 0; i < pieces; i++)
        manifest->pieces[i].segment = new_index[manifest->pieces[i].segment];
    free(new_index);
    return RR_OK;
}
