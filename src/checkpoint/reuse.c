#include "checkpoint/reuse.h"

#include "checkpoint/history.h"

/* How far many small saves may grow a checkpoint before one writes it afresh. */
#define SPARE_SEGMENTS 1024
#define SPARE_PIECES (UINT64_C(1) << 17)
#define SPARE_STRIPES 16

/* Each save adds a file, and a piece per ring; and one idle ring can keep whole segments alive. */
static bool is_cluttered(const struct rri_manifest *old, uint64_t segment_bytes)
{
    uint64_t pieces = rri_count_of(old, RRI_ARRAY_PIECES);
    uint64_t live = 0;
    for (uint64_t i = 0; i < pieces; i++)
        live += old->pieces[i].bytes;
    uint64_t stripe_bytes = old->header.stripe_bytes;
    return rri_manifest_segment_bytes(old) > 2 * live + SPARE_STRIPES * stripe_bytes ||
           rri_count_of(old, RRI_ARRAY_SEGMENTS) > SPARE_SEGMENTS + 2 * live / segment_bytes ||
           pieces > SPARE_PIECES + 2 * live / stripe_bytes +
                        2 * RRI_LANES * rri_count_of(old, RRI_ARRAY_RINGS);
}

/* Reading them back would cost as much as writing them. But a segment that is gone, has another
 * size or was changed after its manifest must not get into the next checkpoint. */
static bool looks_untouched(const struct rri_directory *directory, const struct rri_manifest *old,
                            int64_t saved_when)
{
    for (uint64_t i = 0; i < rri_count_of(old, RRI_ARRAY_SEGMENTS); i++) {
        struct rri_file file;
        if (rri_segment_open(&file, directory, old, i) < 0)
            return false;
        rri_file_close(&file);
        if (file.modified > saved_when)
            return false;
    }
    return true;
}

static int keep_pieces(struct rri_manifest *fresh, const rr_table *table,
                       const struct rri_manifest *old, struct rri_saved_ring *kept)
{
    for (uint32_t i = 0; i < rri_ring_count(table); i++) {
        /* A save that was overtaken may have skipped rows that the ring still holds. */
        struct rri_bounds bounds = rri_ring_bounds(&table->rings[i]);
        const struct rri_saved_ring *saved = &old->rings[i];
        uint64_t heap_head = table->heaps ? rri_ring_head(&table->heaps[i]) : 0;
        if (saved->oldest <= bounds.oldest && bounds.oldest < saved->head &&
            saved->head <= bounds.head && saved->heap_end <= heap_head)
            kept[i] = *saved;
    }
    for (uint64_t i = 0; i < rri_count_of(old, RRI_ARRAY_PIECES); i++) {
        const struct rri_piece *piece = &old->pieces[i];
        if (!rri_lane_changes(piece->lane) && kept[piece->ring].head)
            RRI_TRY(rri_manifest_append(fresh, RRI_ARRAY_PIECES, piece, 1));
    }
    RRI_TRY(rri_manifest_append(fresh, RRI_ARRAY_SEGMENTS, old->segments,
                                rri_count_of(old, RRI_ARRAY_SEGMENTS)));
    return rri_manifest_append(fresh, RRI_ARRAY_CHECKSUMS, old->checksums,
                               rri_count_of(old, RRI_ARRAY_CHECKSUMS));
}

int rri_reuse(const struct rri_new_segments *segments, const rr_table *table,
              const struct rri_manifest *old, int64_t saved_when, struct rri_saved_ring *kept)
{
    struct rri_checkpoint_dir *dir = segments->dir;
    struct rri_manifest *fresh = &dir->manifest;
    if (dir->full || !rri_is_of_table(old, table) ||
        old->header.stripe_bytes != fresh->header.stripe_bytes ||
        is_cluttered(old, segments->segment_bytes) ||
        !looks_untouched(&dir->directory, old, saved_when))
        return RR_OK;
    RRI_TRY(keep_pieces(fresh, table, old, kept));
    int status = rri_remembers_save(table, old) ? RR_OK : rri_compare_pieces(dir, table);
    if (status != RR_CORRUPT && status != RR_SYSTEM)
        return status;
    /* What differs, or cannot be read, is written afresh. */
    uint64_t *counts = fresh->header.counts;
    counts[RRI_ARRAY_PIECES] = counts[RRI_ARRAY_SEGMENTS] = counts[RRI_ARRAY_CHECKSUMS] = 0;
    memset(kept, 0, rri_ring_count(table) * sizeof *kept);
    return RR_OK;
}
