/* Marks: whether a table on a disk is whole after a reboot.
 *
 * The kernel writes a mapping's pages back in any order, so after a power cut a head may be on the
 * disk without its rows. Therefore the holder of a seat, or the updater, puts a mark on the disk
 * before it writes, and clears that only once all that it wrote is there too.
 *
 * A mark names its *origin*: the boot that it was set in, and the file. If that is this boot and
 * this file and its holder has died, memory still has all that the holder wrote, so anybody may
 * sync the file and clear the mark. That is a compare-and-swap, which fails if a successor has set
 * its own. Any other origin means a power cut, or a copy that was made under a writer, and nobody
 * knows what was lost. */
#ifndef RR_TABLE_MARKS_H
#define RR_TABLE_MARKS_H

#include "table/table.h"

/* A seat's mark has the seat's index, and the updater's has this one. */
RRI_INLINE uint32_t rri_updater_mark(const rr_table *table)
{
    return rri_settings_of(table)->writers;
}

/* For the holder of the lock. No call here does anything to a table in shared memory. */
int rri_set_mark(const rr_table *table, uint32_t index);
void rri_clear_mark(const rr_table *table, uint32_t index);

/* RR_CORRUPT if a mark has another origin, or says that the disk has failed. */
int rri_check_marks(const rr_table *table);

/* Clears the marks of holders that have died: with `any_origin`, also those that mean RR_CORRUPT.
 */
int rri_clear_dead_marks(const rr_table *table, bool any_origin);

/* How many marks are set. A reboot harms the table only if some are. */
uint32_t rri_count_marks(const rr_table *table);

#endif
