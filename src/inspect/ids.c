/* The ids that a table holds, and where an id came from. */
#include "format/row.h"
#include "ring/read.h"
#include "table/ahead.h"

#include <stdlib.h>

/* Appends a ring's ids, and then takes back those that were evicted while it looked. */
static size_t list_ring(const rr_table *table, const struct rri_ring *ring, int64_t *ids,
                        struct rri_bounds bounds, bool *damaged)
{
    bool episodes = rri_settings_of(table)->episodes;
    size_t count = 0;
    for (uint64_t seq = bounds.oldest + episodes; seq < bounds.head; seq++) {
        if (episodes)
            rri_scan_up(table, ring, seq, bounds.oldest + 1, bounds.head);
        if (!episodes || rri_row_step(rri_ring_row(ring, seq, damaged)) != 0)
            ids[count++] = rri_id(table, ring->index, seq);
    }
    if (!episodes || rri_chunk_survived(ring, bounds.oldest))
        return count;
    int64_t evicted = rri_id(table, ring->index, rri_ring_bounds(ring).oldest);
    size_t gone = 0;
    while (gone < count && ids[gone] <= evicted)
        gone++;
    memmove(ids, ids + gone, (count - gone) * sizeof *ids);
    return count - gone;
}

int rr_ids(rr_table *table, int64_t **ids, size_t *count)
{
    RRI_REQUIRE(table);
    RRI_REQUIRE(ids);
    RRI_REQUIRE(count);
    *ids = NULL;
    *count = 0;
    int64_t *list = NULL;
    size_t used = 0;
    for (const struct rri_ring *ring = table->rings; ring < table->rings + rri_ring_count(table);
         ring++) {
        struct rri_bounds bounds = rri_ring_bounds(ring);
        int64_t *longer = realloc(list, (used + bounds.head - bounds.oldest + 1) * sizeof *list);
        bool damaged = false;
        if (longer) {
            list = longer;
            used += list_ring(table, ring, list + used, bounds, &damaged);
        }
        if (!longer || damaged) {
            free(list);
            return damaged ? rri_fail_damaged(table) : rri_fail_memory();
        }
    }
    *ids = list;
    *count = used;
    return RR_OK;
}

int rr_id_origins(const rr_table *table, const int64_t *ids, size_t count, int32_t *writers,
                  int32_t *streams)
{
    RRI_REQUIRE(table);
    if (count)
        RRI_REQUIRE(ids);
    uint32_t per_writer = rri_settings_of(table)->streams;
    for (size_t i = 0; i < count; i++) {
        uint32_t ring;
        uint64_t seq;
        bool is_row = ids[i] != -1;
        if (!rri_split_id(table, ids[i], &ring, &seq) && is_row)
            return rri_fail_unknown_id(table, ids[i], i);
        if (writers)
            writers[i] = is_row ? (int32_t)(ring / per_writer) : -1;
        if (streams)
            streams[i] = is_row ? (int32_t)(ring % per_writer) : -1;
    }
    return RR_OK;
}
