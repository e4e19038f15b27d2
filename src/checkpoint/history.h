/* Whether a checkpoint holds this table's own past.
 *
 * The table's id does not settle that, since a copy of the table's file has the same id and may
 * have taken other rows. So each save leaves its time in the file. A copy that has this time was
 * made after that save, and so has the rows that it saved. Without the time, only the bytes tell.
 */
#ifndef RR_CHECKPOINT_HISTORY_H
#define RR_CHECKPOINT_HISTORY_H

#include "checkpoint/directory.h"
#include "table/table.h"

/* Whether the manifest is of this table, or of a copy of its file. It may be zeroed. */
bool rri_is_of_table(const struct rri_manifest *manifest, const rr_table *table);

/* Records a save that stands. A monitor's handle cannot. */
void rri_remember_save(const rr_table *table, const struct rri_manifest *manifest, uint64_t missed);

/* True only if the manifest is of one of the table's last few saves. */
bool rri_remembers_save(const rr_table *table, const struct rri_manifest *manifest);

/* Reads the pieces of the directory's manifest, and compares them with what the table still holds.
 * RR_CORRUPT: they differ, or a segment is damaged. It uses the queue, and leaves it closed. */
int rri_compare_pieces(struct rri_checkpoint_dir *dir, const rr_table *table);

#endif
