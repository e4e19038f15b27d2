#include "table/marks.h"

#include "base/testing.h"
#include "os/disk.h"

static uint32_t mark_count(const rr_table *table)
{
    return table->marks ? rri_updater_mark(table) + 1 : 0;
}

static int find_origin(const rr_table *table, uint64_t *origin)
{
    RRI_TRY(rri_disk_origin(table->shared.fd, origin));
    *origin = rri_max(*origin >> RRI_ORIGIN_SHIFT, 1);
    return RR_OK;
}

static bool is_held(const rr_table *table, uint32_t index)
{
    return rri_lock_is_held(table->shared.fd, index == rri_updater_mark(table)
                                                  ? RRI_UPDATER_BYTE
                                                  : RRI_SEAT_BYTE(index));
}

static int check_mark(const rr_table *table, uint64_t mark, uint64_t origin)
{
    if (mark == 0 || mark >> RRI_ORIGIN_SHIFT == origin)
        return RR_OK;
    return rri_fail(RR_CORRUPT,
                    "table %s %s, so some of its rows may never have reached the disk; load a "
                    "checkpoint, or take it as it is by opening it with `recover`, as `replayring "
                    "check --recover` does",
                    table->name,
                    mark == RRI_SYNC_FAILED
                        ? "met an error of its disk"
                        : "was being written when the host went down, or when it was copied");
}

/* The kernel reports a failed write only once, to whichever sync comes next, and then takes the
 * page for clean. So a mark must remember it. */
static int note_failure(const rr_table *table, uint32_t index, int status)
{
    if (status < 0)
        atomic_store(&table->marks[index], RRI_SYNC_FAILED);
    return status;
}

static int sync_mark(const rr_table *table, uint32_t index)
{
    return note_failure(table, index, rri_disk_sync_at(&table->marks[index], sizeof(uint64_t)));
}

int rri_set_mark(const rr_table *table, uint32_t index)
{
    if (!table->marks)
        return RR_OK;
    uint64_t origin;
    uint64_t random;
    RRI_TRY(find_origin(table, &origin));
    RRI_TRY(rri_entropy(&random));
    uint64_t mark = origin << RRI_ORIGIN_SHIFT | random >> (64 - RRI_ORIGIN_SHIFT);
    /* A store could wipe out a failure that an opener notes meanwhile. */
    uint64_t old = atomic_load(&table->marks[index]);
    do
        RRI_TRY(check_mark(table, old, origin));
    while (!atomic_compare_exchange_strong(&table->marks[index], &old, mark ^ (mark == old)));
    RRI_CRASH_POINT("mark.set");
    return sync_mark(table, index);
}

static int sync_and_clear(const rr_table *table, uint32_t index, uint64_t mark)
{
    RRI_TRY(note_failure(table, index, rri_disk_sync(table->shared.fd)));
    RRI_CRASH_POINT("mark.synced");
    atomic_compare_exchange_strong(&table->marks[index], &mark, 0);
    return sync_mark(table, index);
}

void rri_clear_mark(const rr_table *table, uint32_t index)
{
    uint64_t mark = table->marks ? atomic_load(&table->marks[index]) : 0;
    /* A file that has been removed will not outlive a reboot in any case. */
    struct rri_file_info file;
    if (mark > RRI_SYNC_FAILED && (rri_shm_info(table->shared.fd, &file) < 0 || file.linked))
        (void)sync_and_clear(table, index, mark);
}

int rri_check_marks(const rr_table *table)
{
    uint64_t origin = 0;
    if (table->marks)
        RRI_TRY(find_origin(table, &origin));
    for (uint32_t i = 0; i < mark_count(table); i++)
        RRI_TRY(check_mark(table, atomic_load(&table->marks[i]), origin));
    return RR_OK;
}

int rri_clear_dead_marks(const rr_table *table, bool any_origin)
{
    uint64_t origin = 0;
    if (table->marks)
        RRI_TRY(find_origin(table, &origin));
    for (uint32_t i = 0; i < mark_count(table); i++) {
        /* The mark first: a holder that comes after the look at the lock then sets another. */
        uint64_t mark = atomic_load(&table->marks[i]);
        if (mark && (any_origin || mark >> RRI_ORIGIN_SHIFT == origin) && !is_held(table, i))
            RRI_TRY(sync_and_clear(table, i, mark));
    }
    return RR_OK;
}

uint32_t rri_count_marks(const rr_table *table)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < mark_count(table); i++)
        count += RRI_PEEK(&table->marks[i]) != 0;
    return count;
}
