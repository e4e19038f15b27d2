/* Where a step lies in its episode, and which steps lie around it.
 *
 * No pin is taken. Each answer counts only if the rows that it rests on are live afterwards. */
#include "inspect/episodes.h"
#include "ring/read.h"

#include <inttypes.h>
#include <stdlib.h>

/* Episodes are short beside a ring, so the search widens from the step outwards. */
static uint32_t count_steps_ahead(struct rri_ring_snapshot *snapshot, uint64_t seq, uint32_t step)
{
    uint64_t rows = rri_min(snapshot->bounds->head - seq, UINT32_MAX - step + UINT64_C(1));
    for (uint64_t most = 64;; most *= 16) {
        uint32_t ahead = rri_steps_ahead(snapshot, seq, step, (uint32_t)rri_min(most, rows));
        if (ahead < most)
            return ahead;
    }
}

static rr_location locate(const rr_table *table, int64_t id, bool *damaged)
{
    const rr_location nowhere = {.step = -1};
    uint32_t index;
    uint64_t seq;
    if (!rri_split_id(table, id, &index, &seq))
        return nowhere;
    const struct rri_ring *ring = &table->rings[index];
    struct rri_bounds bounds = rri_ring_bounds(ring);
    if (seq <= bounds.oldest || seq >= bounds.head)
        return nowhere;
    struct rri_ring_snapshot snapshot = {.ring = ring, .bounds = &bounds};
    const char *row = rri_ring_row(ring, seq, damaged);
    uint32_t step = rri_row_step(row);
    if (step == 0)
        return nowhere;
    uint32_t ahead = count_steps_ahead(&snapshot, seq, step);
    bool ended = rri_ending(&snapshot, row, seq, ahead);
    *damaged |= snapshot.damaged;
    uint64_t oldest = rri_oldest_after_reading(ring);
    if (seq <= oldest)
        return nowhere;
    return (rr_location){.step = step - 1,
                         .before = (int64_t)rri_min(step - 1, seq - oldest - 1),
                         .after = ahead - 1,
                         .found = true,
                         .ended = ended};
}

int rr_locate(const rr_table *table, const int64_t *ids, size_t count, rr_location *where)
{
    RRI_TRY(rri_check_episodes(table, "locate"));
    RRI_TRY(rri_check_id_shapes(table, ids, count));
    if (count)
        RRI_REQUIRE(where);
    bool damaged = false;
    for (size_t i = 0; i < count; i++)
        where[i] = locate(table, ids[i], &damaged);
    return damaged ? rri_fail_damaged(table) : RR_OK;
}

/* Plain rows from `first` to `last` that are known to be of one tenure. Shifts mostly come in runs
 * from one id, so this spares each a look at all the rows that the one before has passed. */
struct tenure {
    const struct rri_ring *ring;
    uint64_t first;
    uint64_t last;
};

static bool is_one_tenure(struct tenure *known, const struct rri_ring *ring, uint64_t first,
                          uint64_t last, bool *damaged)
{
    if (known->ring != ring || first > known->last || last < known->first)
        *known = (struct tenure){ring, first, first};
    while (known->first > first &&
           !(rri_row_flags(rri_ring_row(ring, known->first, damaged)) & RRI_FIRST))
        known->first--;
    while (known->last < last &&
           !(rri_row_flags(rri_ring_row(ring, known->last + 1, damaged)) & RRI_FIRST))
        known->last++;
    return known->first <= first && known->last >= last;
}

static int64_t shift(const rr_table *table, int64_t id, int64_t steps, struct tenure *known,
                     bool *damaged)
{
    bool episodes = rri_settings_of(table)->episodes;
    uint32_t index;
    uint64_t seq;
    if (!rri_split_id(table, id, &index, &seq))
        return -1;
    const struct rri_ring *ring = &table->rings[index];
    uint64_t to = seq + (uint64_t)steps;
    uint64_t first = rri_min(seq, to);
    uint64_t last = rri_max(seq, to);
    /* The oldest row that the answer rests on. The later of two steps knows how many precede it. */
    uint64_t needed = episodes ? rri_sub_sat(to, 1) : rri_min(to, first + 1);
    struct rri_bounds bounds = rri_ring_bounds(ring);
    if (last >= bounds.head || needed < bounds.oldest)
        return -1;
    bool together = episodes ? rri_row_step(rri_ring_row(ring, last, damaged)) > last - first
                             : is_one_tenure(known, ring, first, last, damaged);
    if (rri_row_survived(ring, needed))
        return together ? rri_id(table, index, to) : -1;
    known->ring = NULL;
    return -1;
}

int rr_shift(const rr_table *table, const int64_t *ids, const int64_t *steps, size_t count,
             int64_t *shifted)
{
    RRI_REQUIRE(table);
    RRI_TRY(rri_check_id_shapes(table, ids, count));
    if (count) {
        RRI_REQUIRE(steps);
        RRI_REQUIRE(shifted);
    }
    struct tenure known = {0};
    bool damaged = false;
    for (size_t i = 0; i < count; i++)
        shifted[i] = shift(table, ids[i], steps[i], &known, &damaged);
    return damaged ? rri_fail_damaged(table) : RR_OK;
}

int rr_episode(const rr_table *table, int64_t id, int64_t **ids, size_t *count)
{
    RRI_REQUIRE(ids);
    RRI_REQUIRE(count);
    *ids = NULL;
    *count = 0;
    RRI_TRY(rri_check_episodes(table, "episode"));
    rr_location where;
    RRI_TRY(rr_locate(table, &id, 1, &where));
    uint32_t index;
    uint64_t seq;
    if (!rri_split_id(table, id, &index, &seq) || !where.found)
        return rri_fail(RR_EVICTED, "table \"%s\" holds no step with the id %" PRId64, table->name,
                        id);
    uint64_t end = seq + (uint64_t)where.after + 1;
    uint64_t first =
        rri_max(seq - (uint64_t)where.before,
                rri_ring_bounds(&table->rings[index]).oldest + rri_rows_behind(&table->config));
    size_t steps = rri_sub_sat(end, first);
    *ids = malloc((steps + 1) * sizeof **ids);
    if (!*ids)
        return rri_fail_memory();
    for (size_t i = 0; i < steps; i++)
        (*ids)[i] = rri_id(table, index, first + i);
    *count = steps;
    return RR_OK;
}
