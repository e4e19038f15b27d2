/* Marks: whether a table on a disk is whole after a reboot.
 *
 * The kernel writes a mapping's pages back in any order, so after a power cut a head may be on the
 * disk without its rows. Therefore the holder of a seat, or the updater, puts a mark on the disk
 * before it writes, and clears that only once all that it wrote is there too.
 *
 * A mark names the boot that it was set in. If that is this boot and its holder has died, memory
 * still has all that the holder wrote, so anybody may sync the file and clear the mark. That is a
 * compare-and-swap, which fails if a successor has set its own. If it is another boot, nobody knows
 * what was lost. */
#ifndef RR_TABLE_MARKS_H
#define RR_TABLE_MARKS_H

#include "table/table.h"

/* A seat's mark has the seat's index, and the updater's has this one. */
RRI_INLINE uint32_t rri_updater_mark(const rr_table *table)
{
    return rri_settings_of(table)->writers;
}

/* For the holder of the lock. These do nothing to a table in shared memory, and neither do the
 * rest.
 */
int rri_set_mark(const rr_table *table, uint32_t index);
void rri_clear_mark(const rr_table *table, uint32_t index);

/* RR_CORRUPT if a mark is of another boot, or says that the disk has failed. */
int rri_check_marks(const rr_table *table);

/* Clears the marks of holders that have died: in this boot, or with `any_boot` in any. */
int rri_clear_dead_marks(const rr_table *table, bool any_boot);

/* How many marks are set. A reboot harms the table only if some are. */
uint32_t rri_count_marks(const rr_table *table);

#endif
