#include "inspect/lag.h"

#include "table/counts.h"

/* Sums over the rings that one follower reads. */
struct followed {
    const rr_table *table;
    uint64_t first_byte;
    bool any;
    uint64_t heads;
    uint64_t evicted; /* rows; for episodes, steps */
};

static void add_seats(void *context, uint64_t from, uint64_t to)
{
    struct followed *followed = context;
    const rr_table *table = followed->table;
    const struct rri_ring *rings = rri_seat_rings(table, (uint32_t)(from - followed->first_byte));
    uint32_t count = (uint32_t)(to - from) * rri_settings_of(table)->streams;
    struct rri_counts counts = rri_count_rings(table, rings, count);
    followed->any = true;
    followed->evicted += counts.inserted - counts.held;
    for (uint32_t i = 0; i < count; i++)
        followed->heads += rri_ring_head(&rings[i]);
}

struct rri_lag rri_lag_of(const rr_table *table, uint32_t slot_index)
{
    const struct rri_slot *slot = &table->shared.slots[slot_index];
    struct followed followed = {.table = table, .first_byte = RRI_FOLLOWED_BYTE(slot_index, 0)};
    uint64_t end = followed.first_byte + rri_settings_of(table)->writers;
    /* The rings are read first. The other way round, a follower that keeps up with a fast writer
     * would seem to have been lapped. */
    if (RRI_PEEK(&slot->kind) == RRI_FOLLOWER_SLOT)
        rri_lock_each_held(table->shared.fd, followed.first_byte, end, add_seats, &followed);
    uint64_t lost = RRI_PEEK(&slot->lost);
    if (followed.any)
        return (struct rri_lag){true, rri_sub_sat(followed.heads, RRI_PEEK(&slot->cursors)),
                                lost + rri_sub_sat(followed.evicted, RRI_PEEK(&slot->passed))};

    /* A follower of the first release shows less, and only if it reads every seat. */
    if (!RRI_PEEK(&slot->position))
        return (struct rri_lag){.lost = lost};
    add_seats(&followed, followed.first_byte, end);
    return (struct rri_lag){true, rri_sub_sat(followed.heads, RRI_PEEK(&slot->position) - 1), lost};
}
