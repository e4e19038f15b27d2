#include "checkpoint/reuse.h"

#include <stdlib.h>

/* How far many small saves may grow a checkpoint before one writes it afresh. */
#define SPARE_SEGMENTS 1024
#define SPARE_PIECES (UINT64_C(1) << 17)
#define SPARE_STRIPES 16

static bool is_of_table(const struct rri_manifest *old, const struct rri_manifest *fresh)
{
    return old->header.table_id == fresh->header.table_id &&
           old->header.row_bytes == fresh->header.row_bytes &&
           old->header.stripe_bytes == fresh->header.stripe_bytes &&
           rri_count_of(old, RRI_PART_RINGS) == rri_count_of(fresh, RRI_PART_RINGS);
}

/* Each save adds a file, and a piece per ring; and one idle ring can keep whole segments alive. */
static bool is_cluttered(const struct rri_manifest *old, uint64_t segment_bytes)
{
    uint64_t pieces = rri_count_of(old, RRI_PART_PIECES);
    uint64_t live = 0;
    for (uint64_t i = 0; i < pieces; i++)
        live += old->pieces[i].bytes;
    uint64_t stripe_bytes = old->header.stripe_bytes;
    return rri_manifest_segment_bytes(old) > 2 * live + SPARE_STRIPES * stripe_bytes ||
           rri_count_of(old, RRI_PART_SEGMENTS) > SPARE_SEGMENTS + 2 * live / segment_bytes ||
           pieces > SPARE_PIECES + 2 * live / stripe_bytes +
                        2 * RRI_LANES * rri_count_of(old, RRI_PART_RINGS);
}

/* Reading them back would cost as much as writing them. But a segment that is gone, has another
 * size or was changed after its manifest must not get into the next checkpoint. */
static bool looks_untouched(const struct rri_directory *directory, const struct rri_manifest *old,
                            int64_t saved_when)
{
    for (uint64_t i = 0; i < rri_count_of(old, RRI_PART_SEGMENTS); i++) {
        struct rri_file file;
        if (rri_segment_open(&file, directory, old, i) < 0)
            return false;
        rri_file_close(&file);
        if (file.modified > saved_when)
            return false;
    }
    return true;
}

int rri_reuse(const struct rri_output *output, const rr_table *table,
              const struct rri_manifest *old, int64_t saved_when, struct rri_saved_ring *kept)
{
    struct rri_job *job = output->job;
    struct rri_manifest *fresh = &job->manifest;
    if (job->opts->full || !is_of_table(old, fresh) || is_cluttered(old, output->segment_bytes) ||
        !looks_untouched(&job->directory, old, saved_when))
        return RR_OK;
    for (uint32_t i = 0; i < rri_ring_count(table); i++) {
        /* A save that was overtaken may have skipped rows that the ring still holds. */
        struct rri_bounds bounds = rri_ring_bounds(&table->rings[i]);
        const struct rri_saved_ring *saved = &old->rings[i];
        if (saved->oldest <= bounds.oldest && bounds.oldest < saved->head &&
            saved->head <= bounds.head)
            kept[i] = *saved;
    }
    for (uint64_t i = 0; i < rri_count_of(old, RRI_PART_PIECES); i++) {
        const struct rri_piece *piece = &old->pieces[i];
        if (piece->lane != RRI_LANE_PRIORITIES && kept[piece->ring].head)
            RRI_TRY(rri_manifest_append(fresh, RRI_PART_PIECES, piece, 1));
    }
    RRI_TRY(rri_manifest_append(fresh, RRI_PART_SEGMENTS, old->segments,
                                rri_count_of(old, RRI_PART_SEGMENTS)));
    return rri_manifest_append(fresh, RRI_PART_CHECKSUMS, old->checksums,
                               rri_count_of(old, RRI_PART_CHECKSUMS));
}

static void trim_pieces(struct rri_manifest *manifest)
{
    uint64_t count = 0;
    for (uint64_t i = 0; i < rri_count_of(manifest, RRI_PART_PIECES); i++) {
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
    manifest->header.counts[RRI_PART_PIECES] = count;
}

/* `places` is 1 for each segment to keep, and becomes its new index. */
static void drop_segments(struct rri_manifest *manifest, uint32_t *places)
{
    uint32_t count = 0;
    uint64_t checksums = 0;
    for (uint64_t i = 0; i < rri_count_of(manifest, RRI_PART_SEGMENTS); i++) {
        if (!places[i])
            continue;
        struct rri_segment segment = manifest->segments[i];
        uint64_t stripes = rri_stripes_of(manifest, segment.bytes);
        memmove(manifest->checksums + checksums, manifest->checksums + segment.first_checksum,
                stripes * sizeof *manifest->checksums);
        segment.first_checksum = checksums;
        checksums += stripes;
        places[i] = count;
        manifest->segments[count++] = segment;
    }
    manifest->header.counts[RRI_PART_SEGMENTS] = count;
    manifest->header.counts[RRI_PART_CHECKSUMS] = checksums;
}

int rri_trim(struct rri_manifest *manifest)
{
    uint32_t *places = calloc(rri_count_of(manifest, RRI_PART_SEGMENTS) + 1, sizeof *places);
    if (!places)
        return rri_fail_memory();
    trim_pieces(manifest);
    uint64_t pieces = rri_count_of(manifest, RRI_PART_PIECES);
    for (uint64_t i = 0; i < pieces; i++)
        places[manifest->pieces[i].segment] = 1;
    drop_segments(manifest, places);
    for (uint64_t i = 0; i < pieces; i++)
        manifest->pieces[i].segment = places[manifest->pieces[i].segment];
    free(places);
    return RR_OK;
}
