/* Where a step lies in its episode, and which steps lie around it.
 *
 * No pin is taken. Each answer counts only if the rows that it rests on are live afterwards. */
#include "inspect/episodes.h"
#include "ring/read.h"
#include "table/ahead.h"

#include <inttypes.h>
#include <stdlib.h>

/* On a disk this many searches go in step, so that it is asked for a row of each at once. */
#define AT_ONCE 128

/* For how many of the rows from a step on are of its episode. Episodes are short beside a ring, so
 * it widens from the step outwards, and then bisects. */
struct search {
    const struct rri_ring *ring; /* NULL if there is no such step */
    struct rri_bounds bounds;
    uint64_t seq;
    uint32_t step;
    uint32_t least;
    uint32_t most;
    uint32_t guess;
    bool widens;
};

static struct search begin_search(const rr_table *table, int64_t id, bool *damaged)
{
    uint32_t index;
    uint64_t seq;
    if (!rri_split_id(table, id, &index, &seq))
        return (struct search){0};
    const struct rri_ring *ring = &table->rings[index];
    struct rri_bounds bounds = rri_ring_bounds(ring);
    bool held = seq > bounds.oldest && seq < bounds.head;
    uint32_t step = held ? rri_row_step(rri_ring_row(ring, seq, damaged)) : 0;
    if (step == 0)
        return (struct search){0};
    uint32_t most = (uint32_t)rri_min(bounds.head - seq, UINT32_MAX - step + UINT64_C(1));
    return (struct search){ring, bounds, seq, step, 1, most, (uint32_t)rri_min(64, most), true};
}

static const char *guessed_row(const struct search *search, bool *damaged)
{
    return rri_ring_row(search->ring, search->seq + search->guess - 1, damaged);
}

static void try_guess(struct search *search, bool *damaged)
{
    uint64_t guess = search->guess;
    bool inside = rri_row_step(guessed_row(search, damaged)) == search->step + guess - 1;
    search->least = inside ? search->guess : search->least;
    search->most = inside ? search->most : search->guess - 1;
    search->widens &= inside;
    search->guess = search->widens ? (uint32_t)rri_min(guess * 16, search->most)
                                   : search->least + (search->most - search->least + 1) / 2;
}

static rr_location finish_search(struct search *search, bool *damaged)
{
    const rr_location nowhere = {.step = -1};
    if (!search->ring)
        return nowhere;
    while (search->least < search->most)
        try_guess(search, damaged);
    uint64_t seq = search->seq;
    struct rri_ring_snapshot snapshot = {.ring = search->ring, .bounds = &search->bounds};
    bool ended =
        rri_ending(&snapshot, rri_ring_row(search->ring, seq, damaged), seq, search->least);
    *damaged |= snapshot.damaged;
    uint64_t oldest = rri_oldest_after_reading(search->ring);
    if (seq <= oldest)
        return nowhere;
    return (rr_location){.step = search->step - 1,
                         .before = (int64_t)rri_min(search->step - 1, seq - oldest - 1),
                         .after = search->least - 1,
                         .found = true,
                         .ended = ended};
}

RRI_COLD static void locate_on_disk(const rr_table *table, const int64_t *ids, size_t count,
                                    rr_location *where, bool *damaged)
{
    struct search searches[AT_ONCE];
    struct search *end = searches + count;
    rri_ask_for_headers_of(table, ids, NULL, count);
    for (size_t i = 0; i < count; i++)
        searches[i] = begin_search(table, ids[i], damaged);
    for (bool any = true; any;) {
        struct rri_requests requests = {0};
        for (struct search *search = searches; search < end; search++) {
            if (search->least < search->most)
                rri_request(&requests, guessed_row(search, damaged), 1);
        }
        any = requests.start;
        rri_requests_end(&requests);
        for (struct search *search = searches; search < end; search++) {
            if (search->least < search->most)
                try_guess(search, damaged);
        }
    }
    for (size_t i = 0; i < count; i++)
        where[i] = finish_search(&searches[i], damaged);
}

int rr_locate(const rr_table *table, const int64_t *ids, size_t count, rr_location *where)
{
    RRI_TRY(rri_check_episodes(table, "locate"));
    RRI_TRY(rri_check_id_shapes(table, ids, count));
    if (count)
        RRI_REQUIRE(where);
    bool damaged = false;
    for (size_t i = 0; table->shared.on_disk && i < count; i += AT_ONCE)
        locate_on_disk(table, ids + i, rri_min(AT_ONCE, count - i), where + i, &damaged);
    for (size_t i = 0; !table->shared.on_disk && i < count; i++) {
        struct search search = begin_search(table, ids[i], &damaged);
        where[i] = finish_search(&search, &damaged);
    }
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
    for (size_t i = 0; i < count; i++) {
        if (RRI_UNLIKELY(table->shared.on_disk) && i % RRI_HEADERS_AHEAD == 0)
            rri_ask_for_headers_of(table, ids + i, steps + i,
                                   rri_min(RRI_HEADERS_AHEAD, count - i));
        shifted[i] = shift(table, ids[i], steps[i], &known, &damaged);
    }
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
