#include "checkpoint/history.h"

#include "checkpoint/segment_reader.h"
#include "ring/read.h"
#include "table/heap.h"

bool rri_is_of_table(const struct rri_manifest *manifest, const rr_table *table)
{
    return manifest->header.table_id == table->config.id &&
           manifest->header.row_bytes == rri_schema_of(table)->row.bytes &&
           rri_count_of(manifest, RRI_ARRAY_RINGS) == rri_ring_count(table);
}

void rri_remember_save(const rr_table *table, const struct rri_manifest *manifest, uint64_t missed)
{
    struct rri_control *control = table->shared.control;
    if (table->monitor)
        return;
    RRI_POKE(&control->saved_rows, rri_manifest_rows(manifest));
    RRI_POKE(&control->missed_rows, missed);
    RRI_POKE(&control->saved_at, manifest->header.saved_at);
    uint64_t earlier_saves = atomic_fetch_add(&control->saves, 1);
    RRI_POKE(&control->recent_saves[earlier_saves % RRI_RECENT_SAVES], manifest->header.saved_at);
}

bool rri_remembers_save(const rr_table *table, const struct rri_manifest *manifest)
{
    struct rri_control *control = table->shared.control;
    int64_t saved_at = manifest->header.saved_at;
    /* The first release sets only this word. */
    bool found = RRI_PEEK(&control->saved_at) == saved_at;
    for (size_t i = 0; i < RRI_RECENT_SAVES; i++)
        found |= RRI_PEEK(&control->recent_saves[i]) == saved_at;
    return found && saved_at != 0 && rri_is_of_table(manifest, table);
}

/* A chunk that the writer has reused may differ, since the new checkpoint leaves its rows out. */
static int compare_piece(void *context, const struct rri_piece *piece, uint64_t position,
                         const char *data, uint64_t bytes)
{
    const rr_table *table = context;
    const struct rri_ring *ring = &table->rings[piece->ring];
    if (piece->lane == RRI_LANE_HEAP)
        ring = rri_heap_of(table, ring);
    for (uint64_t done = 0; done < bytes;) {
        bool damaged = false;
        const char *held;
        uint64_t run = rri_find_run(ring, position + done, bytes - done, &held, &damaged);
        if ((damaged || memcmp(held, data + done, run) != 0) &&
            rri_chunk_survived(ring, (position + done) / ring->row_bytes))
            return rri_fail(RR_CORRUPT, "the checkpoint holds other rows than the table");
        done += run;
    }
    return RR_OK;
}

int rri_compare_pieces(struct rri_checkpoint_dir *dir, const rr_table *table)
{
    RRI_TRY(rri_queue_open(&dir->queue, dir->opts->io, dir->manifest.header.stripe_bytes));
    int status = rri_read_segments(dir, compare_piece, (void *)table);
    rri_queue_close(&dir->queue);
    return status;
}
