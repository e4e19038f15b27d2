#include "checkpoint/replace.h"

#include "checkpoint/history.h"
#include "inspect/check.h"

/* Against writers that are faster than the disk, every save keeps only a part of the table. Down to
 * one row in this many, that is better than a checkpoint that grows ever older. */
#define SMALLEST_PART 16

static int say_not_saved(const struct rri_checkpoint_dir *dir, int status)
{
    if (status == RR_OK)
        return RR_OK;
    if (status != RR_CORRUPT)
        return rri_fail(status, "cannot save to %s: %s", dir->directory.path, rr_last_error());
    return rri_fail(status,
                    "%s. It was not saved, and any checkpoint at %s stays; load one, or create the "
                    "table again",
                    rr_last_error(), dir->directory.path);
}

/* A manifest has no name in it, so a successor's is known by its time. One from before this table
 * was created is its predecessor's, such as the one that it was loaded from. */
static int check_not_succeeded(const struct rri_checkpoint_dir *dir, const rr_table *table,
                               const struct rri_manifest *old)
{
    if (old->header.table_id == table->config.id || old->header.saved_at <= table->config.created ||
        !rr_removed(table))
        return RR_OK;
    bool replaced = rri_shm_exists(table->path);
    /* A program may remove a name as soon as its processes have the table open. So a removed table
     * is taken for a leftover only if it may have been saved before. */
    if (!replaced && !table->monitor && RRI_PEEK(&table->shared.control->saves) == 0)
        return RR_OK;
    return rri_fail(RR_EXISTS,
                    "table \"%s\" was %s, and %s holds a newer checkpoint of another table, which "
                    "stays; to keep the old table's rows too, save them to another directory",
                    table->name, replaced ? "replaced" : "removed", dir->directory.path);
}

/* Heads only grow. */
static int check_heads(const rr_table *table, const struct rri_manifest *old)
{
    if (!rri_remembers_save(table, old))
        return RR_OK;
    for (uint32_t i = 0; i < rri_ring_count(table); i++) {
        uint64_t head = rri_ring_head(&table->rings[i]);
        if (head < old->rings[i].head)
            return rri_fail(RR_CORRUPT,
                            "table \"%s\" is damaged: a ring has taken %s rows, but had taken %s "
                            "when it was last saved",
                            table->name, rri_number(head).text,
                            rri_number(old->rings[i].head).text);
    }
    return RR_OK;
}

int rri_check_before_copy(const struct rri_checkpoint_dir *dir, const rr_table *table,
                          const struct rri_manifest *old)
{
    RRI_TRY(say_not_saved(dir, rri_check_file(table)));
    RRI_TRY(say_not_saved(dir, check_heads(table, old)));
    return check_not_succeeded(dir, table, old);
}

static uint64_t rows_of_ring(const struct rri_manifest *manifest, uint32_t ring)
{
    return manifest->rings[ring].head - manifest->rings[ring].oldest;
}

enum rri_verdict rri_judge_copy(const struct rri_manifest *copy, const uint64_t *wanted,
                                const rr_table *table, const struct rri_manifest *old)
{
    bool same_rings = rri_is_of_table(old, table);
    bool a_ring_halved = false;
    uint64_t all_wanted = 0;
    uint64_t lapped = 0; /* the rows of the rings that kept none */
    for (uint32_t i = 0; i < rri_ring_count(table); i++) {
        uint64_t rows = rows_of_ring(copy, i);
        all_wanted += wanted[i];
        lapped += rows == 0 ? wanted[i] : 0;
        a_ring_halved |= same_rings && 2 * rows < rri_min(rows_of_ring(old, i), wanted[i]);
    }
    uint64_t rows = rri_manifest_rows(copy);
    bool mostly_lapped = lapped > rows;
    uint64_t at_stake = rri_min(rri_manifest_rows(old), all_wanted);
    if ((rows == 0 && all_wanted > 0) || rows < at_stake / (mostly_lapped ? 2 : SMALLEST_PART))
        return RRI_COPY_USELESS;
    return mostly_lapped || a_ring_halved ? RRI_COPY_POOR : RRI_COPY_GOOD;
}

int rri_check_after_copy(const struct rri_checkpoint_dir *dir, const rr_table *table,
                         const struct rri_manifest *old, const struct rri_saved_ring *kept)
{
    RRI_TRY(say_not_saved(dir, rri_check_file(table)));
    /* With nothing to lose, a save may rescue what is left of a table whose rings are damaged. */
    if (rri_manifest_rows(old) == 0)
        return RR_OK;
    for (uint32_t i = 0; i < rri_ring_count(table); i++)
        RRI_TRY(say_not_saved(dir, rri_check_ring(table, &table->rings[i], kept[i].head)));
    return say_not_saved(dir, check_heads(table, old));
}
