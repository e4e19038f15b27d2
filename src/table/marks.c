#include "table/marks.h"

#include "base/testing.h"
#include "os/disk.h"

static uint32_t mark_count(const rr_table *table)
{
    return table->marks ? rri_updater_mark(table) + 1 : 0;
}

static int find_boot(uint64_t *boot)
{
    RRI_TRY(rri_boot_id(boot));
    *boot = rri_max(*boot >> RRI_BOOT_SHIFT, 1);
    return RR_OK;
}

static bool is_held(const rr_table *table, uint32_t index)
{
    return rri_lock_is_held(table->shared.fd, index == rri_updater_mark(table)
                                                  ? RRI_UPDATER_BYTE
                                                  : RRI_SEAT_BYTE(index));
}

static int check_mark(const rr_table *table, uint64_t mark, uint64_t boot)
{
    if (mark == 0 || mark >> RRI_BOOT_SHIFT == boot)
        return RR_OK;
    return rri_fail(RR_CORRUPT,
                    "table %s %s, so some of its rows may never have reached the disk; load a "
                    "checkpoint, or open it with `recover` to take it as it is",
                    table->name,
                    mark == RRI_SYNC_FAILED
                        ? "met an error of its disk"
                        : "was being written when the host went down, or when it was copied from "
                          "another host");
}

int rri_set_mark(const rr_table *table, uint32_t index)
{
    if (!table->marks)
        return RR_OK;
    uint64_t boot;
    uint64_t random;
    RRI_TRY(find_boot(&boot));
    RRI_TRY(rri_entropy(&random));
    uint64_t old = atomic_load(&table->marks[index]);
    RRI_TRY(check_mark(table, old, boot));
    uint64_t mark = boot << RRI_BOOT_SHIFT | random >> (64 - RRI_BOOT_SHIFT);
    atomic_store(&table->marks[index], mark ^ (mark == old));
    RRI_CRASH_POINT("mark.set");
    return rri_disk_sync_at(&table->marks[index], sizeof mark);
}

/* The kernel reports a failed write only once, and then takes the page for clean. So the mark must
 * remember it. */
static int sync_and_clear(const rr_table *table, uint32_t index, uint64_t mark)
{
    int status = rri_disk_sync(table->shared.fd);
    RRI_CRASH_POINT("mark.synced");
    if (status < 0)
        atomic_store(&table->marks[index], RRI_SYNC_FAILED);
    else
        atomic_compare_exchange_strong(&table->marks[index], &mark, 0);
    return status < 0 ? status : rri_disk_sync_at(&table->marks[index], sizeof mark);
}

void rri_clear_mark(const rr_table *table, uint32_t index)
{
    uint64_t mark = table->marks ? atomic_load(&table->marks[index]) : 0;
    if (mark > RRI_SYNC_FAILED)
        (void)sync_and_clear(table, index, mark);
}

int rri_check_marks(const rr_table *table)
{
    uint64_t boot = 0;
    if (table->marks)
        RRI_TRY(find_boot(&boot));
    for (uint32_t i = 0; i < mark_count(table); i++)
        RRI_TRY(check_mark(table, atomic_load(&table->marks[i]), boot));
    return RR_OK;
}

int rri_clear_dead_marks(const rr_table *table, bool any_boot)
{
    uint64_t boot = 0;
    if (table->marks)
        RRI_TRY(find_boot(&boot));
    for (uint32_t i = 0; i < mark_count(table); i++) {
        /* The mark first: a holder that comes after the look at the lock then sets another. */
        uint64_t mark = atomic_load(&table->marks[i]);
        if (mark && (any_boot || mark >> RRI_BOOT_SHIFT == boot) && !is_held(table, i))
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
