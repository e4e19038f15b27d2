#include "table/census.h"

#include "os/text.h"
#include "table/heap.h"
#include "table/options.h"
#include "table/row.h"

#include <stdlib.h>

/* A writer that outruns this many tries leaves the count a little off, never out of range. */
#define TRIES 16

static struct rri_census count_steps(const struct rri_ring *ring)
{
    struct rri_census census = {0};
    for (int i = 0; i < TRIES; i++) {
        struct rri_bounds bounds = rri_ring_bounds(ring);
        if (bounds.oldest == bounds.head)
            return (struct rri_census){0, RRI_PEEK(&ring->shared->steps)};
        bool damaged = false;
        uint64_t gone = rri_steps_through(ring, rri_ring_row(ring, bounds.oldest, &damaged));
        census.inserted = rri_steps_through(ring, rri_ring_row(ring, bounds.head - 1, &damaged));
        census.held = rri_min(census.inserted - gone, bounds.head - bounds.oldest - 1);
        if (rri_ring_kept(ring, &bounds))
            return census;
    }
    census.inserted = RRI_PEEK(&ring->shared->steps);
    return census;
}

static struct rri_census count_rows(const struct rri_ring *ring)
{
    struct rri_bounds bounds = rri_ring_bounds(ring);
    return (struct rri_census){bounds.head - bounds.oldest, bounds.head};
}

struct rri_census rri_count_rings(const rr_table *table, const struct rri_ring *rings,
                                  uint32_t count)
{
    struct rri_census total = {0};
    for (uint32_t i = 0; i < count; i++) {
        struct rri_census ring =
            rri_opts_of(table)->episodes ? count_steps(&rings[i]) : count_rows(&rings[i]);
        total.held += ring.held;
        total.inserted += ring.inserted;
    }
    return total;
}

uint64_t rri_inserted(const rr_table *table)
{
    bool episodes = rri_opts_of(table)->episodes;
    uint64_t total = 0;
    for (uint32_t i = 0; i < rri_ring_count(table); i++) {
        const struct rri_head *shared = table->rings[i].shared;
        total += RRI_PEEK(episodes ? &shared->steps : &shared->head);
    }
    return total;
}

uint64_t rr_size(const rr_table *table)
{
    return table ? rri_count_rings(table, table->rings, rri_ring_count(table)).held : 0;
}

int rr_count(const rr_table *table, rr_counters *counters)
{
    RRI_REQUIRE(table);
    RRI_REQUIRE(counters);
    RRI_TRY(rri_begin_result(counters, sizeof *counters));
    struct rri_census census = rri_count_rings(table, table->rings, rri_ring_count(table));
    *counters = (rr_counters){
        .size = counters->size,
        .held = census.held,
        .bytes = table->description.layout.bytes,
        .inserted = census.inserted,
        .evicted = rri_less(census.inserted, census.held),
        .memory_needed = rri_count_heaps(table).needed,
    };
    for (uint32_t i = 0; i < rri_slots_used(&table->commons); i++)
        counters->sampled += RRI_PEEK(&table->commons.slots[i].sampled);
    for (uint32_t i = 0; i < rri_opts_of(table)->writers; i++)
        counters->revocations += RRI_PEEK(&table->seats[i].revocations);
    return RR_OK;
}

void rri_append_writers(char *text, size_t size, const rr_table *table)
{
    struct rri_crowd crowd = {0};
    for (uint32_t i = 0; i < rri_opts_of(table)->writers && rri_crowd_has_room(&crowd); i++)
        rri_crowd_add(
            &crowd, rri_holder_sight(&table->seats[i].holder, table->commons.fd, RRI_SEAT_BYTE(i)));
    rri_append_crowd(text, size, &crowd, "writer");
}

/* Appends a ring's ids, and then takes back those that were evicted while it looked. */
static size_t list_ring(const rr_table *table, const struct rri_ring *ring, int64_t *ids,
                        size_t room, bool *damaged)
{
    bool episodes = rri_opts_of(table)->episodes;
    struct rri_bounds bounds = rri_ring_bounds(ring);
    size_t count = 0;
    for (uint64_t seq = bounds.oldest + episodes; seq < bounds.head && count < room; seq++) {
        if (!episodes || rri_row_step(rri_ring_row(ring, seq, damaged)) != 0)
            ids[count++] = rri_id(table, ring->index, seq);
    }
    if (!episodes || rri_ring_kept(ring, &bounds))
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
    size_t room = 0;
    for (uint32_t i = 0; i < rri_ring_count(table); i++)
        room += count_rows(&table->rings[i]).held;
    int64_t *list = malloc((room + 1) * sizeof *list);
    size_t used = 0;
    bool damaged = false;
    for (uint32_t i = 0; i < rri_ring_count(table) && list; i++) {
        size_t rows = count_rows(&table->rings[i]).held;
        if (used + rows > room) {
            room = 2 * (used + rows);
            int64_t *larger = realloc(list, room * sizeof *list);
            if (!larger)
                free(list);
            list = larger;
        }
        if (list)
            used += list_ring(table, &table->rings[i], list + used, room - used, &damaged);
    }
    if (!list || damaged) {
        free(list);
        return damaged ? rri_fail_damaged(table) : rri_fail_memory();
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
    uint32_t per_writer = rri_opts_of(table)->streams;
    for (size_t i = 0; i < count; i++) {
        uint32_t ring;
        uint64_t seq;
        if (!rri_split_id(table, ids[i], &ring, &seq))
            return rri_fail_unknown_id(table, ids[i], i);
        if (writers)
            writers[i] = (int32_t)(ring / per_writer);
        if (streams)
            streams[i] = (int32_t)(ring % per_writer);
    }
    return RR_OK;
}
