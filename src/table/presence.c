#include "table/presence.h"

#include "base/warning.h"
#include "os/sleep.h"

/* A table may be used for long after it was removed. Its polls ask this often. */
#define CHECK_INTERVAL (100 * RRI_MILLISECOND)

bool rr_removed(const rr_table *table)
{
    return table && table->path && !rri_shm_is_at(table->shared.fd, table->path);
}

static void count_seats(void *count, uint64_t from, uint64_t to)
{
    *(uint32_t *)count += (uint32_t)(to - from);
}

uint32_t rr_live_writers(const rr_table *table)
{
    uint32_t count = 0;
    if (table)
        rri_lock_each_held(table->shared.fd, RRI_SEAT_BYTE(0),
                           RRI_SEAT_BYTE(rri_settings_of(table)->writers), count_seats, &count);
    return count;
}

static bool is_check_due(const rr_table *table, struct rri_warnings *warnings)
{
    if (!RRI_PEEK(&table->shared.control->lost_name) || rri_now() < RRI_PEEK(&warnings->next_check))
        return false;
    RRI_POKE(&warnings->next_check, rri_now() + CHECK_INTERVAL);
    return true;
}

int rri_warn_if_replaced(const rr_table *table, struct rri_warnings *warnings, bool idle)
{
    if (!table->path || !(idle || is_check_due(table, warnings)) ||
        !rri_shm_is_replaced(table->shared.fd, table->path))
        return RR_OK;
    return rri_warn(&warnings->given, RR_WARN_REPLACED,
                    "the name \"%s\" is another table's now, and this handle still reads "
                    "the old table; open the name again to get the new one's rows",
                    table->name);
}
