#include "parcel/standing.h"

#include "format/row.h"
#include "parcel/decode.h"

struct rri_standing rri_standing_of(const rr_table *table, const struct rri_ring *ring,
                                    uint64_t changes)
{
    struct rri_bounds bounds;
    struct rri_standing now = {.link = rri_read_link(table, ring, &bounds)};
    now.head = bounds.head;
    now.linked = now.link.change == changes;
    now.open = now.linked && bounds.head > rri_max(bounds.cut, bounds.oldest);
    now.expected = now.linked ? (now.link.first + (bounds.head - now.link.since)) & INT64_MAX : 0;
    if (!now.open || !rri_settings_of(table)->episodes)
        return now;
    bool damaged = false;
    const char *newest = rri_ring_row(ring, bounds.head - 1, &damaged);
    now.step = rri_row_step(newest);
    now.ended = rri_row_flags(newest) & (RRI_TERMINATED | RRI_TRUNCATED);
    now.resets_due = now.step && !now.ended ? 0 : rri_rows_behind(&table->config);
    for (uint64_t seq = bounds.head; !now.step && now.resets_due; now.resets_due--) {
        /* A reset's rows may outnumber those that the ring still holds. */
        if (seq > bounds.oldest && rri_row_step(rri_ring_row(ring, --seq, &damaged)))
            break;
    }
    return now;
}

/* Counts the source's rows from the expected one to `end` as lost, but none twice: a predecessor
 * may have counted some, and died before its next row. A loss that adjoins the last is one gap. */
static void lose_rows_before(struct rri_standing *now, uint64_t end)
{
    struct rri_link *link = &now->link;
    if (end <= rri_max(now->expected, link->lost_to))
        return;
    link->gaps += link->lost_to == 0 || link->lost_to < now->expected;
    link->lost += end - rri_max(now->expected, link->lost_to);
    link->lost_to = end;
}

bool rri_relink(const rr_table *table, struct rri_standing *now, uint64_t changes, uint64_t first)
{
    /* A predecessor may have made this very link. */
    bool is_new = !now->linked || now->link.since != now->head || now->link.first != first;
    if (!now->linked)
        now->link.lost_to = 0;
    lose_rows_before(now, first);
    now->link.change = changes;
    now->link.since = now->head;
    now->link.first = first;
    *now = (struct rri_standing){.link = now->link,
                                 .linked = true,
                                 .open = true,
                                 .head = now->head,
                                 .expected = first,
                                 .resets_due = rri_rows_behind(&table->config)};
    return is_new;
}

bool rri_lose_step(struct rri_standing *now)
{
    bool is_new = now->link.lost_to <= now->expected;
    lose_rows_before(now, now->expected + 1);
    return is_new;
}

int rri_pass_row(const rr_table *table, struct rri_standing *now, unsigned flags)
{
    now->head++;
    now->expected++;
    if (!rri_settings_of(table)->episodes)
        return RR_OK;
    if (flags == RRI_FIRST) {
        uint32_t due = now->step ? rri_rows_behind(&table->config) : now->resets_due;
        now->resets_due = due - (due > 0);
        now->step = 0;
    } else if (now->resets_due || now->step++ == UINT32_MAX) {
        return rri_fail_parcel("a step belongs to no episode");
    }
    now->ended = flags & (RRI_TERMINATED | RRI_TRUNCATED);
    now->resets_due = now->ended ? rri_rows_behind(&table->config) : now->resets_due;
    return RR_OK;
}
